"""An undamaged carton, new or used."""

from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import mark_code

from .artwork import Tape, stamp, vivid
from .assets import Assets
from .board import Board
from .flaps import UP, folded_flaps, open_flaps, unsealed
from .noise import Array, Waves, clouds, log_uniform, ramp
from .sheet import COLOUR, Body, Sheet, grid, plain

Closure = Literal["sealed", "unsealed", "open"]


def carton(
    rng: Generator, assets: Assets, detail: float, *, size: Array | None = None, closure: Closure = "sealed"
) -> Body:
    if size is None:
        size = np.array([1, log_uniform(rng, 0.16 if closure == "sealed" else 0.28, 1.4), rng.uniform(0.45, 1)])
        size /= size.max()
    board, (width, height, depth) = Board(rng, assets, detail), size
    rim = np.array([[-1, 2, 1], [1, 2, 1], [1, 2, -1], [-1, 2, -1]]) * size / 2
    edges = list(zip(rim, np.roll(rim, -1, 0) - rim, strict=True))
    walls = [board.sheet(corner, along, -UP * height) for corner, along in edges]
    floor = Sheet(
        grid(rim[0] * [1, 0, 1] + UP * 0.003, edges[0][1], edges[1][1], 12), plain((2, 2), board.lining), underside=True
    )
    body = Body([*walls, floor], size, board.lining, "carton", clearance=0.002)
    if rng.random() < 0.15:
        _hand_holes(rng, walls[1::2])
    if closure == "open":
        body.sheets += open_flaps(rng, board, edges, depth)
    else:
        top = board.sheet(rim[3], np.array([width, 0, 0]), np.array([0, 0, depth]))
        tape = _seal(rng, board, top, walls)
        if closure == "sealed" and rng.random() < 0.2:  # a lid, or flaps so neat that they show no edge
            body.sheets.append(top)
        else:
            body.sheets += folded_flaps(rng, board, top, unsealed(rng, depth) if closure == "unsealed" else None, tape)
    if closure != "sealed":
        body.inside, body.gloom = mark_code("open", severe=False), rng.choice([1, 1, rng.uniform(0.4, 1)])
    sag, bulge = Waves(rng, 1.3, sharp=False), rng.normal(0.004, 0.01) * board.wear
    for wall in walls:
        rows, columns = (np.sin(np.linspace(0, np.pi, n)) for n in wall.rest.shape[:2])
        wall.points += body.outward(wall.rest) * bulge * np.outer(rows, columns)[..., None]
    for sheet in body.sheets:
        sheet.points += body.outward(sheet.rest) * 0.003 * board.wear * sag(sheet.rest)[..., None]
    return body


def _hand_holes(rng: Generator, walls: list[Sheet]) -> None:
    slot = np.zeros((32, 96), np.float32)
    cv2.line(slot, (16, 16), (int(rng.choice([17, 80, 80, 80])), 16), (1,), 26)
    for wall in walls:
        stamp(wall.paint, slot, rng.uniform(0.02, 0.2), (0.5, 0.25), 0.3)


def _seal(rng: Generator, board: Board, top: Sheet, walls: list[Sheet]) -> float:
    """Paint the seam, the shadow beneath the flaps' ends, tape and straps. Returns the width of the seam's tape."""
    middle, half = len(top.paint) // 2, max(1, round(rng.uniform(11, 30) * board.detail))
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

    if taped := rng.random() < 0.85:
        tape.run(rng, centred(top.paint))
        for wall in walls[1::2]:
            tape.run(rng, centred(wall.paint.swapaxes(0, 1))[:, : int(len(wall.paint) * rng.uniform(0.15, 0.9))])
    if rng.random() < 0.2:
        for sheet in (top, *walls[::2]):
            tape.run(rng, centred(sheet.paint.swapaxes(0, 1)))
    if rng.random() < 0.15:
        for wall in walls:
            tape.run(rng, wall.paint[:half])
    for _ in range(rng.poisson(1.2 * board.wear)):  # a patch of other tape, left from an earlier journey
        paint = (top, *walls)[rng.integers(5)].paint
        patch = paint[rng.integers(len(paint)) :, rng.integers(paint.shape[1]) :]
        Tape(rng, board.colour).run(rng, patch[: 2 * half, : rng.integers(2 * half, 8 * half)])
    if rng.random() < 0.1:
        strap = vivid(rng)
        for paint in (sheet.paint for sheet in (top, *walls[::2])):
            for start in (paint.shape[1] // 4, 3 * paint.shape[1] // 4):
                paint[:, start : start + max(1, half // 3), COLOUR] = strap
    return half / (150 * board.detail) if taped else 0
