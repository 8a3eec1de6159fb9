"""What is inside a parcel, to be seen through whatever is open."""

import numpy as np
from numpy.random import Generator

from .artwork import blend, decorate, ink, vivid
from .assets import Assets, cutting
from .noise import Array, Waves, clouds, ramp, wrinkles
from .sheet import COLOUR, RELIEF, Body, Sheet, plain

SHAPE = (160, 160)


def wrapping(rng: Generator, assets: Assets) -> Array:
    """Paint for goods: printed packets, cloth, packing paper or bubble wrap."""
    colours = (ink(rng), vivid(rng), np.full(3, 0.9), np.array([0.7, 0.55, 0.38]))
    paint, style = plain(SHAPE, colours[rng.integers(4)], 2 * rng.random() ** 2), rng.random()
    paint[..., RELIEF] = rng.uniform(3, 12) * wrinkles(rng, SHAPE, rng.uniform(8, 25))
    if style < 0.3 and assets.scenes:
        paint[..., COLOUR] = cutting(rng, assets.scenes, SHAPE)
    elif style < 0.6:
        blend(paint, ramp(clouds(rng, SHAPE, 12), 0.3, 0.4), vivid(rng))
        decorate(rng, paint, assets, vivid(rng), 3)
    elif style < 0.75:
        bubbles = np.abs(np.sin(np.arange(SHAPE[0]) * 0.7))
        paint[..., RELIEF] += 8 * np.outer(bubbles, bubbles)
    return paint


def fill(rng: Generator, assets: Assets, body: Body) -> None:
    """Put goods in a carton."""
    down, around = np.mgrid[0 : np.pi : 24j, 2 * np.pi : 0 : 36j]
    ball = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], -1).astype("f4")
    block = ball / np.linalg.norm(ball, rng.uniform(2, 5), axis=-1, keepdims=True)
    lumps = np.minimum(rng.uniform(0.8, 0.92) + 0.04 * Waves(rng, 1.5)(ball), 0.94)
    contents = Sheet(((block * lumps[..., None] + [0, 1, 0]) * body.size / 2).astype("f4"), wrapping(rng, assets))
    contents.marks[:] = body.inside
    body.sheets.append(contents)
