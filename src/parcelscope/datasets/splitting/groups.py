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
    """Return `dataset` with more of its photos joined into groups. Photos that were in one group stay together.

    Args:
        dataset: The photos.
        attribute: Join photos that have the same value of this attribute, on the photo or on any of its objects.
        pattern: Join photos whose file names have the same match of this regular expression, or of its last group.
        table: Join photos as this CSV file says, in its columns `file` and `group`.

    Raises:
        DatasetError: If one of these fits no photo.

    Example:
        >>> from parcelscope.datasets import read_dataset
        >>> [image.group for image in regroup(read_dataset("export/"), pattern="(P[0-9]+)_").images]
        ['P1', 'P1', 'P2', 'P2']
    """
    if attribute:
        dataset = _joined(dataset, _attribute_keys(dataset, attribute))
    if pattern:
        keys = _pattern_keys(dataset, pattern)
        dataset = _noting_ungrouped(_joined(dataset, keys), keys.count([]), f"'{pattern}'")
    return groups_from_csv(dataset, [table] if table else [])


def groups_from_csv(dataset: Dataset, tables: Sequence[Path]) -> Dataset:
    """Join photos as the `tables` say. Each has the columns `file` and `group`."""
    if not tables:
        return dataset
    index = NameIndex(image.name for image in dataset.images)
    keys: list[list[str]] = [[] for _ in dataset.images]
    for table in tables:
        folder = table.parent.name
        for name, group in read_columns(table, "file", "group"):
            matches = index.find_all(name)
            # If several photos have this name, the one in the table's own folder is meant.
            near = [number for number in matches if folder in dataset.images[number].name.split("/")]
            for number in near or matches:
                keys[number].append(group)
    if not any(keys):
        raise DatasetError(tables[0], f"names no photo of {dataset.source}")
    return _noting_ungrouped(_joined(dataset, keys), keys.count([]), str(tables[0]))


def group_numbers(dataset: Dataset, links: Iterable[Link] = ()) -> Indices:
    """Return the number of each photo's group, counting from 0. A photo with no group is a group of its own.

    Groups are also joined by `links`, which are pairs of places in `dataset.images`, and by names that show the same
    origin, such as the frames of one video.

    Example:
        >>> from parcelscope.datasets import read_dataset
        >>> group_numbers(read_dataset("export/"), links=[(1, 2)]).tolist()
        [0, 1, 1, 2]
    """
    keys = [[key for key in (image.group, origin(image.name)) if key] for image in dataset.images]
    return np.unique(_components(keys, links), return_inverse=True)[1]


def _attribute_keys(dataset: Dataset, attribute: str) -> list[list[str]]:
    keys = []
    for image, instances in dataset:
        values = [image.attributes.get(attribute), *(instance.attributes.get(attribute) for instance in instances)]
        keys.append([f"{attribute} {value}" for value in values if value not in (None, "")])
    if not any(keys):
        raise DatasetError(dataset.source, f"no photo or object has the attribute '{attribute}'")
    return keys


def _pattern_keys(dataset: Dataset, pattern: str) -> list[list[str]]:
    try:
        matches = [re.search(pattern, image.name.rpartition("/")[2]) for image in dataset.images]
    except (re.error, OverflowError, RecursionError) as error:
        raise DatasetError(pattern, f"is not a regular expression: {error}") from error
    if not any(matches):
        raise DatasetError(dataset.source, f"no file name matches '{pattern}'")
    return [[match[match.lastindex or 0]] if match else [] for match in matches]


def _joined(dataset: Dataset, keys: list[list[str]]) -> Dataset:
    """Put photos that share a key into one group, which is named after the first key of its first photo."""
    keys = [[image.group, *own] if image.group else own for image, own in zip(dataset.images, keys, strict=True)]
    groups = (next(iter(keys[first]), None) for first in _components(keys))
    images = tuple(replace(image, group=group) for image, group in zip(dataset.images, groups, strict=True))
    return replace(dataset, images=images)


def _noting_ungrouped(dataset: Dataset, ungrouped: int, source: str) -> Dataset:
    note = f"{dataset.source}: photos that {source} gives no group: {ungrouped}"
    return replace(dataset, notes=(*dataset.notes, note)) if ungrouped else dataset


def _components(keys: Sequence[Sequence[str]], links: Iterable[Link] = ()) -> list[int]:
    """Union-find: return for each item the first item that it is connected to, by `links` or by a shared key."""
    parent = list(range(len(keys)))
    first_with_key: dict[str, int] = {}

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    shared = [(item, first_with_key.setdefault(folded(key), item)) for item, own in enumerate(keys) for key in own]
    for link in [*links, *shared]:
        first, second = sorted(map(root, link))
        parent[second] = first
    return [root(item) for item in range(len(keys))]
