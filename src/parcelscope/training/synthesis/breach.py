"""Damage that opens a wall: holes, cuts, tears and peeled liner."""

import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import mark_code

from .artwork import blend
from .crush import spot
from .noise import Array, Waves, clouds, log_uniform, ramp, unit, wrinkles
from .sheet import COLOUR, GLOSS, RELIEF, Body, Sheet


class Blot:
    """A ragged ellipsoid on a body. Called on points, it is -1 at its centre, 0 on its outline and positive outside."""

    def __init__(self, rng: Generator, anchor: Array, along: Array, length: float, width: float) -> None:
        self.anchor, self.along, self.length, self.width = anchor, unit(along), length, width
        self.bends = [Waves(rng, 0.45 / length, count=3) for _ in range(3)]
        self.teeth, self.ragged = Waves(rng, 0.55 / max(width, 0.035)), rng.uniform(0.08, 0.35)
        self.fray, self.corners = Waves(rng, 14), rng.uniform(1, 2)

    def offsets(self, points: Array) -> tuple[Array, Array]:
        """The distance along the blot's crooked axis, and the vector from that axis."""
        offset = points - self.anchor
        bend = np.stack([wave(points) - wave(self.anchor.astype("f4")) for wave in self.bends], -1)
        offset = offset + 0.09 * self.length * bend
        along = offset @ self.along
        return along, offset - along[..., None] * self.along

    def __call__(self, points: Array) -> Array:
        along, aside = self.offsets(points)
        shares = [np.abs(along) / self.length, np.linalg.norm(aside, axis=-1) / self.width]
        radius = np.linalg.norm(shares, self.corners, axis=0)
        return np.asarray(radius - 1 + self.ragged * (self.teeth(points) + 0.25 * self.fray(points)))


def site_on(rng: Generator, body: Body, toward: Array, faces: int) -> tuple[Array, Array]:
    """The point of the body nearest a spot in view, and a direction along the surface there."""
    anchor, signs = spot(rng, body, toward, faces)
    points = np.concatenate([sheet.rest.reshape(-1, 3) for sheet in body.sheets])
    along = rng.normal(size=3) ** 3 * (signs == 0) if faces < 3 else rng.normal(size=3)
    return points[np.linalg.norm(points - anchor, axis=1).argmin()], along


def hole(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """A puncture with its rim pushed in, or a piece torn away."""
    radius = log_uniform(rng, 0.035, 0.2) * body.size.min() ** 0.25
    site = site_on(rng, body, toward, int(rng.choice([1, 1, 1, 2, 3])))
    blot = Blot(rng, *site, radius * rng.uniform(1, 1.8), radius)
    _cut(rng, body, blot, "hole", curl=rng.uniform(-1.2, 0.5) * radius, reach=rng.uniform(0.5, 1.2))
    for _ in range(rng.integers(3) * (radius > 0.05)):  # cracks that run out from it
        crack = Blot(rng, site[0], rng.normal(size=3) * (np.abs(body.outward(site[0])) < 0.5), 2.2 * radius, 0.014)
        _cut(rng, body, crack, "hole", curl=rng.normal(0, 0.03), reach=3)


def tear(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """A split through the wall, often along an edge; when minor, only the liner is peeled off."""
    site = site_on(rng, body, toward, int(rng.choice([1, 2])))
    if severe:
        width = log_uniform(rng, 0.012, 0.07)
        blot = Blot(rng, *site, rng.uniform(0.15, 0.55), width)
        _cut(rng, body, blot, "tear", curl=rng.normal(0.03, 0.05), reach=rng.uniform(0.05, 0.13) / width)
        return
    blot = Blot(rng, *site, rng.uniform(0.08, 0.3), rng.uniform(0.035, 0.1))
    for sheet in body.sheets:
        distance = blot(sheet.rest)
        _peel(rng, body, sheet, distance, 0.0)
        sheet.mark((distance < 0.2) & (sheet.marks == 0), "tear", severe=False)


def puncture(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """Small, neat holes with nothing bent around them."""
    for _ in range(rng.integers(1, 4)):
        radius = rng.uniform(0.02, 0.06)
        blot = Blot(rng, *site_on(rng, body, toward, 1), radius * rng.uniform(1, 1.3), radius)
        blot.ragged, blot.corners = rng.uniform(0.03, 0.2), 2
        _cut(rng, body, blot, "hole", curl=-rng.uniform(0, 0.4) * radius, reach=1, fringe=0.008)


def slash(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """Thin cuts, narrower than the grid: a dark line between frayed lips, one of them sunk."""
    anchor, _ = site_on(rng, body, toward, 1)
    normal, darkness = body.outward(anchor), rng.uniform(0.55, 1)
    for _ in range(rng.choice([1, 1, 2, 3, 5])):
        along = unit(np.cross(normal, rng.normal(size=3)))
        aside, length, width = np.cross(normal, along), rng.uniform(0.1, 0.55), log_uniform(rng, 0.003, 0.012)
        middle, crooked = anchor + along * length * rng.uniform(-0.5, 0.5), Waves(rng, rng.uniform(2, 9))
        wander, step = rng.uniform(0.002, 0.012), rng.uniform(-25, 25)
        for sheet in body.sheets:
            offset = sheet.rest - middle
            extent = ramp(np.abs(offset @ along), length, 0.4 * length) * (np.abs(offset @ normal) < 0.04)
            side = offset @ aside + wander * crooked(sheet.rest)
            if not (near := (extent > 0) & (np.abs(side) < 0.045)).any():
                continue
            shape, open_by = sheet.paint.shape, sheet.spread(extent)
            across = (sheet.spread(side) + 0.002 * clouds(rng, shape, 60)) / width
            lips = ramp(np.abs(across - 1), 2.5, 0.5) * open_by * ramp(clouds(rng, shape, 30), -1, 1)
            blend(sheet.paint, lips, np.minimum(body.lining * 1.3, 1))
            gaping = 1.2 * open_by * (1 + 0.5 * clouds(rng, shape, 25))  # a dragged blade skips
            blend(sheet.paint, ramp(np.abs(across) - gaping, 0, -0.5) * darkness, body.lining * 0.15)
            sheet.paint[..., RELIEF] += step * open_by * ramp(across, -1, 1) * ramp(across * width, 0.08, 0)
            sheet.mark(near, "tear", severe=True)


def burst(rng: Generator, body: Body, toward: Array, *, severe: bool) -> None:
    """Torn wide open along an edge."""
    blot = Blot(rng, *site_on(rng, body, toward, 2), rng.uniform(0.35, 0.65), rng.uniform(0.1, 0.26))
    _cut(rng, body, blot, "open", curl=rng.uniform(-0.05, 0.2), reach=rng.uniform(0.6, 1.2))


def _cut(rng: Generator, body: Body, blot: Blot, kind: str, *, curl: float, reach: float, fringe: float = 0.03) -> None:
    petals, lip = Waves(rng, 0.35 / max(blot.width, 0.08)), unit(rng.normal(size=3))
    peeled = fringe * rng.uniform(0.1, 1) / blot.width
    for sheet in body.sheets:
        distance = blot(sheet.rest)
        if distance.min() > reach or sheet.underside:
            continue
        rim = ramp(distance, reach, 0)
        # One lip lifts more than the other, as a torn flap does.
        lift = curl * rim**1.5 * (0.7 + 0.4 * petals(sheet.rest) + 0.7 * unit(blot.offsets(sheet.rest)[1]) @ lip)
        sheet.points += (body.outward(sheet.rest) * lift[..., None]).astype("f4")
        sheet.cut = np.minimum(sheet.cut, distance).astype("f4")
        _peel(rng, body, sheet, distance, peeled)
        shape = sheet.paint.shape
        sheet.paint[..., RELIEF] += sheet.spread(rim) * wrinkles(rng, shape, *rng.uniform(4, 18, 2)) * rng.uniform(0, 4)
        # A slit narrower than the grid removes no triangle, so its shadow is painted as well.
        blend(sheet.paint, ramp(sheet.spread(distance), 0.05, -0.25), body.lining * 0.15)
        sheet.mark(distance < max(0.5 * reach, 0.03 / blot.width), kind, severe=True)
    if not body.inside:
        body.inside, body.gloom = mark_code(kind, severe=True), rng.uniform(0.25, 0.9)


def _peel(rng: Generator, body: Body, sheet: Sheet, distance: Array, outline: float) -> None:
    """Bare fibres, or the flutes beneath them, wherever the distance is under the outline."""
    shape = sheet.paint.shape
    frayed = sheet.spread(distance) - outline * (1 + 0.8 * clouds(rng, shape, 9)) + 0.06 * clouds(rng, shape, 50)
    bare = ramp(frayed, 0.04, -0.04)
    blend(sheet.paint, bare, np.minimum(body.lining * rng.uniform(1.05, 1.25) + rng.uniform(0, 0.12), 1))
    flutes = np.sin(np.arange(shape[1], dtype="f4") * rng.uniform(0.7, 1.4)) * ramp(frayed, -0.1, -0.3)
    flutes *= rng.random() < 0.6
    sheet.paint[..., COLOUR] *= 1 - 0.2 * (flutes + np.abs(flutes))[..., None]
    sheet.paint[..., GLOSS] *= 1 - bare
    sheet.paint[..., RELIEF] += bare * (0.6 * clouds(rng, shape, 60) - 2) - flutes
