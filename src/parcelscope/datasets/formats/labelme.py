"""LabelMe: a JSON file a photo."""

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
from parcelscope.datasets.formats.shapes import NoAreaError, drawn_box, drawn_polygon, shape_at
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder
from parcelscope.geometry import Box, Mask
from parcelscope.spelling import folded


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    mask: str | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_width: int = 0
    image_height: int = 0
    flags: dict[str, Any] | None = None


def read_labelme(root: Path, files: list[Path], labels: list[Path]) -> Dataset:
    folder, samples, notes = PhotoFolder(root, files), [], list[str]()
    for path in labels:
        with blaming(path):
            file = decode_json(read_text(path), _File)
            image = folder.described_by(path, file.image_path, (file.image_width, file.image_height))
        parts: dict[object, list[Instance]] = defaultdict(list)
        for number, shape in enumerate(file.shapes):
            with shape_at(path, f"$.shapes[{number}]", notes):
                part = replace(_instance(shape, image), attributes=shape.flags or {})
                parts[number if shape.group_id is None else (folded(shape.label), shape.group_id)].append(part)
        instances = tuple(_joined(pieces, image) for pieces in parts.values())
        samples.append(Sample(replace(image, attributes=file.flags or {}), instances))
    return Dataset.of(root, "LabelMe", samples, notes=notes)


def _instance(shape: _Shape, image: ImageInfo) -> Instance:
    match shape.shape_type, shape.points:
        case "rectangle", _:
            return drawn_box(shape.label, shape.points, image)
        case (("polygon" | "oriented_rectangle" | None), _):
            return drawn_polygon(shape.label, shape.points, image)
        case "circle", [centre, rim]:
            turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
            ring = np.column_stack([np.cos(turn), np.sin(turn)]) * np.linalg.norm(np.subtract(rim, centre))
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
    """Shapes with one label and group id are the visible pieces of one object."""
    if len(parts) == 1:
        return parts[0]
    mask = Mask.empty(image.width, image.height)
    for part in parts:
        mask |= part.mask or Mask.from_polygons([part.box.corners], image.width, image.height)
    return replace(parts[0], box=Box.around(np.vstack([part.box.corners for part in parts])), mask=mask)
