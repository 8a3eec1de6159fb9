"""Corrugated board: its colour, grain, print and worn edges."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import blend, decorate, ink, vivid
from .assets import Assets, cutting
from .noise import Array, clouds, ramp
from .sheet import COLOUR, RELIEF, Sheet, grid, plain


def kraft(rng: Generator) -> Array:
    hue, saturation, value = rng.normal(0.087, 0.011), rng.uniform(0.25, 0.6), rng.uniform(0.56, 0.84)
    return np.array(colorsys.hsv_to_rgb(hue, saturation, value), np.float32)


class Board:
    """The material of one carton. `detail` is 1 for a parcel that fills the picture."""

    def __init__(self, rng: Generator, assets: Assets, detail: float) -> None:
        self.rng, self.assets, self.detail = rng, assets, detail
        self.lining, style = kraft(rng), rng.random()
        self.colour = self.lining if style < 0.72 else np.full(3, rng.uniform(0.8, 0.95)) if style < 0.86 else ink(rng)
        self.ink = ink(rng) if style < 0.86 else np.full(3, 0.92) if rng.random() < 0.7 else vivid(rng)
        self.busy = rng.choice([0, 0.7, 2, 3, 5.5]) if style < 0.72 else rng.choice([0.5, 3, 5.5, 7])
        self.wear, self.flutes = rng.random(), rng.uniform(35, 70)
        self.gloss = rng.uniform(0, 0.06) if style < 0.86 else rng.uniform(0, 0.5)
        self.photographed = bool(assets.board) and rng.random() < 0.5

    def sheet(self, corner: Array, across: Array, down: Array) -> Sheet:
        rng, width, height = self.rng, float(np.linalg.norm(across)), float(np.linalg.norm(down))
        shape = (max(12, round(300 * self.detail * height)), max(12, round(300 * self.detail * width)))
        paint = plain(shape, self.colour, self.gloss)
        mottle = clouds(rng, shape, 5) * 0.03 * self.wear + clouds(rng, shape, 70 * self.detail) * 0.012
        paint[..., COLOUR] *= self._grain(shape) if self.photographed else 1 + mottle[..., None]
        decorate(rng, paint, self.assets, self.ink, self.busy * (0.6 if self.photographed else 1))
        ribs = np.sin(np.linspace(0, 2 * np.pi * self.flutes * width, shape[1])) * 0.3 * rng.random() ** 2 * self.detail
        paint[..., RELIEF] = ribs + clouds(rng, shape, 6) * self.wear
        self._round_edges(paint)
        return Sheet(grid(corner, across, down, 64 * self.detail), paint)

    def _grain(self, shape: tuple[int, int]) -> Array:
        """The texture of a photo of real board, with its print, tape and scuffs, but without its lighting or colour."""
        photo = cutting(self.rng, self.assets.board, shape, 0.55)
        light = cv2.resize(cv2.medianBlur(cv2.resize(photo, (12, 12), interpolation=cv2.INTER_AREA), 5), shape[::-1])
        return np.asarray(np.minimum(photo / (light + 0.02), 1.35))

    def _round_edges(self, paint: Array) -> None:
        y, x = (np.minimum(np.arange(n), np.arange(n)[::-1]).astype("f4") for n in paint.shape[:2])
        edge = ramp(np.minimum(y[:, None], x) / self.detail, self.rng.uniform(2, 8), 0)
        paint[..., RELIEF] -= 5 * edge**2
        scuffed = edge * ramp(clouds(self.rng, paint.shape, 14), -1, 2) * self.wear
        blend(paint, np.minimum(1.5 * scuffed, 1), self.lining * self.rng.choice([0.6, 1.2, 1.2]))
