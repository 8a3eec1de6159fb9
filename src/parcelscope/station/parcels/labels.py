"""What a reviewer really found. It is kept in the decision, beside the prediction and never over it."""

import io
from typing import Annotated, Literal, Self

import numpy as np
from PIL import Image
from pydantic import Base64Bytes, Field, model_validator

from parcelscope.evidence import DamageKind
from parcelscope.geometry import Mask
from parcelscope.photo import PhotoError
from parcelscope.photo.decoding import refusing
from parcelscope.record import BoxField, Frozen, Inspection, MaskField, PhotoRecord
from parcelscope.station.errors import StationError

MAX_SHAPES = 500
MAX_PAINTING = 4096  # pixels a side

Condition = Literal["intact", "minor", "severe"]
Index = Annotated[int, Field(ge=0)]


class Finding(Frozen):
    condition: Condition
    kinds: tuple[DamageKind, ...] = Field(default=(), max_length=6)

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.condition == "intact" and self.kinds:
            raise ValueError("an intact parcel has no kinds of damage")
        return self


class Shape(Frozen):
    """`predicted` is the shape that this one corrects: `[parcel]` or `[parcel, damage]`, counted from 0."""

    photo: Index
    kind: Literal["parcel"] | DamageKind
    box: BoxField
    predicted: tuple[Index, ...] | None = Field(default=None, min_length=1, max_length=2)


class Drawing(Shape):
    """A shape as a reviewer sends it. `painting` is a PNG of the whole photo at any scale: bright and opaque is in."""

    painting: Base64Bytes | None = None


class Label(Shape):
    """A shape as it is kept. It has a mask only if a person painted one."""

    mask: MaskField | None = None


def to_label(drawing: Drawing, inspection: Inspection) -> Label:
    if drawing.photo >= len(inspection.photos) or inspection.photos[drawing.photo].refused:
        raise StationError(f"A shape is on photo {drawing.photo}, which this inspection cannot show.")
    photo, box = inspection.photos[drawing.photo], drawing.box
    width, height = photo.width or 0, photo.height or 0
    if min(box) < 0 or box.x_max > width or box.y_max > height:
        raise StationError(f"The box {list(box)} leaves the photo, which is {width} by {height} pixels.")
    if drawing.predicted and not _exists(photo, *drawing.predicted):
        raise StationError(f"Photo {drawing.photo} has no predicted shape {list(drawing.predicted)}.")
    mask = None if drawing.painting is None else _mask(drawing.painting, width, height)
    return Label(photo=drawing.photo, kind=drawing.kind, box=box, predicted=drawing.predicted, mask=mask)


def _exists(photo: PhotoRecord, parcel: int, region: int | None = None) -> bool:
    return parcel < len(photo.parcels) and (region is None or region < len(photo.parcels[parcel].damage))


def _mask(png: bytes, width: int, height: int) -> Mask:
    try:
        with refusing("A painting"):
            painting = Image.open(io.BytesIO(png), formats=["PNG"])
            if max(painting.size) > MAX_PAINTING:
                raise PhotoError("A painting", f"it is over the limit of {MAX_PAINTING} pixels a side")
            if abs(painting.width * height - painting.height * width) > width + height:  # beyond rounding
                raise PhotoError("A painting", f"it lacks the shape of the upright photo, {width} by {height}")
            inside = Image.fromarray(np.asarray(painting.convert("LA")).min(axis=2) > 127)
    except PhotoError as error:
        raise StationError(f"{error}.") from error
    return Mask.from_array(np.asarray(inside.resize((width, height), Image.Resampling.NEAREST)))
