"""The reference, prediction and difference of one pair, side by side."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from parcelscope.datasets.objects import Flags, Floats
from parcelscope.geometry import Box, Mask

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
SHARED, MISSED, EXTRA = (0, 158, 115), (86, 180, 233), (230, 159, 0)
GROUND, INK = (238, 240, 243), (17, 24, 39)
PANEL, GAP = 360, 16
GRID_FROM = 12  # at this magnification or more, a grid shows the frame's own pixels


def pair_picture(reference: Box | Mask | None, prediction: Box | Mask | None, frame: Box) -> Image.Image:
    scale = PANEL / max(frame.width, frame.height)
    width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
    ys = frame.y_min + (np.arange(height) + 0.5) * frame.height / height
    xs = frame.x_min + (np.arange(width) + 0.5) * frame.width / width
    truth, found = (_sampled(shape, ys, xs) for shape in (reference, prediction))
    none = np.zeros_like(truth)
    panels = {"Reference": (truth, none), "Prediction": (none, found), "Difference": (truth, found)}

    picture = Image.new("RGB", (3 * (PANEL + GAP) + GAP, height + 5 * GAP + 4), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    for number, (title, regions) in enumerate(panels.items()):
        left, pixels = GAP + number * (PANEL + GAP), difference(np.full((height, width, 3), GROUND, np.uint8), *regions)
        if scale >= GRID_FROM:
            pixels[1:][np.diff(np.floor(ys)) > 0] = 255
            pixels[:, 1:][:, np.diff(np.floor(xs)) > 0] = 255
        picture.paste(Image.fromarray(pixels), (left, 2 * GAP + 4))
        draw.text((left, GAP - 4), title, INK, font)
    for number, (name, colour) in enumerate({"shared": SHARED, "missed": MISSED, "extra": EXTRA}.items()):
        x, y = left + 100 * number, height + 3 * GAP
        draw.rectangle((x, y, x + GAP, y + GAP), colour)
        draw.text((x + GAP + 6, y - 1), name, INK, font)
    return picture


def difference(
    pixels: NDArray[np.uint8], truth: Flags, found: Flags, agree: Flags | None = None, opacity: float = 1
) -> NDArray[np.uint8]:
    """Tint the shared, missed and extra pixels. Overlapping pixels whose classes do not `agree` count as extra."""
    shared = truth & found if agree is None else truth & found & agree
    tinted = pixels.copy()
    for where, colour in ((shared, SHARED), (truth & ~found, MISSED), (found & ~shared, EXTRA)):
        tinted[where] = (1 - opacity) * pixels[where] + opacity * np.array(colour)
    return tinted


def _sampled(shape: Box | Mask | None, ys: Floats, xs: Floats) -> Flags:
    if isinstance(shape, Mask):
        return shape.sample(ys, xs)
    left, top, right, bottom = shape or (0, 0, 0, 0)
    return np.outer((top <= ys) & (ys < bottom), (left <= xs) & (xs < right))
