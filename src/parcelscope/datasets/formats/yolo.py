"""YOLO: a text file a photo, with a box or a polygon a row, in shares of the frame."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from parcelscope.datasets.dataset import MAX_CLASSES, Dataset, ImageInfo, Sample
from parcelscope.datasets.files import (
    PHOTO_SUFFIXES,
    DatasetError,
    blaming,
    read_lines,
    read_text,
    with_name,
    with_suffix,
)
from parcelscope.datasets.formats.shapes import drawn_box, drawn_polygon, shape_at
from parcelscope.datasets.names import NameIndex
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder

_CLASS_LISTS = ("classes.txt", "obj.names", "_darknet.labels", "classes.names")
_NOT_LABELS = ("classes", "labelmap", "train", "val", "valid", "validation", "test", "default", "license", "readme")
MAX_LIST_BYTES = 1_000_000  # PyYAML is slow
OVERSHOOT = 0.5  # of the frame. Up to here a value is clipped; past it, the file is probably in pixels


def label_files(files: list[Path]) -> list[Path]:
    """Text files other than notes and lists. One that is named like a photo is always a label file."""
    photos = {path.stem for path in with_suffix(files, *PHOTO_SUFFIXES)}
    texts = with_suffix(files, ".txt")
    return [path for path in texts if path.stem in photos or path.name.lower().split(".")[0] not in _NOT_LABELS]


def class_list(files: list[Path]) -> Path | None:
    """The file nearest the top that names the classes."""
    lists = [path for path in with_suffix(files, ".yaml", ".yml") if path.stem == "data" or "names" in read_text(path)]
    lists += with_name(files, *_CLASS_LISTS)
    return min(lists, key=lambda path: len(path.parts), default=None)


def read_class_list(path: Path) -> dict[int, str]:
    text = read_text(path, MAX_LIST_BYTES)
    if path.suffix.lower() not in (".yaml", ".yml"):
        lines = [line.strip() for line in text.rstrip().splitlines()]
        if "" in lines:  # tools differ on whether it takes a number
            cause = "is blank, which leaves the numbers of the later classes in doubt; remove it"
            raise DatasetError(path, cause, f"line {lines.index('') + 1}")
        return dict(enumerate(lines))
    try:
        with blaming(path):
            settings = yaml.load(text, yaml.BaseLoader)  # all text, so that a class named "no" is not False
    except yaml.YAMLError as error:
        raise DatasetError(path, "is not valid YAML: " + " ".join(str(error).split())) from error
    listed = settings.get("names") if isinstance(settings, dict) else None
    names = dict(enumerate(listed)) if isinstance(listed, list) else listed
    # Anything but text could be a nest of aliases, which is small only until it is printed.
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise DatasetError(path, "'names' must list the classes")
    with blaming(path, "names"):
        return dict(sorted((int(number), name) for number, name in names.items()))


def read_yolo(root: Path, files: list[Path], like: Dataset | None, listing: Path | None) -> Dataset:
    """Photos that are not beside the labels, and classes that no file names, are those of `like`."""
    classes = read_class_list(listing) if listing else dict(enumerate(like.classes if like else ()))
    folder, notes = PhotoFolder(root, files), list[str]()
    images: Sequence[ImageInfo] = like.images if like else [folder.info(path) for path in folder.paths]
    if not images:
        raise DatasetError(root, "has YOLO labels but no photos, which are needed for their sizes")
    index = NameIndex(image.name for image in images)
    instances: list[list[Instance]] = [[] for _ in images]
    read: dict[int, Path] = {}
    for path in label_files(files):
        parts = path.relative_to(root).with_suffix("").parts
        with blaming(path):
            number = index.find("/".join("images" if part == "labels" else part for part in parts))
        if number is None:
            notes.append(f"{path}: skipped, since no photo has its name")
            continue
        if read.setdefault(number, path) != path:
            raise DatasetError(path, f"labels {images[number].name}, as {read[number]} does; give one folder or split")
        for place, line in read_lines(path):
            with shape_at(path, place, notes):
                instances[number].append(_instance(line, images[number], classes, closed=listing is not None))
    if notes and not read:
        raise DatasetError(root, "none of its label files is named like a photo")
    if like is None and len(read) < len(images):
        notes.append(f"{root}: photos with no label file, taken to have no objects: {len(images) - len(read)}")
    samples = (Sample(image, tuple(found)) for image, found in zip(images, instances, strict=True))
    if not classes:
        highest = max((int(instance.label) for found in instances for instance in found), default=-1)
        classes = {number: str(number) for number in range(highest + 1)}
    return Dataset.of(root, "YOLO", samples, classes.values(), notes)


def _instance(line: str, image: ImageInfo, classes: dict[int, str], closed: bool) -> Instance:
    """After the class: four numbers are a box, six or more a polygon, and an odd one at the end is a score."""
    try:
        number, *values = map(float, line.split())
    except ValueError:
        raise ValueError(f"a row is numbers with spaces between and decimal points, not {line[:60]!r}") from None
    if len(values) < 4:
        raise ValueError(f"a row needs a class and at least four numbers, not {line[:60]!r}")
    if not number.is_integer() or not 0 <= number < MAX_CLASSES or (closed and number not in classes):
        raise ValueError(f"there is no class {number:g}" + (f" among the {len(classes)} named" if closed else ""))
    score = values.pop() if len(values) % 2 else None
    if score is not None and not 0 <= score <= 1:
        raise ValueError(f"the last of an odd count of numbers is a score, from 0 to 1, not {score:g}")
    if wild := [value for value in values if not -OVERSHOOT <= value <= 1 + OVERSHOOT]:
        raise ValueError(f"coordinates are shares of the photo from 0 to 1, not pixels; found {wild[0]:g}")
    label, xy = classes.get(int(number), str(int(number))), np.reshape(values, (-1, 2)) * (image.width, image.height)
    if len(xy) > 2:
        return replace(drawn_polygon(label, xy, image), score=score)
    centre, size = xy
    if size.min() < 0:
        raise ValueError("a box has a negative width or height")
    return replace(drawn_box(label, [centre - size / 2, centre + size / 2], image), score=score)
