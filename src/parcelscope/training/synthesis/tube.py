"""A mailing tube or a drum: a parcel that is neither a carton nor a mailer."""

import numpy as np
from numpy.random import Generator

from .artwork import ink
from .assets import Assets
from .board import Board
from .sheet import Body, Sheet, plain


def tube(rng: Generator, assets: Assets, detail: float) -> Body:
    """It stands on one end, as a carton does."""
    board, radius = Board(rng, assets, detail), rng.uniform(0.08, 0.26)
    wall = board.sheet(np.zeros(3), np.array([2 * np.pi * radius, 0, 0]), np.array([0, -1, 0]))
    down, around = np.mgrid[1 : 0 : wall.rest.shape[0] * 1j, 2 * np.pi : 0 : wall.rest.shape[1] * 1j]
    points = np.stack([radius * np.cos(around), down, radius * np.sin(around)], -1).astype("f4")
    cap = plain((8, 8), np.full(3, 0.9) if rng.random() < 0.6 else ink(rng), 0.5)
    sheets = [Sheet(points, wall.paint)]
    for rim, inward in ((points[0], -1), (points[-1], 1)):
        rings = [rim * [share, 1, share] + [0, inward * sunk, 0] for share, sunk in ((0, 0.03), (0.85, 0.03), (0.9, 0))]
        sheets.append(Sheet(np.stack([*rings, rim], dtype="f4")[::-inward].copy(), cap.copy()))
    return Body(sheets, np.array([2 * radius, 1, 2 * radius]), board.lining, "other", clearance=-1)
