"""Which photos show the same parcel or scene. A split and a bootstrap both treat a group as one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import DatasetError
from parcelscope.datasets.names import NameIndex, origin
from parcelscope.datasets.objects import Indices
from parcelscope.datasets.tables import read_columns
from parcelscope.spelling import folded

Link = tuple[int, int]


def regroup(
    dataset: Dataset, *, attribute: str | None = None, pattern: str | None = None, table: Path | None = None
) -> Dataset:
    """Join photos that share an `attribute`'s value, a `pattern`'s match in their names, or a group in a CSV `table`.

    Groups only ever grow: photos that were together stay together.
    """
    keys: list[list[str]] = [[] for _ in dataset.images]
    if attribute:
        for own, (image, instances) in zip(keys, dataset, strict=True):
            values = [holder.get(attribute) for holder in (image.attributes, *(one.attributes for one in instances))]
            own += [f"{attribute} {value}" for value in values if value not in (None, "")]
        if not any(keys):
            raise DatasetError(dataset.source, f"no photo or object has the attribute '{attribute}'")
    if pattern:
        try:
            matches = [re.search(pattern, image.name.rpartition("/")[2]) for image in dataset.images]
        except (re.error, OverflowError, RecursionError) as error:
            raise DatasetError(pattern, f"is not a regular expression: {error}") from error
        if not any(matches):
            raise DatasetError(dataset.source, f"no file name matches '{pattern}'")
        for own, match in zip(keys, matches, strict=True):
            own += [match[match.lastindex or 0]] if match else []
        dataset = _noting_loose(dataset, sum(match is None for match in matches), f"'{pattern}'")
    return groups_from_csv(_joined(dataset, keys) if any(keys) else dataset, [table] if table else [])


def groups_from_csv(dataset: Dataset, tables: Sequence[Path]) -> Dataset:
    """Each table has the columns `file` and `group`."""
    if not tables:
        return dataset
    index, keys = NameIndex(image.name for image in dataset.images), [list[str]() for _ in dataset.images]
    for table in tables:
        folder = table.parent.name
        for name, group in read_columns(table, "file", "group"):
            matches = index.find_all(name)
            near = [number for number in matches if folder in dataset.images[number].name.split("/")]
            for number in near or matches:
                keys[number].append(group)
    if not any(keys):
        raise DatasetError(tables[0], f"names no photo of {dataset.source}")
    return _noting_loose(_joined(dataset, keys), keys.count([]), str(tables[0]))


def group_numbers(dataset: Dataset, links: Iterable[Link] = ()) -> Indices:
    """A number from 0 for each image's group. Names that show a common origin, and `links`, join groups."""
    keys = [[key for key in (image.group, origin(image.name)) if key] for image in dataset.images]
    return np.unique(_components(keys, links), return_inverse=True)[1]


def _joined(dataset: Dataset, keys: list[list[str]]) -> Dataset:
    keys = [[image.group, *own] if image.group else own for image, own in zip(dataset.images, keys, strict=True)]
    groups = (next(iter(keys[first]), None) for first in _components(keys))
    images = tuple(replace(image, group=group) for image, group in zip(dataset.images, groups, strict=True))
    return replace(dataset, images=images)


def _noting_loose(dataset: Dataset, loose: int, source: str) -> Dataset:
    note = f"{dataset.source}: photos that {source} gives no group: {loose}"
    return replace(dataset, notes=(*dataset.notes, note)) if loose else dataset


def _components(keys: Sequence[Sequence[str]], links: Iterable[Link] = ()) -> list[int]:
    """For each item, the first one that shared keys, in any letter case, and links connect it to."""
    parent, holders = list(range(len(keys))), dict[str, int]()

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    shared = [(item, holders.setdefault(folded(key), item)) for item, own in enumerate(keys) for key in own]
    for link in [*links, *shared]:
        first, second = sorted(map(root, link))
        parent[second] = first
    return [root(item) for item in range(len(keys))]
