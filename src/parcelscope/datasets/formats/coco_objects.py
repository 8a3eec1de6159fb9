"""The rows that COCO data sets and COCO results share, and their conversion to and from `Objects`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from parcelscope.datasets.dataset import ImageInfo
from parcelscope.datasets.files import DatasetError, blaming
from parcelscope.datasets.formats.shapes import polygon_mask
from parcelscope.datasets.objects import FAR, Indices, Instance, Objects
from parcelscope.datasets.photos import check_size
from parcelscope.geometry import Box, Mask
from parcelscope.geometry.frames import checked

Id = int | str
Coordinate = Annotated[float, msgspec.Meta(ge=-FAR, le=FAR)]
_NO_OUTLINE = msgspec.Raw()


class Row(msgspec.Struct, gc=False):
    """An annotation or a result. A result may name its photo and class, with or without their ids."""

    image_id: Id | None = None
    category_id: Id | None = None
    bbox: tuple[float, ...] | None = None  # some tools write [] for none
    score: float = float("nan")
    segmentation: msgspec.Raw = _NO_OUTLINE
    area: Annotated[float, msgspec.Meta(ge=0, le=FAR**2)] | None = None
    iscrowd: bool | int | None = None
    file_name: str | None = None
    category_name: str | None = None
    poly: tuple[Coordinate, ...] | None = None  # the corners of one of Ultralytics' oriented boxes, which has no bbox


class _Rle(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[Annotated[int, msgspec.Meta(ge=0)]]


_OUTLINE = msgspec.json.Decoder(_Rle | list[list[float] | float] | None, strict=False)


def to_objects(
    path: Path,
    within: str,
    rows: Sequence[Row],
    images: Sequence[ImageInfo],
    numbers: tuple[Indices, Indices],
    attributes_of: Callable[[int], Mapping[str, Any]],
) -> Objects:
    """Convert `rows` to arrays. A mask is decoded only when it is first used.

    Args:
        path: The file, for messages.
        within: The JSON path of the rows, for messages.
        rows: The annotations or results.
        images: The photos.
        numbers: Two arrays: each row's place in `images`, and its class.
        attributes_of: Gives the attributes of a row.
    """
    image, label = numbers
    outlined = np.fromiter(map(_has_outline, rows), np.bool_, len(rows))
    crowd = np.fromiter((bool(row.iscrowd) for row in rows), np.bool_, len(rows))
    area = np.fromiter((row.area or np.nan for row in rows), np.float64, len(rows))
    score = np.fromiter((row.score for row in rows), np.float64, len(rows))

    @cache
    def mask_of(number: int) -> Mask | None:
        with blaming(path, f"{within}[{number}].segmentation"):
            return _mask(rows[number], images[image[number]]) if outlined[number] else None

    boxes: list[tuple[float, ...]] = []
    for number, row in enumerate(rows):
        if row.bbox and len(row.bbox) == 4:
            boxes.append(row.bbox)
        elif row.bbox:
            raise DatasetError(path, f"must have length 4, not {len(row.bbox)}", f"{within}[{number}].bbox")
        elif mask := mask_of(number):
            area[number] = mask.area
            boxes.append(_box_of_outline(row, mask))
        else:
            raise DatasetError(path, "has neither a bbox nor a segmentation", f"{within}[{number}]")
    xywh = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(rows)).reshape(-1, 4)
    valid = (xywh >= (-FAR, -FAR, 0, 0)) & (xywh <= FAR)
    if not valid.all():
        wrong = np.argmin(valid.all(axis=1))
        cause = f"{xywh[wrong].tolist()} is not x, y, width, height: a size is negative, or a value is far too large"
        raise DatasetError(path, cause, f"{within}[{wrong}].bbox")
    area = np.where(np.isnan(area), xywh[:, 2] * xywh[:, 3], area)
    return Objects(image, label, xywh, area, score, crowd, outlined, mask_of, attributes_of)


def coco_fields(instance: Instance) -> dict[str, Any]:
    """Return the keys that an annotation and a result share."""
    fields: dict[str, Any] = {"bbox": list(instance.xywh)}
    if instance.mask:
        fields["segmentation"] = instance.mask.rle
    return fields if instance.score is None else fields | {"score": instance.score}


def short_polygons(outline: msgspec.Raw) -> list[bool]:
    """Tell for each polygon of a segmentation whether it has fewer than three points.

    Commas are counted, because parsing every polygon of a large file is slow, and box figures never need them.
    """
    text = bytes(outline)
    polygons = text.split(b"]") if text.startswith(b"[") else []
    return [polygon.rpartition(b"[")[2].count(b",") < 5 for polygon in polygons if polygon.strip(b"[, \t\r\n")]


def _has_outline(row: Row) -> bool:
    return len(row.segmentation) > len("[[ ]]") or (bool(row.poly) and not row.bbox)  # null, [] and [[]] mean none


def _box_of_outline(row: Row, mask: Mask) -> tuple[float, ...]:
    box = mask.box
    if box and row.poly:  # the corners are more exact than the pixels
        box = Box.around(np.reshape(row.poly, (-1, 2))) & Box(0, 0, mask.width, mask.height)
    return (box.x_min, box.y_min, box.width, box.height) if box else (0, 0, 0, 0)


def _mask(row: Row, image: ImageInfo) -> Mask:
    shape: Any = list(row.poly) if row.poly and not row.bbox else _OUTLINE.decode(row.segmentation)
    if isinstance(shape, _Rle):
        check_size(image.name, shape.size[::-1], (image.width, image.height))
        if isinstance(shape.counts, list) and sum(shape.counts) != image.width * image.height:
            raise ValueError(f"its runs cover {sum(shape.counts)} pixels, not the photo's {image.width * image.height}")
        return checked(Mask.from_rle(msgspec.structs.asdict(shape)))
    polygons = [shape] if shape and isinstance(shape[0], float) else shape or []  # some tools leave out the outer list
    if not all(isinstance(polygon, list) and len(polygon) % 2 == 0 for polygon in polygons):
        raise ValueError("a polygon is a list of x, y pairs")
    return polygon_mask(polygons, image)
