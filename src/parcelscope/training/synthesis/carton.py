"""A sound carton, new or worn, closed or standing open."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import mark_code

from .artwork import Tape, blend, decorate, ink, stamp, vivid
from .assets import Assets, cutting
from .noise import Array, Waves, clouds, log_uniform, ramp, unit, zigzag
from .sheet import COLOUR, RELIEF, Body, Sheet, grid, plain

UP = np.array([0.0, 1.0, 0.0])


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
        self.wear, self.flutes = rng.random() ** 1.5, rng.uniform(35, 70)
        self.gloss = rng.uniform(0, 0.06) if style < 0.86 else rng.uniform(0, 0.5)
        self.photographed = bool(assets.cardboard) and rng.random() < 0.45

    def sheet(self, corner: Array, across: Array, down: Array) -> Sheet:
        rng, width, height = self.rng, float(np.linalg.norm(across)), float(np.linalg.norm(down))
        shape = (max(12, round(300 * self.detail * height)), max(12, round(300 * self.detail * width)))
        paint = plain(shape, self.colour, self.gloss)
        mottle = clouds(rng, shape, 5) * 0.03 * self.wear + clouds(rng, shape, 70 * self.detail) * 0.012
        paint[..., COLOUR] *= self._grain(shape) if self.photographed else 1 + mottle[..., None]
        decorate(rng, paint, self.assets, self.ink, self.busy)
        ribs = (
            np.sin(np.linspace(0, 2 * np.pi * self.flutes * width, shape[1])) * 0.22 * rng.random() ** 3 * self.detail
        )
        paint[..., RELIEF] = ribs + clouds(rng, shape, 6) * self.wear
        self._round_edges(paint)
        return Sheet(grid(corner, across, down, 64 * self.detail), paint)

    def _grain(self, shape: tuple[int, int]) -> Array:
        """Real board and its print, without its light. Photos of more than one flat piece are passed over."""
        for _ in range(6):
            photo = cutting(self.rng, self.assets.cardboard, shape, 0.5)
            light = cv2.resize(
                cv2.medianBlur(cv2.resize(photo, (12, 12), interpolation=cv2.INTER_AREA), 5), shape[::-1]
            )
            grain: Array = photo / (light + 0.02)
            if (np.abs(grain[::4, ::4] - 1) > 0.13).mean() < 0.08:
                return np.minimum(grain, 1.2)
        return np.ones(1, np.float32)

    def _round_edges(self, paint: Array) -> None:
        y, x = (np.minimum(np.arange(n), np.arange(n)[::-1]).astype("f4") for n in paint.shape[:2])
        edge = ramp(np.minimum(y[:, None], x) / self.detail, self.rng.uniform(2, 8), 0)
        paint[..., RELIEF] -= 5 * edge**2
        scuffed = edge * ramp(clouds(self.rng, paint.shape, 14), -1, 2) * self.wear
        blend(paint, scuffed, self.lining * self.rng.choice([0.7, 1.2, 1.2]))


def carton(rng: Generator, assets: Assets, detail: float, *, size: Array | None = None, opened: bool = False) -> Body:
    if size is None:
        size = np.array([1, log_uniform(rng, 0.3 if opened else 0.2, 1.4), rng.uniform(0.45, 1)])
        size /= size.max()
    board, (width, height, depth) = Board(rng, assets, detail), size
    rim = np.array([[-1, 2, 1], [1, 2, 1], [1, 2, -1], [-1, 2, -1]]) * size / 2
    edges = list(zip(rim, np.roll(rim, -1, 0) - rim, strict=True))
    walls = [board.sheet(corner, along, -UP * height) for corner, along in edges]
    floor = Sheet(
        grid(rim[0] * [1, 0, 1] + UP * 0.003, edges[0][1], edges[1][1], 12), plain((2, 2), board.lining), underside=True
    )
    body = Body([*walls, floor], size, board.lining, clearance=0.002)
    if rng.random() < 0.15:
        _hand_holes(rng, walls[1::2])
    if opened:
        body.sheets += _open_flaps(rng, board, edges, depth)
        body.inside, body.gloom = mark_code("open", severe=False), rng.choice([1, 1, rng.uniform(0.4, 1)])
    else:
        body.sheets.append(board.sheet(rim[3], np.array([width, 0, 0]), np.array([0, 0, depth])))
        _seal(rng, board, body.sheets[-1], walls)
    sag, bulge = Waves(rng, 1.3, sharp=False), rng.normal(0.004, 0.01) * board.wear
    for sheet in body.sheets:
        rows, columns = (np.sin(np.linspace(0, np.pi, n)) for n in sheet.rest.shape[:2])
        swell = bulge * np.outer(rows, columns) + 0.003 * board.wear * sag(sheet.rest)
        sheet.points += body.outward(sheet.rest) * swell[..., None]
    return body


def _hand_holes(rng: Generator, walls: list[Sheet]) -> None:
    slot = np.zeros((32, 96), np.float32)
    cv2.line(slot, (16, 16), (int(rng.choice([17, 80, 80, 80])), 16), (1,), 26)
    for wall in walls:
        stamp(wall.paint, slot, rng.uniform(0.02, 0.2), (0.5, 0.25), 0.3)


def _seal(rng: Generator, board: Board, top: Sheet, walls: list[Sheet]) -> None:
    """The gap between the flaps, the shadow beneath their ends, tape and straps."""
    middle, half = len(top.paint) // 2, max(1, round(rng.uniform(9, 26) * board.detail))
    if rng.random() < 0.85:
        top.paint[middle : middle + max(1, round(rng.uniform(0, 4) * board.detail)), :, COLOUR] *= rng.uniform(0.2, 0.7)
    for wall in walls[1::2]:
        gap = ramp(clouds(rng, (1, wall.paint.shape[1]), 1, 3), -1, 1) * rng.random()
        wall.paint[1 : 2 + round(rng.uniform(1, 5) * board.detail), :, COLOUR] *= 1 - gap[..., None]
    if rng.random() < 0.3:  # the glued joint, or the edge of a tucked lid
        face = walls[rng.integers(4)].paint
        face = face if rng.random() < 0.5 else face.swapaxes(0, 1)
        face[int(min(face.shape[:2]) * rng.uniform(0.1, 0.4)), :, COLOUR] *= 0.6
    tape = Tape(rng, board.colour)

    def centred(paint: Array) -> Array:
        return paint[max(0, len(paint) // 2 - half) : len(paint) // 2 + half]

    if rng.random() < 0.85:
        tape.run(rng, centred(top.paint))
        for wall in walls[1::2]:
            tape.run(rng, centred(wall.paint.swapaxes(0, 1))[:, : int(len(wall.paint) * rng.uniform(0.15, 0.9))])
    if rng.random() < 0.2:
        for sheet in (top, *walls[::2]):
            tape.run(rng, centred(sheet.paint.swapaxes(0, 1)))
    if rng.random() < 0.15:
        for wall in walls:
            tape.run(rng, wall.paint[:half])
    for _ in range(rng.poisson(0.3)):  # a patch of other tape, left from an earlier journey
        paint = (top, *walls)[rng.integers(5)].paint
        patch = paint[rng.integers(len(paint)) :, rng.integers(paint.shape[1]) :]
        Tape(rng, board.colour).run(rng, patch[: 2 * half, : rng.integers(2 * half, 8 * half)])
    if rng.random() < 0.1:
        strap = vivid(rng)
        for paint in (sheet.paint for sheet in (top, *walls[::2])):
            for start in (paint.shape[1] // 4, 3 * paint.shape[1] // 4):
                paint[:, start : start + max(1, half // 3), COLOUR] = strap


def _open_flaps(rng: Generator, board: Board, edges: list[tuple[Array, Array]], depth: float) -> list[Sheet]:
    """Four flaps or one lid, each turned on its hinge from lying closed at angle 0."""
    style, typical = rng.choice(["wide", "ajar", "lid"], p=[0.55, 0.3, 0.15]), rng.uniform(1.6, 3.0)
    flaps = []
    for side, (corner, along) in enumerate(edges):
        angle, length = typical + rng.normal(0, 0.4), depth / 2
        if style == "lid":
            if side != 2:
                continue
            angle, length = rng.uniform(0.5, 2.0), depth
        elif style == "ajar":
            angle = -rng.uniform(0.05, 1.4) if side % 2 else rng.uniform(0.5, 1.5) * (side == 0 or rng.random() < 0.6)
        reach = (np.cos(angle) * unit(np.cross(UP, along)) + np.sin(angle) * UP) * length
        flap = board.sheet(corner + reach, along, -reach)
        flap.paint[:2, :, COLOUR] *= 0.8 + 0.2 * zigzag(np.arange(flap.paint.shape[1]) / 4)[:, None]
        flap.mark(np.full(flap.marks.shape, abs(angle) > 0.01), "open", severe=False)
        flaps.append(flap)
    return flaps
