"""COCO annotations and results, between JSON rows and columns."""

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
from parcelscope.geometry import Mask
from parcelscope.geometry.frames import checked

Id = int | str
Coordinate = Annotated[float, msgspec.Meta(ge=-FAR, le=FAR)]
_NO_OUTLINE = msgspec.Raw()


class Row(msgspec.Struct, gc=False):
    """An annotation or a result. A result may name its photo and class, beside their ids or in their place."""

    image_id: Id | None = None
    category_id: Id | None = None
    bbox: tuple[float, float, float, float] | None = None
    score: float = float("nan")
    segmentation: msgspec.Raw = _NO_OUTLINE
    area: Annotated[float, msgspec.Meta(ge=0, le=FAR**2)] | None = None
    iscrowd: bool | int | None = None
    file_name: str | None = None
    category_name: str | None = None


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
    """`numbers` are each row's image and class; `within` is the JSON path of the rows, for messages."""
    image, label = numbers

    @cache
    def mask_of(row: int) -> Mask | None:
        with blaming(path, f"{within}[{row}].segmentation"):
            return _mask(rows[row].segmentation, images[image[row]]) if outlined[row] else None

    def mask_box(row: int) -> tuple[float, float, float, float]:
        if (mask := mask_of(row)) is None:
            raise DatasetError(path, "has neither a bbox nor a segmentation", f"{within}[{row}]")
        area[row] = mask.area
        return (box.x_min, box.y_min, box.width, box.height) if (box := mask.box) else (0, 0, 0, 0)

    outlined, area = np.zeros(len(rows), np.bool_), np.full(len(rows), np.nan)
    crowd = np.zeros(len(rows), np.bool_)
    # A plain box has none of these fields, so one pass finds the rows that need more.
    for number in [n for n, row in enumerate(rows) if row.area or row.iscrowd or row.segmentation is not _NO_OUTLINE]:
        row = rows[number]
        crowd[number], area[number] = bool(row.iscrowd), row.area or np.nan
        outlined[number] = len(row.segmentation) > len("[[ ]]")  # exporters write null, [] or [[]] for none
    boxes = chain.from_iterable([row.bbox or mask_box(number) for number, row in enumerate(rows)])
    xywh = np.fromiter(boxes, np.float64, 4 * len(rows)).reshape(-1, 4)
    score = np.fromiter([row.score for row in rows], np.float64, len(rows))
    if not (sound := (xywh >= (-FAR, -FAR, 0, 0)) & (xywh <= FAR)).all():
        wrong = np.argmin(sound.all(axis=1))
        cause = f"{xywh[wrong].tolist()} is not x, y, width, height: a size is negative, or a value is no pixel's"
        raise DatasetError(path, cause, f"{within}[{wrong}].bbox")
    area = np.where(np.isnan(area), xywh[:, 2] * xywh[:, 3], area)
    return Objects(image, label, xywh, area, score, crowd, outlined, mask_of, attributes_of)


def coco_fields(instance: Instance) -> dict[str, Any]:
    """The keys that an annotation and a result share."""
    fields: dict[str, Any] = {"bbox": list(instance.xywh)}
    if instance.mask:
        fields["segmentation"] = instance.mask.rle
    return fields if instance.score is None else fields | {"score": instance.score}


def short_polygons(outline: msgspec.Raw) -> list[bool]:
    """For each polygon of a segmentation, whether it has fewer than three points. Counting commas spares parsing."""
    text = bytes(outline)
    polygons = text.split(b"]") if text.startswith(b"[") else []
    return [polygon.rpartition(b"[")[2].count(b",") < 5 for polygon in polygons if polygon.strip(b"[, \t\r\n")]


def _mask(outline: msgspec.Raw, image: ImageInfo) -> Mask:
    shape: Any = _OUTLINE.decode(outline)
    if isinstance(shape, _Rle):
        check_size(image.name, shape.size[::-1], (image.width, image.height))
        if isinstance(shape.counts, list) and sum(shape.counts) != image.width * image.height:
            raise ValueError(f"its runs cover {sum(shape.counts)} pixels, not the photo's {image.width * image.height}")
        return checked(Mask.from_rle(msgspec.structs.asdict(shape)))
    polygons = [shape] if shape and isinstance(shape[0], float) else shape or []  # some tools leave out the outer list
    if not all(isinstance(polygon, list) and len(polygon) % 2 == 0 for polygon in polygons):
        raise ValueError("a polygon is a list of x, y pairs")
    return polygon_mask(polygons, image)
