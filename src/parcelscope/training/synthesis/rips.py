"""Damage to a mailer. Wrinkles are sound; only what breaks through the film counts, and that is always severe."""

import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import mark_code

from .artwork import blend
from .assets import Assets
from .breach import Blot
from .goods import wrapping
from .noise import Array, Waves, clouds, log_uniform, ramp, unit, wrinkles
from .sheet import COLOUR, RELIEF, Body, Sheet


def rip(rng: Generator, assets: Assets, body: Body, toward: Array) -> None:
    """A hole, a tear or a burst seam on the side that faces the camera, with the contents showing through it."""
    layers, kind = body.sheets[:2], str(rng.choice(["hole", "tear", "open"], p=[0.3, 0.45, 0.25]))
    blot = _blot(rng, layers, toward, kind)
    middle = (layers[0].rest + layers[1].rest[::-1]) / 2
    curl, ruffles, level = rng.uniform(0.015, 0.06), Waves(rng, rng.uniform(4, 10)), rng.uniform(0.3, 1)
    goods = wrapping(rng, assets)
    goods[..., COLOUR] *= rng.choice([1, 1, rng.uniform(0.1, 0.6)])
    reach = rng.uniform(0.04, 0.09) / blot.width
    for sheet, core in zip(layers, (middle, middle[::-1]), strict=True):
        distance = blot(sheet.rest)
        if distance.min() > reach:
            continue
        rim, shape = ramp(distance, reach, 0), sheet.paint.shape
        sheet.points += sheet.normals() * (rim**2 * (curl + 0.3 * curl * ruffles(sheet.rest)))[..., None]
        sheet.cut = np.minimum(sheet.cut, distance).astype("f4")
        sheet.paint[..., RELIEF] += (
            sheet.spread(rim) * wrinkles(rng, shape, *rng.uniform(10, 30, 2)) * rng.uniform(1, 6)
        )
        # Where the lip has rolled over, it shows the lining, or paper's pale fibres.
        rolled = sheet.spread(distance * blot.width) - rng.uniform(0, 0.018) * clouds(rng, shape, 12)
        blend(sheet.paint, ramp(rolled, 0.002, -0.002), np.minimum(body.lining * rng.uniform(0.8, 1.4), 1))
        sheet.mark(distance * blot.width < 0.025, kind, severe=True)

        bulge = 0.55 + (level - 0.55) * ramp(distance, 0, -0.6)
        contents = Sheet(core + (sheet.rest - core) * bulge[..., None].astype("f4"), goods)
        contents.cut = (reach - distance).astype("f4")
        contents.mark(distance < reach, kind, severe=True)
        body.sheets.append(contents)
    body.inside = mark_code(kind, severe=True)


def _blot(rng: Generator, layers: list[Sheet], toward: Array, kind: str) -> Blot:
    points = np.concatenate([sheet.rest[2:-2, 2:-2].reshape(-1, 3) for sheet in layers])
    normals = np.concatenate([sheet.normals()[2:-2, 2:-2].reshape(-1, 3) for sheet in layers])
    chances = np.maximum(normals @ toward, 0) ** 3 + 1e-9
    outwards = np.abs(points / np.abs(points).max(0))[:, ::2]
    if kind == "open":
        chances *= outwards.max(1) ** 10
    chosen = rng.choice(len(points), p=chances / chances.sum(dtype=float))
    along = unit(np.cross(normals[chosen], rng.normal(size=3)))
    if kind == "hole":
        radius = log_uniform(rng, 0.04, 0.14)
        return Blot(rng, points[chosen], along, radius * rng.uniform(1, 1.7), radius)
    if kind == "tear":
        return Blot(rng, points[chosen], along, rng.uniform(0.15, 0.42), log_uniform(rng, 0.025, 0.11))
    seam = np.eye(3)[2 - 2 * outwards[chosen].argmax()]
    return Blot(rng, points[chosen], seam, rng.uniform(0.25, 0.5), rng.uniform(0.07, 0.18))
