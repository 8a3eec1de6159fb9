"""Ways to frame and combine examples, with their labels."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.perception.outputs import SIDE

from .labels import UNKNOWN, Example
from .synthesis.noise import Array, clouds, log_uniform


def numbers(example: Example) -> Array:
    present = np.flatnonzero(np.bincount(example.parcels.ravel(), minlength=UNKNOWN)[:UNKNOWN])
    return present[present > 0]


def bounds(where: Array) -> tuple[Array, Array]:
    """The centre and the size of a mask's box."""
    left, top, width, height = cv2.boundingRect(where.view(np.uint8))
    return np.array([left + width / 2, top + height / 2]), np.array([width, height], float)


def window(rng: Generator, example: Example, centre: Array, size: Array, to: Sequence[int] = (SIDE, SIDE)) -> Example:
    """A window that is kept inside the picture, then mirrored or turned at random."""
    full = np.array(example.parcels.shape[::-1])
    size = np.clip(size, 8, full).astype(int)
    left, top = np.clip(centre - size / 2, 0, full - size).astype(int)
    area = np.s_[top : top + size[1], left : left + size[0]]
    smoothing = cv2.INTER_AREA if (size > to).all() else cv2.INTER_LINEAR
    layers = [cv2.resize(example.pixels[area], to, interpolation=smoothing)]
    layers += [
        cv2.resize(codes[area], to, interpolation=cv2.INTER_NEAREST_EXACT) for codes in (example.parcels, example.marks)
    ]
    step, turns = rng.choice([-1, 1]), int(rng.integers(4)) * (rng.random() < 0.15 and to[0] == to[1])
    pixels, parcels, marks = (np.ascontiguousarray(np.rot90(layer[:, ::step], turns)) for layer in layers)
    return replace(example, pixels=pixels, parcels=parcels, marks=marks)


def anywhere(rng: Generator, example: Example, least: float, to: Sequence[int] = (SIDE, SIDE)) -> Example:
    full = np.array(example.parcels.shape[::-1])
    return window(rng, example, full * rng.uniform(0.25, 0.75, 2), full * rng.uniform(least, 1, 2), to)


def around_parcel(rng: Generator, example: Example, zoom: tuple[float, float], *, evenly: bool = False) -> Example:
    """A window so many times one parcel's size. Under 1 it is a close-up, which keeps to the damage if there is any.

    Larger parcels are chosen more often, unless `evenly`.
    """
    present = numbers(example)
    if not len(present):
        return anywhere(rng, example, 0.5)
    areas = np.bincount(example.parcels.ravel())[present]
    where = example.parcels == rng.choice(present, p=None if evenly else areas / areas.sum())
    centre, size = bounds(where)
    size = np.maximum(size ** (share := rng.random()) * size.max() ** (1 - share), 40) * log_uniform(rng, *zoom)
    if zoom[1] <= 1 and (marked := where & (example.marks > 0)).any():
        centre = (centre + bounds(marked)[0]) / 2
    return window(rng, example, centre + rng.normal(0, 0.07, 2) * size, size * np.exp(rng.normal(0, 0.08, 2)))


def mosaic(rng: Generator, examples: Sequence[Example]) -> Example:
    """Four pictures in one, for small and stretched parcels."""
    x, y = rng.integers(SIDE * 3 // 10, SIDE * 7 // 10, 2).tolist()
    sizes = [(width, height) for height in (y, SIDE - y) for width in (x, SIDE - x)]
    parts = [anywhere(rng, example, 0.85, size) for example, size in zip(examples, sizes, strict=True)]
    renumbered = [np.where(part.parcels > 0, part.parcels + 50 * index, 0) for index, part in enumerate(parts)]

    def joined(layers: list[Array]) -> Array:
        return np.vstack([np.hstack(layers[:2]), np.hstack(layers[2:])])

    packaging = {
        number + 50 * index: kind for index, part in enumerate(parts) for number, kind in part.packaging.items()
    }
    pixels, marks = joined([part.pixels for part in parts]), joined([part.marks for part in parts])
    return Example(pixels, joined(renumbered), marks, packaging=packaging)


def paste(
    rng: Generator, scene: Example, source: Example, where: Array, size: float, number: int, at: Array | None = None
) -> Example:
    """Lay the masked part of `source` on the scene, `size` pixels across, as parcel `number` or, for 0, as clutter.

    Its centre is at the pixel `at`, or else anywhere.
    """
    if not where.any():  # a render's parcel may be wholly out of view
        return scene
    centre, extent = bounds(where)
    full = scene.parcels.shape[::-1]
    scale = size / extent.max()
    turn = rng.uniform(0, 360) if rng.random() < 0.25 else rng.normal(0, 6)
    motion = cv2.getRotationMatrix2D(centre.tolist(), turn, scale) * np.exp(rng.normal(0, 0.18, (2, 1)))
    motion[:, 2] = (rng.uniform(0.03, 0.97, 2) * full if at is None else at) - motion[:, :2] @ centre

    def moved(layer: Array, flags: int = cv2.INTER_LINEAR) -> Array:
        return cv2.warpAffine(layer, motion, full, flags=flags)

    softness = max(0.3, 0.35 / scale)
    cover = moved(cv2.GaussianBlur(where.astype("f4"), (0, 0), softness))
    # Light the piece somewhat as the scene is lit, and give it a shadow.
    tint = ((np.array(cv2.mean(scene.pixels)[:3]) + 40) / 160) ** rng.uniform(0.2, 0.9)
    piece = moved(cv2.GaussianBlur(source.pixels, (0, 0), softness)) * tint.astype("f4")
    shadow = cv2.GaussianBlur(np.roll(cover, round(size * 0.06), 0), (0, 0), 0.5 + size * 0.05) * rng.uniform(0, 0.8)
    ground = scene.pixels * (1 - shadow[..., None])
    pixels = np.clip(ground + cover[..., None] * (piece - ground), 0, 255).astype(np.uint8)
    marks = moved(source.marks, cv2.INTER_NEAREST) * (number > 0)
    inside = cover > 0.5
    packaging = source.packaging.get(int(source.parcels[where].max()))
    return replace(
        scene,
        pixels=pixels,
        parcels=np.where(inside, np.uint8(number), scene.parcels),
        marks=np.where(inside, marks, scene.marks),
        packaging={**scene.packaging, number: packaging} if packaging else scene.packaging,
    )


def graft(rng: Generator, carton: Example, source: Example) -> Example:
    """Print a part of a rendered carton onto a real one, in the real one's colours.

    The part is the render's damage if it has any. Sound parts are printed too, so that a graft gives nothing away.
    """
    surface, present = source.parcels > 0, numbers(carton)
    if not len(present) or not surface.any():
        return carton
    inner = cv2.erode(surface.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    damaged = cv2.dilate(source.marks, np.ones((13, 13), np.uint8)) > 0
    part = inner & (damaged if damaged.any() else blob(rng, surface.shape))
    if not part.any():
        return carton
    target = carton.parcels == max(present, key=lambda number: np.count_nonzero(carton.parcels == number))
    (centre, extent), (target_centre, target_extent) = bounds(part), bounds(target)
    scale = min(target_extent.min() * rng.uniform(0.3, 0.8) / extent.max(), 1.3)
    motion = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 20), scale)
    motion[:, 2] = target_centre + rng.normal(0, 0.12, 2) * target_extent - motion[:, :2] @ centre

    # Dividing by the colour around the part leaves only its own shading, which then multiplies the real board.
    around = inner & (cv2.dilate(part.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & (source.marks == 0)
    board = np.median(source.pixels[around if around.any() else inner], axis=0) + 4
    shading = cv2.warpAffine((source.pixels / board).astype("f4"), motion, (SIDE, SIDE)).clip(0, 1.6)
    share = cv2.GaussianBlur(cv2.warpAffine(part.astype("f4"), motion, (SIDE, SIDE)), (0, 0), 1.5) * target
    pixels = np.clip(carton.pixels * (1 + share[..., None] * (shading - 1)), 0, 255).astype(np.uint8)
    marks = cv2.warpAffine(source.marks, motion, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    return replace(carton, pixels=pixels, marks=np.where(share > 0.5, marks, carton.marks))


def blob(rng: Generator, shape: tuple[int, ...]) -> Array:
    """A rounded patch in the middle of a picture."""
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    return np.asarray(np.hypot(x, y) * (1 + 0.25 * np.tanh(clouds(rng, shape, 3))) < 0.7)


def cover(rng: Generator, example: Example, other: Array) -> Example:
    """Put something in front: an arm, a sheet or a patch of another picture."""
    where, style = np.zeros((SIDE, SIDE), np.uint8), rng.random()
    start, end = rng.integers(SIDE, size=(2, 2))
    if style < 0.45:
        start[rng.integers(2)] = rng.choice([0, SIDE])
        cv2.line(where, start.tolist(), end.tolist(), (1,), int(log_uniform(rng, 10, 70)))
        for _ in range(rng.choice([0, 4])):
            cv2.line(
                where, end.tolist(), (end + 0.2 * (end - start) + rng.normal(0, 12, 2)).astype(int).tolist(), (1,), 8
            )
    elif style < 0.8:
        corners = cv2.boxPoints((start.tolist(), rng.uniform(50, 260, 2).tolist(), rng.choice([0, rng.uniform(0, 90)])))
        cv2.fillConvexPoly(where, corners.astype(np.int32), (1,))
    else:
        where = (clouds(rng, where.shape, 1) > rng.uniform(-0.3, 0.8)).astype(np.uint8)
    skin = np.array([225, 170, 145]) * rng.uniform(0.4, 1.05)
    colour = skin if style < 0.3 else np.full(3, rng.uniform(0, 255))
    rounded = 0.55 + 0.45 * cv2.GaussianBlur(where.astype("f4"), (0, 0), 5)[..., None] if style < 0.45 else 1
    front = (other if style > 0.3 and rng.random() < 0.65 else colour) * rounded
    pixels = np.where(where[..., None], front, example.pixels).astype(np.uint8)
    return replace(example, pixels=pixels, parcels=example.parcels * (1 - where), marks=example.marks * (1 - where))
