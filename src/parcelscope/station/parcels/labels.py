"""What a reviewer found and drew. It is kept in the decision, and never changes the model's prediction."""

import io
from collections.abc import Iterable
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


class Label(Frozen):
    """A reviewer's shape, as it is kept. It has a mask only if the reviewer sent one, and its box is then the mask's.

    `predicted` is the model's shape that it corrects: `[parcel]` or `[parcel, damage]`, counted from 0.
    """

    photo: Index
    kind: Literal["parcel"] | DamageKind
    box: BoxField
    predicted: tuple[Index, ...] | None = Field(default=None, min_length=1, max_length=2)
    mask: MaskField | None = None


class Drawing(Label):
    """A shape as a reviewer sends it. Its mask is either `mask`, as COCO RLE at full size, or `painting`.

    A painting is a PNG of the whole photo at any scale, bright and opaque inside the mask.
    """

    painting: Base64Bytes | None = None

    @model_validator(mode="after")
    def _has_one_mask_at_most(self) -> Self:
        if self.mask is not None and self.painting is not None:
            raise ValueError("give a shape's mask or its painting, not both")
        return self


def to_labels(drawings: Iterable[Drawing], inspection: Inspection) -> tuple[Label, ...]:
    """The labels to keep. A shape whose mask is empty has been erased, and is left out.

    Raises `StationError` for a shape that does not fit the inspection's photos.
    """
    labels = (to_label(drawing, inspection) for drawing in drawings)
    return tuple(label for label in labels if label.mask is None or label.mask.area > 0)


def to_label(drawing: Drawing, inspection: Inspection) -> Label:
    if drawing.photo >= len(inspection.photos) or inspection.photos[drawing.photo].refused:
        raise StationError(f"A shape is on photo {drawing.photo}, which this inspection cannot show.")
    photo, box = inspection.photos[drawing.photo], drawing.box
    width, height = photo.width or 0, photo.height or 0
    if min(box) < 0 or box.x_max > width or box.y_max > height:
        raise StationError(f"The box {list(box)} leaves the photo, which is {width} by {height} pixels.")
    if drawing.predicted and not _exists(photo, *drawing.predicted):
        raise StationError(f"Photo {drawing.photo} has no predicted shape {list(drawing.predicted)}.")

    mask = drawing.mask if drawing.painting is None else _painted_mask(drawing.painting, width, height)
    if mask is not None:
        if (mask.width, mask.height) != (width, height):
            raise StationError(f"A mask is {mask.width} by {mask.height} pixels, and its photo {width} by {height}.")
        box = mask.box or box
    return Label(photo=drawing.photo, kind=drawing.kind, box=box, predicted=drawing.predicted, mask=mask)


def _exists(photo: PhotoRecord, parcel: int, region: int | None = None) -> bool:
    return parcel < len(photo.parcels) and (region is None or region < len(photo.parcels[parcel].damage))


def _painted_mask(png: bytes, width: int, height: int) -> Mask:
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
