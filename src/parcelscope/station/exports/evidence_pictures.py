"""The pictures of the evidence: each photo as taken, with its damage boxed, and a close-up of each patch."""

from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

from parcelscope.geometry import Box
from parcelscope.photo import Photo
from parcelscope.report.overlay import DAMAGE, INK, LONG_SIDE, as_jpeg
from parcelscope.station.parcels.shapes import Shape

MAX_CLOSE_UPS = 6  # for one photo
CLOSE_UP_SIDE = 640
CLOSE_UP_MARGIN = 1.5  # the close-up's side, as a multiple of the patch's longer side


@dataclass(frozen=True, slots=True)
class ViewPictures:
    """JPEG files with no tags. `close_ups` are of the first few of `damage`, which `marked` numbers from 1."""

    damage: list[Shape]
    unmarked: bytes
    marked: bytes
    close_ups: list[bytes]


def view_pictures(photo: Photo, shapes: list[Shape]) -> ViewPictures:
    """Damage is boxed and not filled, so that whoever judges the claim can see it."""
    damage = sorted((shape for shape in shapes if shape.is_damage), key=lambda shape: not shape.by_person)
    view = photo.fitted(LONG_SIDE[1], at_least=LONG_SIDE[0])
    picture = Image.fromarray(view.pixels)
    unmarked = as_jpeg(picture)
    for number, shape in enumerate(damage, start=1):
        _draw_box(picture, view.transform.apply_box(shape.box), f"{number} {shape.kind}")
    close_ups = [_close_up(photo, shape.box) for shape in damage[:MAX_CLOSE_UPS]]
    return ViewPictures(damage, unmarked, as_jpeg(picture), close_ups)


def _draw_box(picture: Image.Image, box: Box, caption: str) -> None:
    draw = ImageDraw.Draw(picture)
    draw.rectangle((box.x_min - 7, box.y_min - 7, box.x_max + 7, box.y_max + 7), outline=INK, width=7)
    draw.rectangle((box.x_min - 6, box.y_min - 6, box.x_max + 6, box.y_max + 6), outline=DAMAGE.colour, width=5)
    size = max(picture.size) // 36
    font = ImageFont.load_default(size)
    left = max(min(box.x_min, picture.width - font.getlength(caption)), 0)
    top = max(box.y_min - 1.5 * size, 0)
    draw.text((left, top), caption, fill=DAMAGE.colour, font=font, stroke_width=4, stroke_fill=INK)


def _close_up(photo: Photo, box: Box) -> bytes:
    """The patch with what lies around it, from the photo at full size."""
    side = max(CLOSE_UP_MARGIN * max(box.width, box.height), max(photo.width, photo.height) / 8)
    width, height = min(side, photo.width), min(side, photo.height)
    left = min(max((box.x_min + box.x_max - width) / 2, 0), photo.width - width)
    top = min(max((box.y_min + box.y_max - height) / 2, 0), photo.height - height)
    scale = CLOSE_UP_SIDE / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return as_jpeg(Image.fromarray(photo.view(Box(left, top, left + width, top + height), *size).pixels))
