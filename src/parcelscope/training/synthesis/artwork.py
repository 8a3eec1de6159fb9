"""Print, labels and tape on parcels. None of it is damage, even where it looks like it."""

import colorsys
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from .assets import Assets, cutting
from .noise import Array, clouds, fractions, log_uniform, ramp, wrinkles
from .sheet import COLOUR, GLOSS, RELIEF, plain

WORDS = ("FRAGILE", "HANDLE WITH CARE", "THIS SIDE UP", "PRIORITY", "EXPRESS", "KEEP DRY", "HEAVY", "MAIL", "QTY 24")
ON = (255,)


@cache
def _font(name: str) -> cv2.FontFace:
    return cv2.FontFace(name)


def vivid(rng: Generator) -> Array:
    hue = rng.choice([0.0, 0.03, 0.6, 0.55, 0.13, 0.35, rng.random()])
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.5, 0.95), rng.uniform(0.35, 0.9)), np.float32)


def ink(rng: Generator) -> Array:
    return vivid(rng) if rng.random() < 0.45 else np.full(3, rng.uniform(0.05, 0.22), np.float32)


def lettering(rng: Generator, lines: int = 1) -> Array:
    """Lines of text, as a stencil from 0 to 1."""
    stencil, widest = np.zeros((34 * lines + 6, 420), np.uint8), 20
    font, weight = _font(rng.choice(["sans", "sans", "italic"])), int(rng.choice([400, 600, 800, 900]))
    for line in range(lines):
        made_up = "".join(rng.choice(list("aeioubcdfghklmnprstvxyz 0148"), rng.integers(3, 9 + 2 * lines)))
        text = rng.choice([rng.choice(WORDS), made_up.upper(), made_up.title()])
        end, _ = cv2.putText(stencil, str(text), (3, 30 + 34 * line), ON, font, 30, weight)
        widest = max(widest, end[0] + 3)
    return fractions(stencil[:, :widest])


def barcode(rng: Generator) -> Array:
    if rng.random() < 0.08:  # a large marker, with a solid border
        return np.kron(np.pad(rng.random((4, 4)) < 0.5, 1, constant_values=True), np.ones((12, 12))).astype("f4")
    if rng.random() < 0.25:
        return np.kron(rng.random((16, 16)) < 0.5, np.ones((4, 4))).astype("f4")
    return np.tile(np.repeat(rng.random(60) < 0.5, 2), (int(rng.integers(25, 60)), 1)).astype("f4")


def symbol(rng: Generator) -> Array:
    """Arrows, a swoosh, a scribble or an emblem."""
    stencil, style = np.zeros((96, 96), np.uint8), rng.integers(5)
    if style == 0:
        arrow = np.array([[0, 10], [16, 36], [6, 36], [6, 70], [-6, 70], [-6, 36], [-16, 36]])
        cv2.fillPoly(stencil, [np.add(arrow, [30, 0]), np.add(arrow, [66, 0])], ON, cv2.LINE_AA)
        cv2.rectangle(stencil, (14, 76), (82, 84), ON, -1)
    elif style == 1:
        cv2.ellipse(stencil, (48, 34), (46, 28), 0, 0, 180, ON, -1, cv2.LINE_AA)
        cv2.ellipse(stencil, (48, int(rng.integers(20, 30))), (52, 28), 0, 0, 360, (0,), -1, cv2.LINE_AA)
        cv2.polylines(stencil, [np.array([[76, 36], [93, 34], [90, 52]])], False, ON, 4, cv2.LINE_AA)
    elif style == 2:
        path = cv2.resize(rng.uniform(8, 88, (rng.integers(5, 14), 2)), (2, 90), interpolation=cv2.INTER_CUBIC)
        cv2.polylines(stencil, [path.astype(np.int32)], False, ON, int(rng.integers(1, 3)), cv2.LINE_AA)
    else:
        for _ in range(rng.integers(2, 7)):
            corners = cv2.ellipse2Poly(
                rng.integers(28, 68, 2).tolist(), rng.integers(6, 28, 2).tolist(), 0, 0, 360, rng.choice([9, 90, 120])
            )
            shape = np.zeros_like(stencil)
            cv2.drawContours(shape, [np.array(corners)], 0, ON, int(rng.choice([-1, 2, 3])))
            stencil ^= shape
        stencil = np.maximum(stencil, stencil[:, ::-1]) if style == 3 else stencil
    if rng.random() < 0.35:
        cv2.rectangle(stencil, (2, 2), (93, 93), ON, 3)
    if rng.random() < 0.15:
        cv2.circle(stencil, (48, 48), 44, ON, 4, cv2.LINE_AA)
    return fractions(stencil)


def logo(rng: Generator) -> Array:
    """A brand in heavy type: plain, outlined, in a ring, cut out of a banner, or over an emblem."""
    word, style = lettering(rng)[:, : rng.integers(45, 200)], rng.integers(5)
    word = cv2.resize(word, (192, int(rng.integers(50, 120))))
    if style == 1:
        padded = np.pad(word, 8)
        return np.asarray(cv2.dilate(padded, np.ones((9, 9), np.uint8)) - padded)
    if style == 2:
        stencil = np.pad(word, ((140 - len(word) // 2,) * 2, (44, 44)))
        return cv2.circle(stencil, (140, 140), 122, (1,), int(rng.integers(6, 32)))
    if style == 3:
        banner = np.zeros((len(word) + 30, 252), np.float32)
        corners = cv2.ellipse2Poly((126, len(banner) // 2), (150, len(banner)), 0, 0, 360, int(rng.choice([9, 45, 60])))
        return np.asarray(cv2.fillPoly(banner, [np.array(corners)], (1,)) * (1 - np.pad(word, ((15, 15), (30, 30)))))
    return np.vstack([cv2.resize(symbol(rng), (192, 130)), word]) if style == 4 else word


def drawing(rng: Generator, assets: Assets) -> Array:
    """An illustration or an ornament in one ink."""
    field = cutting(rng, assets.scenes, (96, 96)).mean(-1) if assets.scenes else 0.2 * clouds(rng, (96, 96), 8)
    detail = cv2.GaussianBlur(field, (0, 0), 0.7) - cv2.GaussianBlur(field, (0, 0), rng.uniform(1.5, 6))
    stencil = (detail < np.quantile(detail, rng.uniform(0.12, 0.4)))[: rng.integers(30, 97)].astype("f4")
    return np.maximum(stencil, stencil[:, ::-1]) if rng.random() < 0.3 else stencil


def blend(paint: Array, cover: Array, colour: ArrayLike) -> None:
    paint[..., COLOUR] += cover[..., None] * (np.asarray(colour, np.float32) - paint[..., COLOUR])


def stamp(paint: Array, stencil: Array, colour: ArrayLike, at: ArrayLike, width: float, turn: float = 0) -> None:
    """Press a colour, or a picture of the stencil's size, through it. `at` and `width` are shares of the paint."""
    rows, columns = paint.shape[:2]
    size = np.maximum(2, np.array(stencil.shape[::-1]) * width * columns / stencil.shape[1]).astype(int)
    centre, reach = np.asarray(at) * [columns, rows], np.hypot(*size) / 2 + 1
    (left, top), (right, bottom) = np.maximum(centre - reach, 0).astype(int), (centre + reach + 1).astype(int)
    area = paint[top:bottom, left:right]
    motion = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn, 1)
    motion[:, 2] += centre - [left, top] - size / 2

    def moved(layer: Array, border: int) -> Array:
        small = cv2.resize(layer, tuple(size), interpolation=cv2.INTER_AREA)
        return cv2.warpAffine(small, motion, area.shape[1::-1], borderMode=border)

    layer = np.asarray(colour, np.float32)
    blend(area, moved(stencil, cv2.BORDER_CONSTANT), moved(layer, cv2.BORDER_REPLICATE) if layer.ndim > 1 else layer)


def stick_label(rng: Generator, paint: Array) -> None:
    shipping = rng.random() < 0.65
    label = np.empty((rng.integers(50, 150) if shipping else rng.integers(40, 80), 110, 3), np.float32)
    label[:] = rng.uniform(0.85, 0.98) if shipping else vivid(rng)
    if shipping:
        stamp(label, lettering(rng, 4), 0.1, (0.4, 0.25), rng.uniform(0.4, 0.7))
        stamp(label, barcode(rng), 0.05, (0.5, 0.72), rng.uniform(0.35, 0.8))
        label[rng.integers(len(label)) :][: rng.integers(1, 12)] = 0.1
    else:
        stamp(label, lettering(rng, int(rng.integers(1, 3))), rng.choice([0.05, 0.95, 0.95]), (0.5, 0.5), 0.85)
    turn = rng.choice([0, 0, 90, rng.uniform(0, 360)]) + rng.normal(0, 3)
    width = rng.uniform(0.2, 0.55) * min(1, paint.shape[0] / paint.shape[1])
    stamp(paint, np.ones(label.shape[:2], np.float32), label, rng.uniform(0.22, 0.78, 2), width, turn)


def decorate(rng: Generator, paint: Array, assets: Assets, colour: Array, busy: float) -> None:
    """Print and labels: about `busy` items, and product artwork when that is high."""
    if busy > 4 and rng.random() < 0.7:
        start = rng.integers(len(paint))
        blend(band := paint[start : start + rng.integers(4, len(paint) + 5)], np.ones(band.shape[:2]), vivid(rng))
    if busy > 4 and assets.scenes and rng.random() < 0.35:
        art = cutting(rng, assets.scenes, (80, 100))
        stamp(paint, np.ones((80, 100), np.float32), art, rng.uniform(0.3, 0.7, 2), rng.uniform(0.25, 0.6))
    for _ in range(rng.poisson(busy)):
        style, place = rng.random(), rng.uniform(0.14, 0.86, 2)
        if style < 0.17:
            stencil, width, place = logo(rng), rng.uniform(0.2, 0.8), rng.uniform(0.3, 0.7, 2)
        elif style < 0.33:
            stencil, width, place[0] = lettering(rng, int(rng.integers(1, 4))), rng.uniform(0.25, 0.85), 0.5
        elif style < 0.5:
            stencil, width = lettering(rng, int(rng.integers(2, 7))), rng.uniform(0.12, 0.35)
        elif style < 0.62:
            stencil, width = drawing(rng, assets), rng.uniform(0.2, 0.6)
        elif style < 0.92:
            stencil, width = symbol(rng), log_uniform(rng, 0.08, 0.6)
        else:
            stencil, width = barcode(rng), rng.uniform(0.1, 0.25)
        shade = colour if rng.random() < 0.75 else ink(rng)
        stamp(paint, stencil * rng.uniform(0.7, 1), shade, place, width, rng.choice([0, 0, 0, 0, 90]))
    for _ in range(rng.poisson(0.45)):
        stick_label(rng, paint)


class Tape:
    """One roll of tape: clear, brown, paper or printed."""

    def __init__(self, rng: Generator, board: Array) -> None:
        styles = [(board * 0.85, 0.35), (np.array([0.55, 0.38, 0.2]), 0.8), (board * 1.15, 0.6), (np.full(3, 0.9), 0.3)]
        self.printed = lettering(rng) if rng.random() < 0.3 else None
        self.colour, self.opacity = styles[rng.integers(4)]
        if self.printed is not None:
            self.colour, self.opacity = (ink(rng) if rng.random() < 0.7 else np.full(3, 0.92)), 1.0
        self.ink, self.gloss, self.creased = vivid(rng), rng.uniform(0.1, 2), log_uniform(rng, 0.1, 3.5)
        self.glint = rng.uniform(0.2, 0.8) * (rng.random() < 0.45)

    def run(self, rng: Generator, strip: Array) -> None:
        """Cover a strip of paint, (width, length, 5)."""
        if min(strip.shape[:2]) < 2:
            return
        film = plain(strip.shape, self.colour)
        if self.printed is not None:
            step = min(1, 2.5 * strip.shape[0] / strip.shape[1])
            for along in np.arange(step / 2, 1, step):
                stamp(film, self.printed if rng.random() < 0.7 else symbol(rng), self.ink, (along, 0.5), step * 0.7)
        blend(strip, np.full(strip.shape[:2], self.opacity, np.float32), film[..., COLOUR])
        creases = ramp(clouds(rng, strip.shape, 1, 4), -0.5, 1) * wrinkles(rng, strip.shape, 3, strip.shape[1] / 12)
        strip[..., GLOSS], strip[..., RELIEF] = self.gloss, 0.4 * strip[..., RELIEF] + 0.6 + self.creased * creases
        blend(strip, ramp(creases, 0.55, 0.8) * self.glint, 1.0)
