"""Walls, tables, belts and props. Many are flat and square, so that the model learns that they are not parcels."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from .artwork import lettering, stamp, vivid
from .assets import Assets, cutting
from .coverings import covering, drab, rollers
from .noise import Array, Waves, clouds, log_uniform
from .sheet import COLOUR, RELIEF, Body, Sheet, grid, plain


def _flat(corner: list[float], across: list[float], down: list[float], paint: Array) -> Body:
    return Body([Sheet(grid(corner, across, down, 0), paint)], np.ones(3), paint[0, 0, COLOUR])


def floor(paint: Array, reach: float) -> Body:
    return _flat([-reach, 0, -reach], [2 * reach, 0, 0], [0, 0, 2 * reach], paint)


def wall(rng: Generator, assets: Assets, reach: float) -> Body:
    """A wall facing +z, with doors, panels and signs: rectangles that are not parcels."""
    paint = covering(rng, assets, 384)
    if assets.scenes and rng.random() < 0.3:
        paint[192:, :, COLOUR] = cutting(rng, assets.scenes, (192, 384), 0.7)
    for _ in range(rng.poisson(2)):
        panel = paint[rng.integers(100, 350) :, rng.integers(350) :][: rng.integers(30, 300), : rng.integers(20, 110)]
        panel[..., COLOUR] = drab(rng) if rng.random() < 0.7 else vivid(rng)
        panel[2:-2, 2:-2, RELIEF] = -20
        for row in np.array_split(panel[6:, 6:], rng.integers(1, 5)):
            for pane in np.array_split(row, 2, axis=1):
                pane[:-6, :-6, RELIEF] -= rng.choice([0, 25])
    if rng.random() < 0.3:
        stamp(paint, lettering(rng), vivid(rng), (rng.uniform(0.3, 0.7), rng.uniform(0.6, 0.9)), 0.25)
    paint[-rng.integers(2, 14) :, :, COLOUR] = drab(rng)
    return _flat([-reach, 2 * reach, 0], [2 * reach, 0, 0], [0, -2 * reach, 0], paint)


def prop(rng: Generator, assets: Assets) -> Body:
    """Something turned on a lathe or drawn out: a pot, a drum, a ball, a post or a rail."""
    style = rng.choice(["vessel", "lump", "post", "rail"])
    square = style in ("post", "rail") and rng.random() < 0.5
    down, around = np.mgrid[0:1:16j, 2 * np.pi : 0 : 5j if square else 20j]
    radius = rng.uniform(0.1, 0.4) * (1 + 0.2 * clouds(rng, (16, 1), 2)) * np.minimum(1, 15 * down)
    height = rng.uniform(0.3, 1.2)
    if style == "lump":
        radius = radius * np.sqrt(np.abs(np.sin(np.pi * down)))
    elif style != "vessel":
        radius, height = np.full_like(down, log_uniform(rng, 0.02, 0.12)), 14.0
    points = np.stack([radius * np.cos(around), (1 - down) * height, radius * np.sin(around)], -1).astype("f4")
    if style == "lump":
        points += 0.04 * Waves(rng, 2)(points)[..., None]
    elif style == "rail":
        points = (points[..., [1, 2, 0]] + [-height / 2, rng.uniform(0.1, 0.6), 0]).astype("f4")
    paint = covering(rng, assets, 64) if rng.random() < 0.4 else plain((2, 2), vivid(rng), rng.random())
    return Body([Sheet(points, paint)], np.ones(3), drab(rng))


def _block(half: ArrayLike, top: Array, paint: Array) -> Body:
    """A cuboid with these half sizes, hanging from the middle of its top."""
    rim = np.array([[-1, 0, 1], [1, 0, 1], [1, 0, -1], [-1, 0, -1]]) * half + top
    edges, down = np.roll(rim, -1, 0) - rim, np.array([0, -2, 0]) * half
    faces = [Sheet(grid(rim[side], edges[side], down, 0), paint) for side in range(4)]
    return Body([Sheet(grid(rim[3], edges[0], edges[3], 0), paint), *faces], np.ones(3), paint[0, 0, COLOUR])


def _legs(half: Array, top: Array, drop: float, paint: Array) -> list[Body]:
    corners = np.array([[-1, 0, 1], [1, 0, 1], [1, 0, -1], [-1, 0, -1]]) * (half - 0.07) + top - [0, 0.02, 0]
    return [_block([0.05, drop / 2, 0.05], corner, paint) for corner in corners]


def table(rng: Generator, assets: Assets, load: Array, top: Array, drop: float) -> list[Body]:
    """A table, a shelf or a step under a load of these half sizes."""
    half, paint = load + rng.uniform(0.1, 1.3, 3), covering(rng, assets, 256)
    half[1] = drop / 2 if rng.random() < 0.2 else rng.uniform(0.02, 0.08)
    return [_block(half, top, paint), *_legs(half, top, drop, plain((2, 2), drab(rng), 0.5))]


def belt(rng: Generator, assets: Assets, load: Array, top: Array, drop: float) -> list[Body]:
    """A conveyor along the load's longer side, with its frame and guard rails."""
    along = 0 if load[0] > load[2] else 2
    across, half = np.eye(3)[2 - along], load + rng.uniform(0.03, 0.5)
    half[along], half[1] = load[along] + rng.uniform(1.5, 6), 0.06
    colour = rng.choice(
        [
            np.full(3, rng.uniform(0.08, 0.2)),
            np.full(3, rng.uniform(0.08, 0.4)),
            vivid(rng) * 0.7,
            drab(rng),
            rng.uniform([0.4, 0.4, 0.1], [0.7, 0.6, 0.35]),
        ]
    )
    rubber = plain((128, 128), colour, rng.random())
    rubber[..., COLOUR] *= 1 + clouds(rng, rubber.shape, *rng.permutation([3, 40]))[..., None] * rng.uniform(0, 0.1)
    paint = rubber if rng.random() < 0.8 else covering(rng, assets, 256)
    if rng.random() < 0.25:
        paint = rollers(rng, 512, pitch=512 * rng.uniform(0.05, 0.15) / half[along]).swapaxes(0, 0 if along == 0 else 1)
    parts = [_block(half, top, paint), *_legs(half * 0.8, top, drop, plain((2, 2), drab(rng), 0.5))]
    for level in range(rng.integers(4)):
        steel = plain((2, 2), vivid(rng) if rng.random() < 0.4 else drab(rng), rng.random())
        thickness = rng.uniform(0.02, 0.05 if level else 0.22)
        beam = np.where(np.arange(3) == along, half * rng.uniform(0.5, 1), thickness)
        height = np.array([0, rng.uniform(0, 0.5 if level else 0.12), 0])
        parts += [
            _block(beam, top + height + side * across * (half + thickness + 0.3 * level), steel) for side in (-1, 1)
        ]
    return parts
