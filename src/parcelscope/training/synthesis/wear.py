"""Normal wear on a carton. It is not damage, and is never marked."""

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import blend
from .noise import Folds, Waves, clouds, ramp, wrinkles
from .sheet import COLOUR, RELIEF, Body


def wear(rng: Generator, body: Body, amount: float) -> None:
    """Soft walls, shallow creases and grime, from none at 0 to a tired carton at 1.

    Real damaged cartons are worn all over. Without this, a model marks all of one and not the place that gave way.
    """
    folds = Folds(rng, body.size * [0, 0.5, 0], 0.6, int(rng.integers(30, 120)), rng.uniform(0.35, 1.4, 3))
    sags = [Waves(rng, rng.uniform(0.6, 1.6), sharp=bool(rng.integers(2))) for _ in range(3)]
    depth, ribs, grime = amount * rng.uniform([0.004, 0.6, 0], [0.015, 4, 0.14])
    for sheet in body.sheets:
        sag = np.stack([wave(sheet.rest) for wave in sags], -1) * 0.8
        sheet.points += (depth * (sag - body.outward(sheet.rest) * folds(sheet.rest)[..., None])).astype("f4")
        shape = sheet.paint.shape
        if min(shape[:2]) < 30:  # an edge or an inner flap
            continue
        creases = np.zeros(shape[:2], np.float32)
        for _ in range(rng.poisson(5 * amount)):
            heading = rng.choice([0, np.pi / 2, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(
                0, 0.15, rng.integers(3, 9)
            )
            path = rng.random(2) + np.cumsum(0.08 * np.stack([np.cos(heading), np.sin(heading)], -1), 0)
            cv2.polylines(creases, [((path - 0.1) * shape[1::-1]).astype(np.int32)], False, (rng.uniform(0.4, 1),))
        patches = ramp(clouds(rng, shape, 3), -1, 1)
        bumps = rng.permutation([rng.uniform(2, 5), rng.uniform(6, 24)])
        sheet.paint[..., RELIEF] += ribs * patches * wrinkles(rng, shape, *bumps) - 14 * cv2.GaussianBlur(
            creases, (0, 0), 2
        )
        scuffs = ramp(clouds(rng, shape, *rng.uniform(15, 60, 2)) * patches, 2.4 - 0.6 * amount, 2.9)
        blend(sheet.paint, scuffs * rng.random(), np.minimum(body.lining * rng.choice([0.5, 1.3]), 1))
        blend(sheet.paint, 0.4 * creases, np.minimum(body.lining * rng.choice([0.6, 1.25]), 1))
        sheet.paint[..., COLOUR] *= 1 - (grime * patches * ramp(clouds(rng, shape, 25), -1, 2))[..., None]
