"""COCO results: a list of scored objects. Their ids have a meaning only beside a reference."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from parcelscope.datasets.dataset import Dataset, ImageInfo
from parcelscope.datasets.files import DatasetError, blaming, decode_json
from parcelscope.datasets.formats.class_ids import class_numbering
from parcelscope.datasets.formats.coco_objects import Id, Row, to_objects
from parcelscope.datasets.names import NameIndex, stem
from parcelscope.datasets.objects import Indices

NOT_IN_REFERENCE = -1
PhotoKey = tuple[str | None, Id | None]  # a row's file_name and image_id


def read_results(path: Path, text: str, like: Dataset, first_class_id: int | None = None) -> Dataset:
    """Read predictions for the reference `like`. A row's `file_name` and `category_name` override its ids."""
    with blaming(path):
        rows = decode_json(text, list[Row])
    keys = [(row.file_name, row.image_id) for row in rows]
    photos = _PhotoMatcher(path, keys, like)
    image = np.fromiter(map(photos.numbers.__getitem__, keys), np.int64, len(keys))
    classes, label = _classes(path, rows, like, photos.uses_image_ids, first_class_id)

    notes = []
    strays = np.flatnonzero(image == NOT_IN_REFERENCE)
    if len(strays):
        example = rows[strays[0]].file_name or rows[strays[0]].image_id
        if len(strays) == len(rows):
            raise DatasetError(path, f"none of its photos, such as {example}, is in {like.source}")
        notes.append(f"{path}: objects left out, on photos not in the reference such as {example}: {len(strays)}")
    for number in strays:  # blanked and not yet removed, so that messages give the file's own row numbers
        rows[number] = Row(bbox=(0, 0, 0, 0))
    objects = to_objects(path, "$", rows, like.images, (image, label), lambda _: {})
    results = Dataset(path, "COCO results", like.images, classes, objects, tuple(notes))
    return results.keeping(image != NOT_IN_REFERENCE)


class _PhotoMatcher:
    """Finds the photo for each of `keys`. `numbers` gives its place in the reference, or `NOT_IN_REFERENCE`."""

    def __init__(self, path: Path, keys: list[PhotoKey], like: Dataset) -> None:
        self._like = like
        self._by_name = NameIndex(image.name for image in like.images)
        self._by_id = _index_by(like.images, "id")
        self._by_number = _index_by(like.images, "number")
        self._left_out = NameIndex(image.name for image in like.left_out)
        self._left_out_ids = {*_index_by(like.left_out, "id"), *_index_by(like.left_out, "number")}
        self._names_taken: dict[int, str] = {}

        distinct = dict.fromkeys(keys)
        ids = {str(image_id) for _, image_id in distinct}
        self.uses_image_ids = bool(self._by_id) and ids <= {*self._by_id, *_index_by(like.left_out, "id")}
        # Ultralytics writes the photo's stem as the id, and 0012.jpg as 12. That could also be another photo's id.
        self._ids_are_stems = not self.uses_image_ids and all(map(self._by_stem, ids))
        self.numbers: dict[PhotoKey, int] = {}
        for key in distinct:
            with _blaming_row(path, keys, key):
                file_name, image_id = key
                self.numbers[key] = self._from_name(file_name) if file_name else self._from_id(image_id)

    def _from_name(self, name: str) -> int:
        number = self._by_name.find(name)
        if number is None:
            return NOT_IN_REFERENCE
        if (earlier := self._names_taken.setdefault(number, name)) != name:
            raise ValueError(f"{earlier} and {name} both match {self._like.images[number].name}")
        return number

    def _from_id(self, image_id: Id | None) -> int:
        if image_id is None:
            raise ValueError("has no image_id, which COCO results need. Records go one a line, not in a list")
        key = str(image_id)
        matches = None if self._ids_are_stems else self._by_id.get(key)
        matches = matches or self._by_stem(key)
        if not matches and (key in self._left_out_ids or self._left_out.find_all(key)):
            return NOT_IN_REFERENCE
        if len(matches) != 1:
            advice = "; choose one split with --split" if matches else ""
            source = self._like.source
            raise ValueError(f"the image_id {image_id!r} names {len(matches)} photos of {source}, not one{advice}")
        return matches[0]

    def _by_stem(self, key: str) -> list[int]:
        return self._by_name.find_all(key) or self._by_number.get(key, [])


def _index_by(images: tuple[ImageInfo, ...], what: str) -> dict[str, list[int]]:
    """Return the places of `images` by their "id", or by the "number" that their stem spells."""
    places = defaultdict(list)
    for place, image in enumerate(images):
        if what == "id" and image.id is not None:
            places[str(image.id)].append(place)
        elif what == "number" and (name := stem(image.name)).isdecimal():
            places[name.lstrip("0") or "0"].append(place)
    return dict(places)


@contextmanager
def _blaming_row(path: Path, keys: list[PhotoKey], key: PhotoKey) -> Iterator[None]:
    """Like `blaming`, but the row's number is looked up only when there is an error."""
    try:
        yield
    except ValueError as error:
        raise DatasetError(path, str(error), f"$[{keys.index(key)}]") from error


def _classes(
    path: Path, rows: list[Row], like: Dataset, uses_image_ids: bool, first_class_id: int | None
) -> tuple[tuple[str, ...], Indices]:
    """Return the reference's classes followed by any others, and each row's place among them."""
    keys = [(row.category_name or None, row.category_id) for row in rows]
    distinct = dict.fromkeys(keys)
    if (None, None) in distinct:
        raise DatasetError(path, "has no category_id", f"$[{keys.index((None, None))}]")
    with blaming(path):
        used = {str(class_id) for name, class_id in distinct if not name}
        numbering = class_numbering(used, like, uses_image_ids, first_class_id)
    classes = {name: number for number, name in enumerate(like.classes)}
    numbers = {}
    for name, class_id in distinct:
        class_name = name or numbering.get(str(class_id), str(class_id))
        numbers[name, class_id] = classes.setdefault(class_name, len(classes))
    return tuple(classes), np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys))
