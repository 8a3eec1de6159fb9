"""Pictures of a photo's record: an annotated copy for people, and a label map for programs."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from parcelscope.geometry import Box, Mask
from parcelscope.photo import Photo, View
from parcelscope.record import ParcelRecord, PhotoRecord

Colour = tuple[int, int, int]

LONG_SIDE = (1000, 1400)  # small photos are enlarged so that labels can be read, and large ones reduced
INK: Colour = (17, 24, 39)


@dataclass(frozen=True, slots=True)
class Style:
    """Kinds of shape differ in line and fill as well as in colour, and each is labelled in words."""

    colour: Colour
    line: int
    hatched: bool = False


SUBJECT = Style((94, 214, 255), line=3)
BACKGROUND = Style((209, 213, 219), line=1)
DAMAGE = Style((255, 176, 32), line=2, hatched=True)


def annotate(photo: Photo, record: PhotoRecord) -> Image.Image:
    """The upright photo, with parcels outlined and numbered, and predicted damage hatched and named."""
    return _drawn_on(_whole(photo), record)


def marked_and_unmarked(photo: Photo, record: PhotoRecord) -> tuple[bytes, bytes]:
    """As JPEG files: the picture of `annotate`, and the same with nothing drawn on it."""
    view = _whole(photo)
    unmarked = as_jpeg(Image.fromarray(view.pixels))
    return as_jpeg(_drawn_on(view, record)), unmarked


def _drawn_on(view: View, record: PhotoRecord) -> Image.Image:
    shapes = [
        (parcel.mask, parcel.box, BACKGROUND if parcel.background else SUBJECT, _caption(number, parcel))
        for number, parcel in enumerate(record.parcels, start=1)
    ]
    shapes += [(region.mask, region.box, DAMAGE, region.kind) for parcel in record.parcels for region in parcel.damage]
    for mask, _, style, _ in shapes:
        _paint(view, mask, style)

    picture = Image.fromarray(view.pixels)
    font = ImageFont.load_default(max(picture.size) // (50 if len(record.parcels) <= 8 else 85))
    boxes = [view.transform.apply_box(box) for _, box, _, _ in shapes]
    taken = np.zeros(view.pixels.shape[:2], np.uint8)
    for box in boxes[len(record.parcels) :]:  # a label must not hide the damage that it names
        _within(taken, box)[:] = 1
    for box, (_, _, style, caption) in zip(boxes, shapes, strict=True):
        _label(picture, caption, box, style, font, taken)
    return picture


def as_jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def label_map(photo: Photo, record: PhotoRecord) -> Image.Image:
    """A palette image at full size: 0 is background, 1 parcel surface and 2 damage."""
    surface = damage = Mask.empty(photo.width, photo.height)
    for parcel in record.parcels:
        surface |= parcel.mask
        for region in parcel.damage:
            damage |= region.mask
    labels = (surface | damage).to_array().view(np.uint8) + damage.to_array()
    picture = Image.fromarray(labels)
    picture.putpalette([0, 0, 0, *SUBJECT.colour, *DAMAGE.colour])
    return picture


def _whole(photo: Photo) -> View:
    return photo.fitted(LONG_SIDE[1], at_least=LONG_SIDE[0])


def _caption(number: int, parcel: ParcelRecord) -> str:
    return f"Parcel {number}: {parcel.action or 'background'}"


def _paint(view: View, mask: Mask, style: Style) -> None:
    """Draw into the view's pixels. Only the part of the mask inside its box is decoded, at the view's scale."""
    if (extent := mask.box) is None:
        return
    height, width = view.pixels.shape[:2]
    left, top, right, bottom = map(int, view.transform.apply_box(extent))
    rows, columns = np.arange(top, min(bottom + 1, height)), np.arange(left, min(right + 1, width))
    inside = mask.sample((rows + 0.5) * mask.height / height, (columns + 0.5) * mask.width / width)
    if style.hatched:
        _tint(view.pixels[top : bottom + 1, left : right + 1], inside & ((rows[:, None] + columns) % 14 < 3), style)
    outlines, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    for colour, line in ((INK, style.line + 2), (style.colour, style.line)):  # a dark rim shows on any ground
        cv2.drawContours(view.pixels, outlines, -1, colour, line, cv2.LINE_AA)


def _tint(pixels: NDArray[np.uint8], where: NDArray[np.bool_], style: Style) -> None:
    pixels[where] = 0.4 * pixels[where] + 0.6 * np.array(style.colour)


def _label(
    picture: Image.Image,
    caption: str,
    shape: Box,
    style: Style,
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont,
    taken: NDArray[np.uint8],
) -> None:
    """Write `caption` beside `shape`, as near as keeps it clear of `taken`, and mark its place there."""
    line = font.getbbox("Pg")[3]
    width, height = font.getlength(caption) + line, line * 1.4
    places = list(_places(shape, width, height, picture.size))
    place = min(places, key=lambda place: int(_within(taken, place).sum()))
    _within(taken, place)[:] = 4  # covering another label is worse than covering a corner of damage
    draw, centre = ImageDraw.Draw(picture), place.corners.mean(axis=0)
    if place != places[0]:
        nearest = np.clip(centre, (shape.x_min, shape.y_min), (shape.x_max, shape.y_max))
        draw.line([*centre, *nearest], fill=style.colour, width=2)
    draw.rounded_rectangle(list(place), radius=height / 4, fill=style.colour, outline=INK)
    draw.text(tuple(centre), caption, fill=INK, font=font, anchor="mm")


def _places(shape: Box, width: float, height: float, frame: tuple[int, int]) -> Iterator[Box]:
    """Above, below, left and right of `shape`, and again further out, each moved inside the frame."""
    x, y = (shape.x_min + shape.x_max - width) / 2, (shape.y_min + shape.y_max - height) / 2
    for gap in (3 + ring * height for ring in range(3)):
        for left, top in (
            (x, shape.y_min - height - gap),
            (x, shape.y_max + gap),
            (shape.x_min - width - gap, y),
            (shape.x_max + gap, y),
        ):
            left, top = max(min(left, frame[0] - width), 0), max(min(top, frame[1] - height), 0)
            yield Box(left, top, left + width, top + height)


def _within(pixels: NDArray[np.uint8], box: Box) -> NDArray[np.uint8]:
    left, top, right, bottom = (max(round(side), 0) for side in box)
    return pixels[top:bottom, left:right]
