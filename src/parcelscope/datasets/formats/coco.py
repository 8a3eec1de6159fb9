"""COCO data sets."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from parcelscope.datasets.dataset import Dataset, ImageInfo
from parcelscope.datasets.files import DatasetError, blaming, decode_json, split_named
from parcelscope.datasets.formats.coco_objects import Id, Row, short_polygons, to_objects
from parcelscope.datasets.objects import Indices
from parcelscope.datasets.photos import settled_size

ALL_CROWDS = (
    "every annotation has iscrowd set, so COCO's rules would ignore them all. CVAT exports brush masks this way: "
    "pass --crowds-as-objects to read them as ordinary objects"
)
STANDARD_KEYS = frozenset({"id", "width", "height", "group", "attributes", *Row.__struct_fields__})


class _Image(msgspec.Struct):
    id: Id
    file_name: str | None = None
    width: int | None = None
    height: int | None = None
    group: Id | None = None


class _Category(msgspec.Struct):
    id: Id
    name: Id | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[Row] = []
    info: Any = None


class _Loose(msgspec.Struct):
    """The same file with every key kept, for attributes."""

    images: list[dict[str, Any]]
    annotations: msgspec.Raw = msgspec.Raw(b"[]")


def read_coco(path: Path, text: str, crowds_as_objects: bool = False) -> Dataset:
    with blaming(path):
        file, loose = decode_json(text, _File), decode_json(text, _Loose)
    rows, images, locate = file.annotations, [], _locator(path, file.images)
    split = split_named(path.name, path.parent.name)
    for number, (entry, fields) in enumerate(zip(file.images, loose.images, strict=True)):
        name, photo = entry.file_name or str(entry.id), locate(entry)
        with blaming(path, f"$.images[{number}]"):
            size = settled_size(name, (entry.width or 0, entry.height or 0), photo)
        group = None if entry.group is None else str(entry.group)
        images.append(ImageInfo(name, *size, photo, group, split, entry.id, _attributes(fields)))

    categories = sorted(file.categories, key=lambda category: str(category.id).zfill(24))
    names = [str(category.id if category.name is None else category.name) for category in categories]
    # Roboflow lists a parent category, often under its only child's name.
    classes = {name: number for number, name in enumerate(dict.fromkeys(names))}
    image = _numbers(path, "image_id", [entry.id for entry in file.images], [row.image_id for row in rows])
    category = _numbers(path, "category_id", [entry.id for entry in categories], [row.category_id for row in rows])
    label = np.array([classes[name] for name in names], dtype=np.int64)[category]

    @cache
    def extras() -> list[dict[str, Any]]:
        with blaming(path, "$.annotations"):
            return [_attributes(fields) for fields in msgspec.json.decode(loose.annotations)]

    objects = to_objects(path, "$.annotations", rows, images, (image, label), lambda row: extras()[row])
    notes = []
    for row in np.flatnonzero(objects.outlined).tolist():
        if any(short := short_polygons(rows[row].segmentation)):
            notes.append(f"{path}, $.annotations[{row}]: skipped a polygon of fewer than three points")
        objects.outlined[row] = not short or not all(short) or rows[row].bbox is None
    if crowds_as_objects:
        objects = replace(objects, crowd=np.zeros_like(objects.crowd))
    elif rows and objects.crowd.all():
        raise DatasetError(path, ALL_CROWDS)
    if crowds := int(objects.crowd.sum()):
        notes.append(f"{path}: annotations marked iscrowd, which are neither required nor penalised: {crowds}")
    if flat := int((objects.xywh[:, 2:] == 0).any(axis=1).sum()):
        notes.append(f"{path}: boxes with no area, which nothing can match: {flat}")
    policy = str(file.info.get("labelling_policy") or "") or None if isinstance(file.info, dict) else None
    ids = {name: category.id for name, category in zip(names, categories, strict=True)}
    return Dataset(path, "COCO", tuple(images), tuple(classes), objects, tuple(notes), ids, policy)


def _numbers(path: Path, key: str, listed: list[Id], used: Iterable[Id | None]) -> Indices:
    """The place of each used id in `listed`. 7 and "7" are one id."""
    places: dict[str, int] = {}
    for place, given in enumerate(listed):
        if places.setdefault(str(given), place) != place:
            raise DatasetError(path, f"the {key} {given!r} is listed twice")
    numbers = np.array([places.get(str(given), -1) for given in used], dtype=np.int64)
    if (numbers < 0).any():
        raise DatasetError(path, f"its {key} is missing or not listed", f"$.annotations[{np.argmin(numbers)}]")
    return numbers


def _attributes(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Keys that COCO does not define, and those that CVAT nests under `attributes`."""
    nested = fields.get("attributes")
    extra = {key: value for key, value in fields.items() if key not in STANDARD_KEYS}
    return extra | nested if isinstance(nested, dict) else extra


def _locator(path: Path, images: list[_Image]) -> Callable[[_Image], Path | None]:
    """Finds photos in the first of the exporters' usual places that holds one of a sample of them."""
    here, above, subset = path.parent, path.absolute().parent.parent, path.stem.removeprefix("instances_")
    folders = (here, here / "images", above / "images" / subset, above / "images", above / subset, above)

    def within(folder: Path, image: _Image) -> Path | None:
        name = Path((image.file_name or "").replace("\\", "/"))
        with blaming(path, f"the photo {name}"):
            return next((photo for photo in (folder / name, folder / name.name) if photo.is_file()), None)

    sample = images[:: len(images) // 10 + 1]
    home = next((folder for folder in folders if any(within(folder, image) for image in sample)), None)
    return lambda image: within(home, image) if home else None
