"""Wet board."""

import numpy as np
from numpy.random import Generator

from .breach import site_on
from .noise import Array, Waves, clouds, log_uniform, ramp, unit
from .sheet import COLOUR, GLOSS, RELIEF, Body


def soak(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """Darker board, browner or greyer, inside a sharp or a speckled tide line."""
    anchor, along = site_on(rng, body, toward, int(rng.integers(1, 4)))
    radius = rng.uniform(0.15, 0.42) if severe else rng.uniform(0.07, 0.13)
    creep, darkening = Waves(rng, 0.7 / radius, sharp=False, count=8), rng.uniform(0.48, 0.8)
    stretch, softness, sheen = 1 - 0.6 * np.abs(unit(along)), log_uniform(rng, 0.03, 0.25), rng.uniform(0, 0.3)
    tint = (1 + rng.uniform(-0.5, 1) * np.array([-0.15, 0.03, 0.3])).astype("f4")
    speckle, lobes, tide = log_uniform(rng, 0.02, 0.2), rng.uniform(0.04, 0.15), rng.uniform(0, 0.35)
    for sheet in body.sheets:
        distance = np.linalg.norm((sheet.rest - anchor) * stretch, axis=-1) / radius - 1 + lobes * creep(sheet.rest)
        shape = sheet.paint.shape
        front = sheet.spread(distance) + speckle * clouds(rng, shape, 70, rng.uniform(25, 70))
        wet = ramp(front, softness, -softness) * (0.9 + 0.1 * clouds(rng, shape, 8))
        depth = wet + tide * ramp(np.abs(front + softness), 0.08, 0)
        sheet.paint[..., COLOUR] *= darkening ** (depth[..., None] * tint)
        sheet.paint[..., GLOSS] += wet * sheen
        sheet.paint[..., RELIEF] += wet * clouds(rng, shape, 8, 20) * rng.random()
        sheet.mark((distance < 0.05) & (sheet.marks == 0), "wet", severe=severe)
