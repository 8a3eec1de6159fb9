"""Parcels, sound or damaged, and the ways they stand together."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import SEVERE

from .assets import Assets
from .breach import burst, fill, hole, puncture, slash, tear
from .carton import carton
from .crush import batter, collapse, dent
from .mailer import mailer
from .noise import Array, log_uniform
from .sheet import Body, turned
from .water import soak
from .wear import wear

# Each harm's share of severe and of minor damage. Those that break through a wall come last, as marks cover marks.
HARMS: dict[Callable[..., None], tuple[float, float]] = {
    dent: (0.3, 0.4),
    collapse: (0.11, 0.1),
    batter: (0.07, 0.12),
    soak: (0.11, 0.15),
    slash: (0.08, 0.0),
    tear: (0.12, 0.23),
    puncture: (0.06, 0.0),
    hole: (0.1, 0.0),
    burst: (0.05, 0.0),
}


def arrange(rng: Generator, assets: Assets, toward: Array, *, worn: bool) -> list[Body]:
    """`toward` points at the camera."""
    if worn and rng.random() < 0.8:
        return _alone(rng, assets, toward, worn=True)
    style = (_alone, _stacked, _huddled, _scattered)[rng.choice(4, p=[0.56, 0.13, 0.14, 0.17])]
    return style(rng, assets, toward)


def _parcel(
    rng: Generator, assets: Assets, toward: Array, detail: float, harmed: float, size: Array | None = None
) -> Body:
    """A parcel, damaged at the given rate on the sides that face the camera."""
    soft = size is None and rng.random() < (0.14 if detail == 1 else 0.3) and toward[1] > 0.3
    opened = size is None and not soft and rng.random() < 0.22 * harmed
    body = mailer(rng, assets, detail) if soft else carton(rng, assets, detail, size=size, opened=opened)
    if rng.random() < harmed * (0.6 if soft or opened else 1):
        severe = rng.random() < 0.85
        harms = [harm for harm in HARMS if not soft or harm in (tear, hole, slash)]
        shares = np.array([HARMS[harm][not severe] for harm in harms])
        count = rng.choice([1, 2, 3, 4], p=[0.36, 0.32, 0.2, 0.12]) if severe and not soft else 1
        for index in np.sort(rng.choice(len(harms), count, p=shares / shares.sum())):
            harms[index](rng, body, np.array([0, 1, 0]) if soft else toward, severe=severe)
    if body.inside and not soft and rng.random() < 0.3:
        fill(rng, body)
    return body


def _alone(rng: Generator, assets: Assets, toward: Array, *, worn: bool = False) -> list[Body]:
    turn = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.2:  # square to the camera
        turn = np.arctan2(toward[0], toward[2]) + rng.integers(4) * np.pi / 2 + rng.normal(0, 0.06)
    body = _parcel(rng, assets, turned(toward, -turn), 1, 0.75 if worn else 0.6)
    if worn:
        severe = any(sheet.marks.max() > SEVERE for sheet in body.sheets)
        wear(rng, body, rng.uniform(0.45, 1.2) if severe else rng.uniform(0.1, 0.55))
    body.place(turn, [0, 0, 0], tilt=rng.uniform(-0.6, 0.6) * (rng.random() < 0.08))
    return [body]


def _stacked(rng: Generator, assets: Assets, toward: Array) -> list[Body]:
    """Columns of touching cartons; in a tidy stack they are all alike."""
    tidy, columns, rows = rng.random() < 0.3, int(rng.choice([1, 1, 2, 2, 3])), int(rng.integers(1, 3))
    seed, facing = rng.integers(2**31), np.arctan2(toward[0], toward[2]) + rng.normal(0, 0.6)
    common, parcels, left = rng.uniform([0.6, 0.4, 0.5], [1, 0.8, 0.9]), [], 0.0
    for _ in range(columns):
        base = common if tidy else rng.uniform([0.5, 0.3, 0.5], [1, 0.9, 0.9])
        size, height = base, 0.0
        for _ in range(rng.integers(2, 4) if columns == 1 else rows + rng.integers(2) * (not tidy)):
            turn = facing + rng.normal(0, 0.02 if tidy else 0.06 + 0.3 * (height > 0))
            alike = tidy and rng.random() < 0.85
            maker, harmed = (np.random.default_rng(seed), 0.0) if alike else (rng, 0.25)
            body = _parcel(maker, assets, turned(toward, -turn), 0.6, harmed, size)
            body.place(
                turn, turned(np.array([left + base[0] / 2, height, rng.normal(0, 0.02 if tidy else 0.08)]), facing)
            )
            parcels.append(body)
            height += size[1]
            size = size if tidy else size * rng.uniform([0.5, 0.5, 0.55], [1.05, 1.2, 1])
        left += base[0] + rng.uniform(0.005, 0.03 if tidy else 0.12)
    return parcels


def _scattered(rng: Generator, assets: Assets, toward: Array) -> list[Body]:
    """Parcels of many sizes that lie about, or follow each other along a belt."""
    spread = rng.uniform(0.5, 1.3) * np.array([1.4, 0, rng.choice([0.25, 1.2])])
    parcels, taken = [], [(np.full(3, np.inf), 0.0)]
    for _ in range(rng.integers(4, 14)):
        position, scale, turn = rng.uniform(-1, 1, 3) * spread, log_uniform(rng, 0.4, 1.1), rng.uniform(0, 2 * np.pi)
        if all(np.linalg.norm(position - other) > 0.5 * (scale + width) for other, width in taken):
            body = _parcel(rng, assets, turned(toward, -turn), 0.5, 0.25)
            body.place(turn, position, scale, rng.uniform(-1.3, 1.3) * (rng.random() < 0.12))
            parcels.append(body)
            taken.append((position, scale))
    return parcels


def _huddled(rng: Generator, assets: Assets, toward: Array) -> list[Body]:
    """A carton with smaller parcels on it and against it."""
    size, facing = rng.uniform([1, 0.35, 0.55], [1, 0.9, 1]), rng.uniform(0, 2 * np.pi)
    parcels = [_parcel(rng, assets, turned(toward, -facing), 0.8, 0.25, size)]
    parcels[0].place(facing, [0, 0, 0])
    for side in rng.choice(5, rng.choice([1, 1, 2, 3]), replace=False, p=[0.15, 0.15, 0.15, 0.15, 0.4]):
        on_top, scale = side == 4, rng.uniform(0.35, 0.95)
        turn = facing + (rng.normal(0, 0.4) if on_top else side * np.pi / 2 + rng.normal(0, 0.1))
        slim = None if on_top or rng.random() < 0.5 else rng.uniform([1, 0.5, 0.12], [1, 1, 0.4])
        body = _parcel(rng, assets, turned(toward, -turn), 0.55, 0.2, slim)
        if on_top:
            position = np.array([rng.normal(0, 0.1), size[1], rng.normal(0, 0.1)])
        else:
            gap = (size[0 if side % 2 else 2] + body.size[2] * scale) / 2 + rng.uniform(0.02, 0.1)
            position = turned(np.array([rng.normal(0, 0.2), 0, gap]), turn)
        body.place(turn, position, scale)
        parcels.append(body)
    return parcels
