"""COCO data sets: one JSON file with the photos, the classes and the annotations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import DatasetError, blaming, decode_json, read_text, split_named
from parcelscope.datasets.formats.coco_objects import Id, Row, short_polygons, to_objects
from parcelscope.datasets.formats.legends import LABELME_BACKGROUND
from parcelscope.datasets.formats.shapes import ROTATION, rotated_corners, stated_rotation
from parcelscope.datasets.objects import Indices, Objects
from parcelscope.datasets.photos import SizeMismatches, checked_size

ALL_CROWDS = (
    "every annotation has iscrowd set, so COCO's rules would ignore them all. CVAT exports brush masks this way: "
    "pass --crowds-as-objects to read them as ordinary objects"
)
_OTHER_TASKS = ("captions_", "image_info_", "labels_", "panoptic_", "person_keypoints_", "stuff_")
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
    supercategory: Any = None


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
    """Read the COCO file at `path`, whose content is `text`."""
    if '"segments_info"' in text:
        raise DatasetError(path, "is in COCO's panoptic format, which is not read; export COCO instances")
    with blaming(path):
        file, loose = decode_json(text, _File), decode_json(text, _Loose)
    rows = file.annotations
    images, mismatched, notes = _images(path, file.images, loose.images)

    categories = sorted(_without_placeholder(file.categories, rows), key=lambda category: str(category.id).zfill(24))
    names = [str(category.id if category.name is None else category.name) for category in categories]
    classes = {name: number for number, name in enumerate(dict.fromkeys(names))}
    image = _numbers(path, "image_id", [entry.id for entry in file.images], [row.image_id for row in rows])
    category = _numbers(path, "category_id", [entry.id for entry in categories], [row.category_id for row in rows])
    label = np.array([classes[name] for name in names], dtype=np.int64)[category]

    @cache
    def attributes() -> list[dict[str, Any]]:
        with blaming(path, "$.annotations"):
            return [_attributes(fields) for fields in msgspec.json.decode(loose.annotations)]

    objects = to_objects(path, "$.annotations", rows, images, (image, label), lambda row: attributes()[row])
    notes += _drop_short_polygons(path, rows, objects)
    if f'"{ROTATION}"' in text:  # decoding every attribute is slow, and most files have no rotation
        _apply_rotations(path, objects, images, attributes())
    if crowds_as_objects:
        objects = replace(objects, crowd=np.zeros_like(objects.crowd))
    elif rows and objects.crowd.all():
        raise DatasetError(path, ALL_CROWDS)
    if crowds := int(objects.crowd.sum()):
        notes.append(f"{path}: annotations marked iscrowd, which are neither required nor penalised: {crowds}")
    if flat := int((objects.xywh[:, 2:] == 0).any(axis=1).sum()):
        notes.append(f"{path}: boxes with no area, which nothing can match: {flat}")

    policy = file.info.get("labelling_policy") if isinstance(file.info, dict) else None
    ids = {name: category.id for name, category in zip(names, categories, strict=True)}
    dataset = Dataset(path, "COCO", images, tuple(classes), objects, tuple(notes), ids, str(policy) if policy else None)
    return dataset.select([n for n in range(len(images)) if n not in mismatched]) if mismatched else dataset


def read_coco_splits(root: Path, files: list[Path], crowds_as_objects: bool = False) -> Dataset:
    """Read the COCO `files` under `root` as one data set. Several files must each be of another split."""
    files = [path for path in files if path.parent == root] or files
    # COCO itself and Datumaro put captions and keypoints beside the instances, in files of the same shape.
    files = [path for path in files if not path.name.startswith(_OTHER_TASKS)] or files
    parts = [read_coco(path, read_text(path), crowds_as_objects) for path in files]
    if len(parts) == 1:
        return parts[0]
    splits = [part.images[0].split if part.images else part.source.name for part in parts]
    if None in splits or len(set(splits)) < len(splits):
        raise DatasetError(root, f"holds several COCO files, such as {files[0]} and {files[1]}; give one")
    samples = (
        Sample(replace(image, name=f"{image.split}/{image.name}"), instances)
        for part in parts
        for image, instances in part
    )
    classes = (name for part in parts for name in part.classes)
    notes = (note for part in parts for note in part.notes)
    class_ids = {name: class_id for part in reversed(parts) for name, class_id in part.class_ids.items()}
    left_out = tuple(image for part in parts for image in part.left_out)
    merged = Dataset.of(root, "COCO", samples, classes, notes)
    return replace(merged, class_ids=class_ids, policy=parts[0].policy, left_out=left_out)


def _images(
    path: Path, entries: list[_Image], fields: list[dict[str, Any]]
) -> tuple[tuple[ImageInfo, ...], set[int], list[str]]:
    """Return all the photos, the places of those whose file has another size than is stated, and notes on these."""
    locate, mismatches = _locator(path, entries), SizeMismatches()
    split = split_named(path.name, path.parent.name)
    images, mismatched = [], set(range(len(entries)))
    for number, entry in enumerate(entries):
        name, photo = entry.file_name or str(entry.id), locate(entry)
        size = (entry.width or 0, entry.height or 0)
        with mismatches.skipping(path, f"$.images[{number}]"):
            size = checked_size(name, size, photo)
            mismatched.remove(number)
        group = None if entry.group is None else str(entry.group)
        images.append(ImageInfo(name, *size, photo, group, split, entry.id, _attributes(fields[number])))
    return tuple(images), mismatched, mismatches.notes(len(images) - len(mismatched))


def _without_placeholder(categories: list[_Category], rows: list[Row]) -> list[_Category]:
    """Drop an unused category 0 that is no class, because it would shift every class by one.

    Roboflow lists one as the parent of all others, and LabelMe and X-AnyLabeling as the background.
    """
    if len(categories) < 2:
        return categories
    first, *others = categories
    is_parent = first.name and all(other.supercategory == first.name for other in others)
    is_placeholder = first.id == 0 and (is_parent or first.name == LABELME_BACKGROUND)
    return others if is_placeholder and not any(str(row.category_id) == "0" for row in rows) else categories


def _drop_short_polygons(path: Path, rows: list[Row], objects: Objects) -> list[str]:
    """Return a note for each polygon of under three points. An object with only such polygons becomes a plain box."""
    notes = []
    for number in np.flatnonzero(objects.outlined).tolist():
        short = short_polygons(rows[number].segmentation)
        if any(short):
            notes.append(f"{path}, $.annotations[{number}]: skipped a polygon of fewer than three points")
            if all(short) and rows[number].bbox:
                objects.outlined[number] = False
    return notes


def _apply_rotations(
    path: Path, objects: Objects, images: tuple[ImageInfo, ...], attributes: list[dict[str, Any]]
) -> None:
    """CVAT writes a rotated box as it was before it was turned. Replace it with the box around the turned one."""
    for number, own in enumerate(attributes):
        if not (degrees := stated_rotation(own)):
            continue
        del own[ROTATION]  # or a converted copy would be turned a second time
        if objects.outlined[number]:  # an outline, such as an ellipse's mask, is turned already
            continue
        image, corner, size = images[objects.image[number]], objects.xywh[number, :2], objects.xywh[number, 2:]
        with blaming(path, f"$.annotations[{number}]"):
            corners = rotated_corners(corner + size / 2, size, degrees).clip(0, (image.width, image.height))
        objects.xywh[number] = [*corners.min(axis=0), *np.ptp(corners, axis=0)]


def _numbers(path: Path, key: str, listed: list[Id], used: Iterable[Id | None]) -> Indices:
    """Return the place of each `used` id in `listed`. The ids 7 and "7" are the same."""
    places: dict[str, int] = {}
    for place, given in enumerate(listed):
        if places.setdefault(str(given), place) != place:
            raise DatasetError(path, f"the {key} {given!r} is listed twice")
    numbers = np.array([places.get(str(given), -1) for given in used], dtype=np.int64)
    if (numbers < 0).any():
        raise DatasetError(path, f"its {key} is missing or not listed", f"$.annotations[{np.argmin(numbers)}]")
    return numbers


def _attributes(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys that COCO does not define, with those that CVAT nests under `attributes`."""
    nested = fields.get("attributes")
    extra = {key: value for key, value in fields.items() if key not in STANDARD_KEYS}
    return extra | nested if isinstance(nested, dict) else extra


def _locator(path: Path, images: list[_Image]) -> Callable[[_Image], Path | None]:
    """Return a function that finds a photo's file. About ten photos are tried in each folder that exporters use."""
    here, above = path.parent, path.absolute().parent.parent
    subset = path.stem.removeprefix("instances_").removeprefix("person_keypoints_")
    folders = (here, here / "images", above / "images" / subset, above / "images", above / subset, above)

    def within(folder: Path, image: _Image) -> Path | None:
        name = Path((image.file_name or "").replace("\\", "/"))
        with blaming(path, f"the photo {name}"):
            return next((photo for photo in (folder / name, folder / name.name) if photo.is_file()), None)

    sample = images[:: len(images) // 10 + 1]
    home = next((folder for folder in folders if any(within(folder, image) for image in sample)), None)
    return lambda image: within(home, image) if home else None
