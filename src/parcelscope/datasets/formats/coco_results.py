"""COCO results: a list of scored objects, whose ids mean something only beside a reference."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import DatasetError, blaming, decode_json
from parcelscope.datasets.formats.coco_objects import Id, Row, to_objects
from parcelscope.datasets.formats.plain_results import plain_results
from parcelscope.datasets.names import NameIndex
from parcelscope.datasets.objects import Indices

FORMAT = "COCO results"
TABLE_SIZE = 10**7
Key = TypeVar("Key", bound=Hashable)


def read_results(path: Path, text: str, like: Dataset) -> Dataset:
    """A row's `file_name` and `category_name`, where it has them, count for more than its ids."""
    by_name, by_id = NameIndex(image.name for image in like.images), defaultdict(list)
    for number, info in enumerate(like.images):
        by_id[str(info.id)].append(number)
    class_of_id = {str(given): name for name, given in (like.class_ids or _by_position(like.classes)).items()}
    classes = {name: number for number, name in enumerate(like.classes)}
    taken: dict[int, tuple[str]] = {}

    def image_number(key: tuple[str] | Id | None) -> int:
        if isinstance(key, tuple):
            if (named := by_name.find(*key)) is not None and taken.setdefault(named, key) != key:
                raise ValueError(f"{taken[named][0]} and {key[0]} both match {like.images[named].name}")
            return -1 if named is None else named
        if key is None:
            raise ValueError("has no image_id, which COCO results need. Records go one a line, not in a list")
        matches = by_id.get(str(key)) or by_name.find_all(str(key))  # Ultralytics writes the stem as the id
        if len(matches) != 1:
            raise ValueError(f"the image_id {key!r} names {len(matches)} photos of {like.source}, and must name one")
        return matches[0]

    def class_number(key: tuple[str] | Id | None) -> int:
        if key is None:
            raise ValueError("has no category_id")
        name = key[0] if isinstance(key, tuple) else class_of_id.get(str(key), str(key))
        return classes.setdefault(name, len(classes))

    if plain := plain_results(text):
        image, label = _resolve_ids(path, plain.image, image_number), _resolve_ids(path, plain.label, class_number)
        return Dataset(path, FORMAT, like.images, tuple(classes), replace(plain, image=image, label=label))

    with blaming(path):
        rows = decode_json(text, list[Row])
    # A name travels in a tuple, so that it is never taken for an id.
    image = _resolve(path, [(row.file_name,) if row.file_name else row.image_id for row in rows], image_number)
    keys = [(row.category_name,) if row.category_name else row.category_id for row in rows]
    label = _resolve(path, keys, class_number)
    strays, notes = np.flatnonzero(image < 0), []
    if len(strays):
        example = rows[strays[0]].file_name
        if len(strays) == len(rows):
            raise DatasetError(path, f"none of its photos, such as {example}, is in {like.source}")
        notes.append(f"{path}: objects left out, on photos not in the reference such as {example}: {len(strays)}")
    for row in strays:  # blanked rather than removed, so that messages keep the file's own row numbers
        rows[row] = Row(bbox=(0, 0, 0, 0))
    objects = to_objects(path, "$", rows, like.images, (image, label), lambda _: {})
    objects = objects.take(np.flatnonzero(image >= 0)) if len(strays) else objects
    return Dataset(path, FORMAT, like.images, tuple(classes), objects, tuple(notes))


def _by_position(classes: Sequence[str]) -> dict[str, Id]:
    """A reference without ids numbers its classes from 0, as YOLO does."""
    return {name: number for number, name in enumerate(classes)}


def _resolve(path: Path, keys: list[Key], number_of: Callable[[Key], int]) -> Indices:
    """`number_of` each key, asked once for each distinct one."""
    numbers = dict.fromkeys(keys, 0)
    for key in numbers:
        try:
            numbers[key] = number_of(key)
        except ValueError as error:
            raise DatasetError(path, str(error), f"$[{keys.index(key)}]") from error
    return np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys))


def _resolve_ids(path: Path, ids: Indices, number_of: Callable[[int], int]) -> Indices:
    """`_resolve` for a column of whole numbers, by a look-up table if they are small enough."""
    if ids.max() < TABLE_SIZE:
        with suppress(ValueError):  # `_resolve` meets the same fault, and names its row
            table = np.bincount(ids)
            table[table > 0] = [number_of(given) for given in np.flatnonzero(table).tolist()]
            return table[ids]
    return _resolve(path, ids.tolist(), number_of)
