"""Paint for floors, walls and furniture."""

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import blend, symbol, vivid
from .assets import Assets, cutting
from .board import kraft
from .noise import Array, clouds, log_uniform, ramp
from .sheet import COLOUR, GLOSS, RELIEF, plain


def drab(rng: Generator) -> Array:
    grey, style = np.full(3, rng.uniform(0.1, 0.9), np.float32), rng.random()
    if style < 0.25:
        return kraft(rng) * rng.uniform(0.4, 1.1)
    return np.asarray(grey + (vivid(rng) - grey) * (0.12 if style < 0.75 else rng.random()))


def rollers(rng: Generator, side: int, pitch: float) -> Array:
    """Paint for a roller conveyor that runs from left to right: steel tubes, with dark gaps between them."""
    paint, phase = plain((side, side), rng.uniform(0.5, 0.9), 1.5), np.arange(side) / max(pitch, 4) % 1
    roundness = np.sin(np.pi * np.minimum(phase / rng.uniform(0.5, 0.85), 1)).clip(0)
    paint[..., COLOUR] *= (rng.uniform(0.1, 0.3) + 0.8 * roundness**0.7)[:, None]
    paint[..., RELIEF] = 30 * roundness
    return paint


def covering(rng: Generator, assets: Assets, side: int = 512) -> Array:
    """Paint for a large surface: concrete, carpet, planks, tiles, bricks, rollers or a patterned rug."""
    shape, style = (side, side), rng.choice(["bare", "planks", "tiles", "ribs", "rug"], p=[0.3, 0.2, 0.25, 0.12, 0.13])
    paint = plain(shape, drab(rng), rng.random() ** 3)
    colour, y, x = paint[..., COLOUR], np.arange(side)[:, None], np.arange(side)
    if assets.textures and rng.random() < 0.5:
        photo = cutting(rng, assets.textures, shape)
        colour *= (photo / photo.mean((0, 1))) ** rng.uniform(1, 3)
    shade = 1 + clouds(rng, shape, 9) * rng.uniform(0, 0.08) + clouds(rng, shape, 250) * rng.uniform(0, 0.35) ** 2
    if style in ("planks", "tiles"):
        height = int(log_uniform(rng, side / 60, side / 7)) + 2
        width = height * int(rng.integers(5, 12) if style == "planks" else rng.integers(1, 3))
        along = x + y // height * int(width * rng.choice([0, 0.5, 0.37]))
        shade *= 1 + rng.normal(0, rng.uniform(0.02, 0.15), (64, 64))[y // height % 64, along // width % 64]
        shade *= 1 + 0.06 * clouds(rng, shape, 200, 8) * (style == "planks")
        joints = (y % height == 0) | (along % width == 0)
        blend(paint, joints * np.float32(rng.uniform(0.3, 1)), drab(rng) * 0.7)
    elif style == "ribs":
        paint[..., RELIEF] = np.abs(np.sin(x / log_uniform(rng, 1.5, 9))) * 30
        paint[..., GLOSS] = rng.random()
        shade *= 0.3 + paint[..., RELIEF] / 40
    elif style == "rug":
        for _ in range(rng.integers(1, 4)):
            motif = cv2.resize(symbol(rng), (cell := int(rng.integers(10, 70)), cell), interpolation=cv2.INTER_AREA)
            blend(paint, motif[y % cell, x % cell] * 0.8, drab(rng))
    if rng.random() < 0.25:
        blend(paint, ramp(clouds(rng, shape, 14), 1, 1.6) * 0.5, drab(rng))
    for _ in range(rng.poisson(0.8)):
        colour[rng.integers(side) :][: rng.integers(2, side // 12)] = drab(rng) if rng.random() < 0.6 else vivid(rng)
    colour *= shade[..., None]
    return paint
