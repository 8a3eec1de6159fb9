"""LabelMe, and tools that grew out of it such as X-AnyLabeling: one JSON file for each photo."""

from base64 import b64decode
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import blaming, decode_json, read_text
from parcelscope.datasets.formats.coco_objects import Coordinate
from parcelscope.datasets.formats.label_maps import decode_map
from parcelscope.datasets.formats.legends import IGNORED, LABELME_BACKGROUND, LABELME_IGNORE
from parcelscope.datasets.formats.shapes import NoAreaError, drawn_box, drawn_polygon, shape_at
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder, SizeMismatches
from parcelscope.geometry import Box, Mask
from parcelscope.spelling import folded

CIRCLE_POINTS = 64


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    mask: str | None = None
    # X-AnyLabeling adds these three.
    score: float | None = None
    difficult: bool | None = None
    attributes: Any = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: int | None = None
    image_height: int | None = None
    flags: dict[str, Any] | None = None


def read_labelme(root: Path, files: list[Path], labels: list[Path], as_predictions: bool = False) -> Dataset:
    """Read the JSON files `labels`, and look for their photos among `files`.

    X-AnyLabeling keeps a model's score on a shape even after a person has checked it. Scores are therefore used only
    `as_predictions`, and only if every shape has one.
    """
    documents = {path: _decode(path) for path in labels}
    scored = as_predictions and all(shape.score is not None for file in documents.values() for shape in file.shapes)
    folder, mismatches = PhotoFolder(root, files), SizeMismatches()
    samples: list[Sample] = []
    notes: list[str] = []
    for path, file in documents.items():
        with mismatches.skipping(path):
            image = folder.described_by(path, file.image_path or "", (file.image_width or 0, file.image_height or 0))
            objects: dict[object, list[Instance]] = defaultdict(list)
            for number, shape in enumerate(file.shapes):
                with shape_at(path, f"$.shapes[{number}]", notes):
                    part = _instance(shape, image, scored)
                    key = number if shape.group_id is None else (folded(shape.label), shape.group_id)
                    objects[key].append(part)
            instances = tuple(_joined(parts, image) for parts in objects.values())
            samples.append(Sample(replace(image, attributes=file.flags or {}), instances))
    dataset = Dataset.of(root, "LabelMe", samples, notes=mismatches.notes(len(samples)) + notes)
    return replace(dataset, left_out=tuple(mismatches.images))


def _decode(path: Path) -> _File:
    with blaming(path):
        return decode_json(read_text(path), _File)


def _instance(shape: _Shape, image: ImageInfo, scored: bool) -> Instance:
    if shape.label == LABELME_BACKGROUND:
        raise NoAreaError(f"skipped a shape labelled {LABELME_BACKGROUND}, which is no object")
    attributes = dict(shape.flags or {})
    if isinstance(shape.attributes, dict):
        attributes |= shape.attributes
    if shape.difficult:
        attributes["difficult"] = True
    instance = replace(_geometry(shape, image), attributes=attributes, score=shape.score if scored else None)
    return replace(instance, label=IGNORED, crowd=True) if shape.label == LABELME_IGNORE else instance


def _geometry(shape: _Shape, image: ImageInfo) -> Instance:
    match shape.shape_type, shape.points:
        case (("rectangle" | "cuboid"), _):
            return drawn_box(shape.label, shape.points, image)
        case (("polygon" | "oriented_rectangle" | "rotation" | "quadrilateral" | None), _):
            return drawn_polygon(shape.label, shape.points, image)
        case "circle", [centre, rim]:
            angles = np.linspace(0, 2 * np.pi, CIRCLE_POINTS, endpoint=False)
            radius = np.linalg.norm(np.subtract(rim, centre))
            ring = np.column_stack([np.cos(angles), np.sin(angles)]) * radius
            return drawn_polygon(shape.label, ring + centre, image)
        case "mask", [(left, top), _] if shape.mask:
            frame = Image.new("1", (image.width, image.height))
            patch = np.atleast_3d(decode_map(b64decode(shape.mask))).any(axis=2)
            frame.paste(Image.fromarray(patch), (int(left), int(top)))
            mask = Mask.from_array(np.asarray(frame))
            if box := mask.box:
                return Instance(shape.label, box, mask)
            raise NoAreaError("skipped an empty mask")
        case (("point" | "points" | "line" | "linestrip"), _):
            raise NoAreaError(f"skipped a {shape.shape_type}, which has no area")
    raise ValueError(f"a shape of type {shape.shape_type!r} with {len(shape.points)} points cannot be read")


def _joined(parts: list[Instance], image: ImageInfo) -> Instance:
    """Join shapes that share a label and a group id. They are the visible pieces of one object."""
    if len(parts) == 1:
        return parts[0]
    mask = Mask.empty(image.width, image.height)
    for part in parts:
        mask |= part.mask or Mask.from_polygons([part.box.corners], image.width, image.height)
    return replace(parts[0], box=Box.around(np.vstack([part.box.corners for part in parts])), mask=mask)
