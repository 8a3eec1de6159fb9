"""YOLO: one text file for each photo, with one object on each line."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from parcelscope import disk
from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import (
    MAX_FILE_BYTES,
    PHOTO_SUFFIXES,
    DatasetError,
    blaming,
    read_lines,
    walk,
    with_suffix,
)
from parcelscope.datasets.formats.shapes import shape_at
from parcelscope.datasets.formats.yolo_config import YoloConfig, listed_photos, read_config
from parcelscope.datasets.formats.yolo_rows import RowFormat, look_like_keypoints
from parcelscope.datasets.names import NameIndex, stem
from parcelscope.datasets.photos import PhotoFolder

_NOT_LABELS = (
    *("classes", "class_names", "label_names", "labelmap", "labels"),
    *("train", "val", "valid", "validation", "test", "default"),
    *("license", "readme"),
)


def label_files(files: list[Path], like: Dataset | None = None) -> list[Path]:
    """Return the text files that are named like a photo or start with a number. Lists and notes do neither."""
    stems = {path.stem for path in with_suffix(files, *PHOTO_SUFFIXES)}
    if like:
        stems |= {stem(image.name) for image in like.images}
    texts = [path for path in with_suffix(files, ".txt") if "ImageSets" not in path.parts]
    return [path for path in texts if path.stem in stems or _holds_rows(path)]


def read_yolo(root: Path, files: list[Path], like: Dataset | None, config_file: Path | None) -> Dataset:
    """Read YOLO labels, or predictions for the photos of the reference `like`.

    If `config_file` lists photos, those are read. Otherwise the labels and photos are those among `files`.
    """
    config = read_config(config_file) if config_file else None
    notes: list[str] = []
    splits = listed_photos(config, notes) if config else {}
    top, photos, labels = root, with_suffix(files, *PHOTO_SUFFIXES), []
    if splits:
        top, splits = _common_folder(root, splits)
        photos = sorted(splits)
        labels = _labels_of(photos, like)
    if not labels and top == root:
        labels = label_files(files, like)
    if config and config.entries and not splits and not labels and like is None:
        first_path = next(iter(config.entries.values()))[0]
        raise DatasetError(config.source, f"no photos were found at its paths, such as '{first_path}'")
    if like:
        images = like.images
    else:
        photos = photos if splits else _without_other_pictures(root, photos, labels, notes)
        folder = PhotoFolder(top, photos)
        infos = map(folder.info, photos)
        images = tuple(replace(info, split=splits[info.path]) if info.path in splits else info for info in infos)
    if not images:
        raise DatasetError(root, "has YOLO labels but no photos, which are needed for their sizes")

    paired = _pair(top, labels, images, notes)
    if labels and not paired:
        raise DatasetError(root, "none of its label files is named like a photo")
    if like is None and len(paired) < len(images):
        notes.append(f"{root}: photos with no label file, taken to have no objects: {len(images) - len(paired)}")
    return _read_rows(root, images, paired, _row_format(config, like), notes)


def _holds_rows(path: Path) -> bool:
    if path.name.lower().split(".")[0] in _NOT_LABELS:
        return False
    with blaming(path):
        words = disk.read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig", errors="replace").split(maxsplit=1)
    return not words or words[0].replace(".", "").isdecimal()


def _common_folder(root: Path, splits: dict[Path, str]) -> tuple[Path, dict[Path, str]]:
    """Return a folder that holds both `root` and all the photos, and the photos' paths spelled from that folder."""
    if all(photo.is_relative_to(root) and ".." not in photo.relative_to(root).parts for photo in splits):
        return root, splits
    absolute = {Path(os.path.abspath(photo)): split for photo, split in splits.items()}  # noqa: PTH100 (keeps links)
    return Path(os.path.commonpath([root.resolve(), *absolute])), absolute


def _labels_of(photos: list[Path], like: Dataset | None) -> list[Path]:
    """Find label files where Ultralytics does: in the photo's path, the last "images" becomes "labels".

    Without such a folder, they lie beside the photos.
    """
    labels: set[Path] = set()
    listed = set(photos)
    for folder in {photo.parent for photo in photos}:
        pictures = with_suffix(walk(folder), *PHOTO_SUFFIXES)
        # A text file may list only some photos of a folder. The labels of the others are then not wanted.
        unlisted = {path.stem for path in pictures if path not in listed}
        label_folder = _label_folder(folder)
        texts = [path for path in with_suffix(walk(label_folder), ".txt") if path.parent == label_folder]
        labels.update(path for path in label_files(pictures + texts, like) if path.stem not in unlisted)
    return sorted(labels)


def _label_folder(photo_folder: Path) -> Path:
    for parent in (photo_folder, *photo_folder.parents):
        if parent.name == "images":
            labels = parent.with_name("labels") / photo_folder.relative_to(parent)
            return labels if labels.is_dir() else photo_folder
    return photo_folder


def _without_other_pictures(root: Path, photos: list[Path], labels: list[Path], notes: list[str]) -> list[Path]:
    """If the labelled photos lie in folders named images, drop the pictures elsewhere, such as charts and previews."""
    inside = [photo for photo in photos if "images" in photo.relative_to(root).parent.parts]
    outside = set(photos) - set(inside)
    # A picture outside is a photo after all if it has a label file that no photo inside could claim.
    unclaimed = {path.stem for path in labels} - {photo.stem for photo in inside}
    if not inside or not outside or any(photo.stem in unclaimed for photo in outside):
        return photos
    notes.append(f"{root}: pictures left out, lying outside the images folders, such as {min(outside)}: {len(outside)}")
    return inside


def _pair(root: Path, labels: list[Path], images: Sequence[ImageInfo], notes: list[str]) -> dict[int, Path]:
    """Return the label file of each photo that has one, by the photo's place in `images`."""
    index = NameIndex(image.name for image in images)
    paired: dict[int, Path] = {}
    for path in labels:
        parts = path.relative_to(root).with_suffix("").parts
        with blaming(path):
            number = index.find("/".join("images" if part == "labels" else part for part in parts))
        if number is None:
            notes.append(f"{path}: skipped, since no photo has its name")
        elif paired.setdefault(number, path) != path:
            raise DatasetError(
                path, f"labels {images[number].name}, as {paired[number]} does; give one folder or split"
            )
    return paired


def _row_format(config: YoloConfig | None, like: Dataset | None) -> RowFormat:
    """Predictions seldom come with a configuration of their own, so they borrow the reference's."""
    borrowed_keypoints = like.keypoint_values if like else 0
    if config:
        return RowFormat(config.classes, True, config.keypoint_values or borrowed_keypoints, like is not None)
    return RowFormat(dict(enumerate(like.classes if like else ())), False, borrowed_keypoints, like is not None)


def _read_rows(
    root: Path, images: tuple[ImageInfo, ...], paired: dict[int, Path], row_format: RowFormat, notes: list[str]
) -> Dataset:
    lines = {number: read_lines(path) for number, path in paired.items()}
    all_lines = [line for rows in lines.values() for _, line in rows]
    if not row_format.keypoint_values and look_like_keypoints(all_lines):
        cause = "its rows look like boxes with keypoints, not polygons. Keypoints need kpt_shape in a YAML file"
        raise DatasetError(root, f"{cause}, as in data.yaml with 'names: [parcel]' and 'kpt_shape: [4, 2]'")
    # A last number of 0 or 1 could be a score or a coordinate. Only a higher one shows that the rows have track ids.
    if any((row_format.track_id(line) or 0) > 1 for line in all_lines):
        row_format = replace(row_format, tracked=True)
        notes.append(f"{root}: the whole number at the end of a row is read as a track id")
    samples = []
    for number, image in enumerate(images):
        instances = []
        for place, line in lines.get(number, ()):
            with shape_at(paired[number], place, notes):
                instances.append(row_format.read(line, image))
        samples.append(Sample(image, tuple(instances)))

    classes = list(row_format.classes.values())
    if not classes:
        highest = max((int(instance.label) for sample in samples for instance in sample.instances), default=-1)
        classes = [str(number) for number in range(highest + 1)]
    dataset = Dataset.of(root, "YOLO", samples, classes, notes)
    return replace(dataset, images=images, keypoint_values=row_format.keypoint_values)
