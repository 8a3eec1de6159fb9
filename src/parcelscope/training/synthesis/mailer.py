"""Poly mailers and padded envelopes: wrinkled by nature, and still sound."""

import numpy as np
from numpy.random import Generator

from .artwork import decorate, ink, stick_label, vivid
from .assets import Assets
from .carton import kraft
from .noise import Waves, clouds, ramp, wrinkles
from .sheet import COLOUR, RELIEF, Body, Sheet, grid, plain


def mailer(rng: Generator, assets: Assets, detail: float) -> Body:
    padded = rng.random() < 0.4
    size = np.array([1, rng.uniform(0.06, 0.16 if padded else 0.36), rng.uniform(0.55, 0.9)])
    paper = [kraft(rng), np.array([0.88, 0.68, 0.3]), np.full(3, 0.92)]
    film = [np.full(3, 0.93), np.full(3, 0.88), np.full(3, rng.uniform(0.12, 0.7)), vivid(rng)]
    colour = paper[rng.integers(3)] if padded else film[rng.integers(4)]
    shape = (round(300 * detail * size[2]), round(300 * detail))
    paint = plain(shape, colour, rng.uniform(0, 0.15) if padded else rng.uniform(0.3, 1))
    decorate(rng, paint, assets, ink(rng), rng.choice([0, 1, 3]))
    stick_label(rng, paint)
    creases = wrinkles(rng, shape, rng.uniform(2, 9), rng.uniform(2, 9)) * ramp(clouds(rng, shape, 3), -1.5, 1)
    paint[..., RELIEF] = creases * rng.uniform(1, 3 if padded else 8) + padded * 0.5 * clouds(rng, shape, 40)
    paint[:, : round(shape[1] * rng.uniform(0.03, 0.14)), COLOUR] *= rng.uniform(0.85, 1)

    flat = grid([-0.5, 0, -size[2] / 2], [1, 0, 0], [0, 0, size[2]], 64 * detail)
    x, z = np.abs(flat[..., 0]) * 2, np.abs(flat[..., 2]) * 2 / size[2]
    boxy, seam = rng.uniform(2, 6), rng.uniform(1, 1.15)
    fill = (ramp((x * seam) ** boxy, 1, 0) * ramp((z * seam) ** boxy, 1, 0)) ** rng.uniform(0.5, 1)
    slack = rng.uniform(0.1, 0.35) if padded else rng.uniform(0.3, 1.6)
    drift = np.stack([Waves(rng, 1.1, sharp=False)(flat) for _ in range(3)], -1) * 0.022 * slack
    lumps = Waves(rng, 3)(flat) * 0.01 * slack
    top, bottom = flat + drift, flat + drift
    top[..., 1] += size[1] * (0.3 + 0.7 * fill) + lumps
    bottom[..., 1] += size[1] * 0.3 * (1 - fill) + lumps - 0.002
    sheets = [Sheet(top, paint), Sheet(bottom[::-1].copy(), plain((2, 2), colour), underside=True)]
    return Body(sheets, size, colour, clearance=0.002)
