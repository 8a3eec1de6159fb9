"""What a journey does to a sound mailer: its empty corners and edges fold over and crumple."""

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import blend, ink
from .noise import Array, Waves, clouds, ramp, unit, wrinkles
from .sheet import RELIEF, Body, Sheet


def handle(rng: Generator, body: Body) -> None:
    """Crumple a few places on the mailer's rim. Nothing is marked: a ragged outline alone is no damage."""
    rim = body.sheets[0].rest
    corners = [rim[0, 0], rim[0, -1], rim[-1, 0], rim[-1, -1]]
    places = [corner.copy() for corner in corners if rng.random() < 0.7]
    places += [rim[rng.integers(len(rim)), rng.choice([0, -1])].copy() for _ in range(rng.integers(3))]
    for place in places:
        _fold(rng, body, place, reach=rng.uniform(0.08, 0.24))
    for sheet in body.sheets:
        sheet.rest = sheet.points.copy()


def _fold(rng: Generator, body: Body, place: Array, reach: float) -> None:
    """Both layers move by the same function of position, so they stay joined."""
    outward = unit(place * [1, 0, 1] + rng.normal(0, 0.12, 3) * [1, 0, 1])
    hinge, axis = place - outward * reach * rng.uniform(0.4, 0.9), np.cross(outward, [0, 1, 0])
    rotation = cv2.Rodrigues(axis * rng.uniform(0.5, 2.7) * rng.choice([-1, 1]))[0]
    crumples = [Waves(rng, rng.uniform(4, 9)) for _ in range(3)]
    depth = rng.uniform(0.005, 0.02)
    for sheet in body.sheets:
        near = ramp(np.linalg.norm(sheet.rest - place, axis=-1), 1.6 * reach, 0.6 * reach)
        beyond = ramp((sheet.rest - hinge) @ outward, 0, 0.02) * near
        offset = sheet.points - hinge
        sheet.points += (beyond[..., None] * (offset @ rotation.T - offset)).astype("f4")
        sheet.points += (np.stack([waves(sheet.rest) for waves in crumples], -1) * depth * near[..., None]).astype("f4")
        _crinkle(rng, sheet, sheet.spread(near), body.lining)


def _crinkle(rng: Generator, sheet: Sheet, near: Array, lining: Array) -> None:
    """Deep folds are dark, and break up any print there. A turned-over flap shows the film's lining."""
    shape = sheet.paint.shape
    folds = wrinkles(rng, shape, *rng.uniform(10, 30, 2))
    sheet.paint[..., RELIEF] += near * folds * rng.uniform(2, 7)
    if rng.random() < 0.5:
        shards = near * (1 + 0.3 * clouds(rng, shape, 14) + 0.2 * folds)
        level = rng.uniform(0.85, 1.3)
        blend(sheet.paint, ramp(shards, level, level + 0.05), lining if rng.random() < 0.55 else ink(rng))
