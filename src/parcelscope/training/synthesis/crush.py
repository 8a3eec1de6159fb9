"""Crushed board. Paper folds rather than stretches, so every dent is flat facets between creases."""

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import blend
from .noise import Array, Folds, Waves, clouds, log_uniform, ramp, unit, wrinkles, zigzag
from .sheet import COLOUR, RELIEF, Body, Sheet


def spot(rng: Generator, body: Body, toward: Array, faces: int) -> tuple[Array, Array]:
    """A point in view on a face (1), an edge (2) or a corner (3), and the signs of the faces that meet there."""
    seen = np.abs(toward) * body.size.prod() / body.size + 1e-3
    axes = rng.choice(3, faces, replace=False, p=seen / seen.sum())
    signs = np.zeros(3)
    signs[axes] = np.sign(toward[axes]) * np.where(rng.random(faces) < 0.25, -1, 1)
    signs[axes[0]] = np.sign(toward[axes[0]])
    share = np.where(signs, signs, rng.uniform(-0.6, 0.6, 3))
    return (share + np.array([0, 1, 0])) * body.size / 2, signs


def dent(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """A corner, an edge or a face pushed in: whatever lies beyond a rough plane is folded back through it."""
    faces = int(rng.choice([1, 2, 3], p=[0.12, 0.38, 0.5]))
    anchor, signs = spot(rng, body, toward, faces)
    push = unit(signs * rng.uniform(0.35, 1, 3))
    depth = (rng.uniform(0.11, 0.3) if severe else rng.uniform(0.035, 0.07)) * body.size.min() ** 0.4
    depth *= 0.55 if faces == 1 else 1
    taper = np.where(signs, 0, rng.uniform(0.25, 0.7, 3)) * (0.6 if faces == 1 else 1)
    rough, back, margin = Waves(rng, 0.28 / depth), rng.uniform(0.6, 1.45), depth * rng.uniform(0.2, 0.6)
    folds = Folds(rng, anchor, 3 * depth, int(rng.integers(20, 110)), rng.uniform(0.45, 1.4, 3))
    crumple, pleats, pitch = rng.uniform(0.05, 0.2), rng.uniform(0, 0.1), rng.uniform(0.45, 1)
    for sheet in body.sheets:
        offset = sheet.rest - anchor
        beyond = offset @ push + depth - np.abs(offset) @ taper + 0.17 * depth * rough(sheet.rest)
        zone = ramp(beyond, -margin, 0.2 * depth)
        if zone.any():
            buckle = depth * zone * (crumple * folds(sheet.rest) + pleats * zigzag(beyond / depth / pitch))
            shift = -push * back * np.maximum(beyond, 0)[..., None] - body.outward(sheet.rest) * buckle[..., None]
            _deform(rng, body, sheet, shift, zone, severe=severe)


def collapse(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """Walls that gave way under a load: they shorten and zigzag along a wandering line."""
    axis = int(rng.choice([1, 1, 1, 0, 2]))
    length, across = body.size[axis], np.arange(3) != axis
    level = length * (rng.uniform(0.25, 0.85) - 0.5 * (axis != 1))
    lean = unit((toward + rng.normal(0, 0.6, 3)) * across) * rng.uniform(0.4, 2)
    band = length * (rng.uniform(0.12, 0.35) if severe else rng.uniform(0.05, 0.1))
    loss, swing = band * rng.uniform(0.5, 1.4), rng.choice([-1, 1]) * rng.uniform(0.2, 0.45) * min(band, 0.2)
    wander, ragged, pleats = Waves(rng, 1.1), Waves(rng, 4.5), rng.uniform(0.5, 1.3)
    folds = Folds(rng, body.size * [0, 0.5, 0], 0.6, int(rng.integers(50, 140)), np.where(across, 0.7, 1.5))
    shear = rng.normal(0, 0.4, 3) * across - np.eye(3)[axis]
    for sheet in body.sheets:
        load = ramp((sheet.rest - body.size * [0, 0.5, 0]) @ lean, -0.5, 0.3)
        height = (sheet.rest[..., axis] - level) / band + 0.4 * wander(sheet.rest) + 0.1 * ragged(sheet.rest)
        zone = ramp(np.abs(height), 1.4, 0.5) * load
        buckle = zone * (swing * zigzag(height * pleats / 2) - 0.12 * band * folds(sheet.rest))
        shift = (loss * load * ramp(height, -1, 1))[..., None] * shear + body.outward(sheet.rest) * buckle[..., None]
        _deform(rng, body, sheet, shift, zone, severe=severe)


def batter(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """Board gone soft and crumpled over much of the parcel."""
    anchor, _ = spot(rng, body, toward, 2)
    reach, strength = (rng.uniform(0.4, 1.1), log_uniform(rng, 0.018, 0.045)) if severe else (0.28, 0.01)
    folds = Folds(rng, anchor, min(reach, 0.8), int(rng.integers(50, 160)), rng.uniform(0.35, 1.4, 3))
    warps = [Waves(rng, rng.uniform(0.7, 1.8)) for _ in range(3)]
    for sheet in body.sheets:
        zone = ramp(np.linalg.norm(sheet.rest - anchor, axis=-1), reach, reach / 2)
        warp = np.stack([wave(sheet.rest) for wave in warps], -1) * 0.7
        shift = (warp - body.outward(sheet.rest) * folds(sheet.rest)[..., None]) * strength * zone[..., None]
        _deform(rng, body, sheet, shift, zone, severe=severe)


def wreck(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """So far out of shape that it is hardly a box any more."""
    warps = [Waves(rng, rng.uniform(0.5, 1.2)) for _ in range(3)]
    folds = Folds(rng, body.size * [0, 0.5, 0], 0.6, int(rng.integers(15, 60)), rng.uniform(0.5, 1.4, 3))
    strength = rng.uniform(0.04, 0.09) * body.size.min() ** 0.4
    for sheet in body.sheets:
        shift = np.stack([wave(sheet.rest) for wave in warps], -1)
        shift -= body.outward(sheet.rest) * folds(sheet.rest)[..., None]
        zone = ramp(np.linalg.norm(shift, axis=-1), 0.6, 1.8)
        _deform(rng, body, sheet, shift * strength, zone, severe=severe)


def _deform(rng: Generator, body: Body, sheet: Sheet, shift: Array, zone: Array, *, severe: bool) -> None:
    """Move a sheet, crack its liner on the ridges, darken the hollows, and wrinkle it along its flutes."""
    shift = shift.astype("f4")
    sheet.points += shift
    sheet.mark((zone > 0.55) & (sheet.marks == 0), "crush", severe=severe)
    shape, hurt = sheet.paint.shape, sheet.spread(zone)
    curvature = cv2.Laplacian(shift, -1, borderType=cv2.BORDER_REPLICATE) * max(zone.shape)
    hollow = sheet.spread((curvature * body.outward(sheet.rest)).sum(-1)) + 0.08 * clouds(rng, shape, 40)
    blend(sheet.paint, ramp(hollow, -0.3, -0.9) * hurt * rng.uniform(0, 0.6), np.minimum(body.lining * 1.25, 1))
    sheet.paint[..., COLOUR] *= 1 - (ramp(hollow, 0.15, 1) * hurt * rng.uniform(0.1, 0.5))[..., None]
    bumps = rng.permutation([rng.uniform(2, 7), rng.uniform(6, 24)])
    patches = ramp(clouds(rng, shape, 4), -1, 0.8)
    sheet.paint[..., RELIEF] += hurt * patches * wrinkles(rng, shape, *bumps) * log_uniform(rng, 0.7, 5)
