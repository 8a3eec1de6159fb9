"""Pascal VOC: one XML file for each photo."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from parcelscope import disk
from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import PHOTO_SUFFIXES, DatasetError, blaming, read_lines, split_named, with_suffix
from parcelscope.datasets.formats.shapes import (
    ROTATION,
    drawn_box,
    drawn_polygon,
    rotated_corners,
    shape_at,
    stated_rotation,
)
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder, SizeMismatches

MAX_XML_BYTES = 10_000_000  # expat itself limits what entities add, to a hundred times a file's size
FLAGS = ("difficult", "truncated", "occluded")


def is_voc(files: list[Path]) -> bool:
    """Whether any XML file is named like a photo or has an <annotation>. Project folders hold other XML files too."""
    stems = {path.stem for path in with_suffix(files, *PHOTO_SUFFIXES)}
    return any(path.stem in stems or _starts_an_annotation(path) for path in with_suffix(files, ".xml"))


def read_voc(root: Path, files: list[Path]) -> Dataset:
    """Read every XML file among `files`, which lie under `root`."""
    folder, mismatches = PhotoFolder(root, files), SizeMismatches()
    splits = _listed_splits(files)
    samples: list[Sample] = []
    notes: list[str] = []
    for path in with_suffix(files, ".xml"):
        annotation = _parse(path)
        with mismatches.skipping(path):
            width, height = (int(float(annotation.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
            image = folder.described_by(path, (annotation.findtext("filename") or "").strip(), (width, height))
            instances = []
            for number, element in enumerate(annotation.iterfind("object"), start=1):
                with shape_at(path, f"object {number}", notes):
                    instances.append(_instance(element, image))
            samples.append(Sample(replace(image, split=splits.get(path.stem, image.split)), tuple(instances)))
    dataset = Dataset.of(root, "Pascal VOC", samples, notes=mismatches.notes(len(samples)) + notes)
    return replace(dataset, left_out=tuple(mismatches.images))


def _starts_an_annotation(path: Path) -> bool:
    with blaming(path), path.open("rb") as file:
        return b"<annotation" in file.read(4096)


def _listed_splits(files: list[Path]) -> dict[str, str | None]:
    """Return the split of each photo that is listed in a file such as ImageSets/Main/train.txt."""
    lists = [path for path in files if path.parent.parts[-2:] == ("ImageSets", "Main") and split_named(path.stem)]
    return {name: split_named(path.stem) for path in lists for _, name in read_lines(path)}


def _parse(path: Path) -> ElementTree.Element:
    try:
        with blaming(path):
            annotation = ElementTree.fromstring(disk.read_bytes(path, MAX_XML_BYTES))
    except (ElementTree.ParseError, LookupError) as error:
        raise DatasetError(path, f"is not valid XML: {error}") from error
    if annotation.tag != "annotation":
        raise DatasetError(path, f"starts with <{annotation.tag}>, not <annotation>; export as Pascal VOC or COCO")
    return annotation


def _instance(element: ElementTree.Element, image: ImageInfo) -> Instance:
    label = _text(element, "name")
    attributes: dict[str, object] = {flag: True for flag in FLAGS if _is_set(element.findtext(flag))}
    attributes |= {_text(extra, "name"): extra.findtext("value") for extra in element.iterfind("attributes/attribute")}

    # Roboflow writes a polygon as <x1>, <y1>, <x2> and so on, and the LabelMe website as <pt><x/><y/></pt>.
    coordinates = [part for part in element.iterfind("polygon//*") if part.tag.startswith(("x", "y"))]
    if coordinates:
        shape = drawn_polygon(label, [float(part.text or "") for part in coordinates], image)
    elif element.find("robndbox") is not None:  # roLabelImg's rotated box
        x, y, width, height, radians = _numbers(element, "robndbox", "cx", "cy", "w", "h", "angle")
        shape = drawn_box(label, rotated_corners((x, y), (width, height), math.degrees(radians)), image)
    else:
        corners = np.reshape(_numbers(element, "bndbox", "xmin", "ymin", "xmax", "ymax"), (2, 2))
        if degrees := stated_rotation(attributes):
            corners = rotated_corners(corners.mean(axis=0), corners[1] - corners[0], degrees)
            del attributes[ROTATION]  # the box now includes it
        shape = drawn_box(label, corners, image)
    return replace(shape, attributes=attributes)


def _is_set(flag: str | None) -> bool:
    return (flag or "").strip().lower() in ("1", "true")


def _numbers(element: ElementTree.Element, parent: str, *tags: str) -> list[float]:
    return [float(_text(element, f"{parent}/{tag}")) for tag in tags]


def _text(element: ElementTree.Element, tag: str) -> str:
    if text := (element.findtext(tag) or "").strip():
        return text
    raise ValueError(f"<{tag}> is missing or empty")
