"""The file that describes a YOLO data set: Ultralytics' YAML file, or a plain list of class names."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from parcelscope.datasets.dataset import MAX_CLASSES
from parcelscope.datasets.files import (
    PHOTO_SUFFIXES,
    DatasetError,
    blaming,
    read_lines,
    read_text,
    split_named,
    walk,
    with_name,
    with_suffix,
)

YAML_SUFFIXES = (".yaml", ".yml")
CLASS_LISTS = ("classes.txt", "class_names.txt", "_darknet.labels")  # and any file that ends in .names
MAX_CONFIG_BYTES = 1_000_000  # PyYAML is slow
_SPLIT_KEYS = {"train": "train", "val": "val", "validation": "val", "valid": "val", "test": "test"}
_NAMES_CLASSES = re.compile(r"""(?:^|[{,])\s*["']?(?:names|nc)["']?\s*:""", re.MULTILINE)


@dataclass(frozen=True)
class YoloConfig:
    """`keypoint_values` is how many numbers follow the box in a row of a pose data set.

    `entries` are the YAML file's paths for each split, as written. They start from `base`, which is its key `path`.
    """

    source: Path
    classes: dict[int, str]
    keypoint_values: int = 0
    base: str = ""
    entries: dict[str, list[str]] = field(default_factory=dict)


def find_config(files: list[Path]) -> Path | None:
    """Return the file nearest the top that names the classes. Raise `DatasetError` if two YAML files compete."""
    yamls = [path for path in with_suffix(files, *YAML_SUFFIXES) if _describes_dataset(path)]
    found = yamls + with_name(files, *CLASS_LISTS) + with_suffix(files, ".names")
    if not found:
        return None
    depth = min(len(path.parts) for path in found)
    top = [path for path in found if len(path.parts) == depth]
    rivals = with_name(top, "data.yaml") or [path for path in top if path in yamls]
    if len({read_text(path) for path in rivals}) > 1:
        raise DatasetError(rivals[0], f"describes a data set, and so does {rivals[1]}; give one of these files")
    return (rivals or top)[0]


def read_config(path: Path) -> YoloConfig:
    """Read a YAML file or a class list, or raise `DatasetError`."""
    text = read_text(path, MAX_CONFIG_BYTES)
    if path.suffix.lower() not in YAML_SUFFIXES:
        return YoloConfig(path, _listed_classes(path, text))
    try:
        with blaming(path):
            settings = yaml.load(text, yaml.BaseLoader)  # every value stays text, so a class named "no" is not False
    except yaml.YAMLError as error:
        raise DatasetError(path, "is not valid YAML: " + " ".join(str(error).split())) from error
    if not isinstance(settings, dict):
        raise DatasetError(path, "'names' must list the classes")
    with blaming(path):
        entries = {split: paths for key, split in _SPLIT_KEYS.items() if (paths := _texts(settings, key))}
        base = next(iter(_texts(settings, "path")), "")
        return YoloConfig(path, _named_classes(settings), _keypoint_values(settings), base, entries)


def listed_photos(config: YoloConfig, notes: list[str]) -> dict[Path, str]:
    """Return each photo that the YAML file lists, with its split. What cannot be found is added to `notes`."""
    places: list[tuple[str, Path]] = []
    for split, entries in config.entries.items():
        for entry in entries:
            if place := _locate(config.source.parent, config.base, entry):
                places.append((split, place))
            else:
                notes.append(f"{config.source}: '{entry}', its path for {split}, was not found")

    photos: dict[Path, str] = {}
    shared = set()
    for split, place in places + _unlisted_splits(places):
        for photo in _photos_at(place, config, notes):
            if photos.setdefault(photo, split) != split:
                shared.add(photo)
                photos[photo] = split_named(photo.parent.name, photo.parent.parent.name) or photos[photo]
    if shared:
        notes.append(f"{config.source}: photos that it lists in more than one split, each read once: {len(shared)}")
    return photos


def _describes_dataset(path: Path) -> bool:
    if path.stem == "data":
        return True
    text = read_text(path)
    return bool(_NAMES_CLASSES.search(text)) and "backbone:" not in text  # a model's architecture also has `nc`


def _listed_classes(path: Path, text: str) -> dict[int, str]:
    lines = [line.strip() for line in text.rstrip().splitlines()]
    if "" in lines:  # some tools give a blank line a number, and others do not
        cause = "is blank, which leaves the numbers of the later classes in doubt; remove it"
        raise DatasetError(path, cause, f"line {lines.index('') + 1}")
    return dict(enumerate(lines))


def _named_classes(settings: dict[str, Any]) -> dict[int, str]:
    names, count = settings.get("names"), settings.get("nc")
    if not names and isinstance(count, str) and count.isdecimal() and int(count) <= MAX_CLASSES:
        return {number: str(number) for number in range(int(count))}
    if isinstance(names, list):
        names = dict(enumerate(names))
    # A name that is not text could be a nest of YAML aliases, which would become huge when it is printed.
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise ValueError("'names' must list the classes")
    if not all(str(number).isdecimal() for number in names):
        raise ValueError("the keys of 'names' must be the classes' numbers")
    return dict(sorted((int(number), name) for number, name in names.items()))


def _keypoint_values(settings: dict[str, Any]) -> int:
    match _texts(settings, "kpt_shape"):
        case []:
            return 0
        case [points, ("2" | "3") as values] if points.isdecimal():
            return int(points) * int(values)
    raise ValueError("'kpt_shape' must be the number of keypoints and then 2 or 3, as in [17, 3]")


def _texts(settings: dict[str, Any], key: str) -> list[str]:
    """Return a key's value, which may be one text or a list of them, as a list."""
    value = settings.get(key, [])
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"'{key}' must be one value or a flat list")
    return [text for text in texts if text not in ("", "~", "null")]


def _locate(folder: Path, base: str, entry: str) -> Path | None:
    """Find `entry`, a path from `base`, for a file that lies in `folder`.

    These paths often belong to the machine on which the file was written, and Roboflow's start with a needless "../".
    So the longest ending of the path that exists in `folder` is preferred. Only a relative `base` is trusted first.
    """
    stated = Path(base.replace("\\", "/"), entry.replace("\\", "/"))
    parts = [part for part in stated.parts if part not in ("..", stated.anchor)]
    # The last part alone must not turn valid/images into some other folder named images.
    shortest = 2 if len(parts) > 1 and split_named(parts[-2]) else 1
    endings = [folder.joinpath(*parts[start:]) for start in range(len(parts) - shortest + 1)]
    literal = Path(os.path.normpath(folder / stated))
    candidates = [literal, *endings] if base and not stated.is_absolute() else [*endings, literal]
    return next((path for path in candidates if os.path.exists(path)), None)  # noqa: PTH110 (never raises)


def _unlisted_splits(places: list[tuple[str, Path]]) -> list[tuple[str, Path]]:
    """Find the folders of splits that the YAML file leaves out, as images/test beside a listed images/val."""
    missing = {"train", "val", "test"} - {split for split, _ in places}
    listed = {place for _, place in places}
    found = {}
    for place in listed:
        split_folder = place.parent if place.name == "images" else place
        if split_folder.is_dir() and split_named(split_folder.name):
            for sibling in sorted(split_folder.parent.iterdir()):
                other = sibling / place.relative_to(split_folder)
                split = split_named(sibling.name)
                if split and split in missing and other.is_dir() and other not in listed:
                    found[other] = split
    return [(split, place) for place, split in sorted(found.items())]


def _photos_at(place: Path, config: YoloConfig, notes: list[str]) -> list[Path]:
    """`place` is a folder, a photo, or a text file with a photo's path on each line."""
    if place.is_dir():
        return with_suffix(walk(place), *PHOTO_SUFFIXES)
    if place.suffix.lower() in PHOTO_SUFFIXES:
        return [place]
    lines = [line for _, line in read_lines(place)]
    found = [_locate(place.parent, "", line) or _locate(config.source.parent, "", line) for line in lines]
    if None in found:
        notes.append(f"{place}: photos that were not found, such as {lines[found.index(None)]}: {found.count(None)}")
    return with_suffix([path for path in found if path], *PHOTO_SUFFIXES)
