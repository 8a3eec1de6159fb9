"""Parcels, sound or damaged, and the ways they stand together."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.random import Generator

from parcelscope.training.labels import SEVERE

from .assets import Assets
from .breach import burst, hole, puncture, slash, tear
from .carton import Closure, carton
from .crush import batter, collapse, dent, wreck
from .goods import fill
from .handling import handle
from .mailer import mailer
from .noise import Array, log_uniform
from .rips import rip
from .sheet import Body, turned
from .tube import tube
from .water import soak
from .wear import wear

Subject = Literal["sound", "damaged", "unsealed", "mailer", "handled mailer", "group"]
SUBJECTS: tuple[Subject, ...] = (
    *("damaged", "sound", "mailer", "group", "unsealed"),
    *("damaged", "sound", "mailer", "group", "damaged"),
    *("unsealed", "sound", "mailer", "damaged"),
)
"""What the pictures of a series show, in turn. A sound, damaged or unsealed subject is nearly always one carton."""

# Each harm's share of severe and of minor damage. Those that break through a wall come last, as marks cover marks.
HARMS: dict[Callable[..., None], tuple[float, float]] = {
    wreck: (0.05, 0.0),
    dent: (0.25, 0.4),
    collapse: (0.1, 0.1),
    batter: (0.06, 0.12),
    soak: (0.1, 0.15),
    slash: (0.09, 0.0),
    tear: (0.12, 0.23),
    puncture: (0.06, 0.0),
    hole: (0.12, 0.0),
    burst: (0.05, 0.0),
}
UPRIGHT = np.eye(3)


def arrange(rng: Generator, assets: Assets, toward: Array, subject: Subject) -> list[Body]:
    """`toward` points at the camera."""
    if subject == "group":
        return (_stacked, _huddled, _scattered)[rng.integers(3)](rng, assets, toward)
    turn = rng.uniform(0, 2 * np.pi)
    facing = np.arctan2(toward[0], toward[2])
    if rng.random() < 0.2:  # square to the camera
        turn = facing + rng.integers(4) * np.pi / 2 + rng.normal(0, 0.06)
    if subject in ("mailer", "handled mailer"):
        body = mailer(rng, assets, 1)
        if subject == "handled mailer":
            handle(rng, body)
        pose = _mailer_pose(rng, body)
        for _ in range(rng.choice(3, p=[0.55, 0.32, 0.13])):
            rip(rng, assets, body, pose @ turned(toward, -turn))
    elif subject != "unsealed" and rng.random() < 0.03:
        body, pose = tube(rng, assets, 1), turned(UPRIGHT, np.pi / 2 * (rng.random() < 0.8), axis=0)
        turn = facing + rng.uniform(0.6, 2.5)  # from its end, it could be anything
        if subject == "damaged":
            (dent, hole)[rng.integers(2)](rng, body, pose @ turned(toward, -turn), severe=True)
    else:
        pose = turned(UPRIGHT, rng.uniform(-0.6, 0.6) * (rng.random() < 0.06), axis=0)
        if rng.random() < 0.1 and toward[1] < 0.8:  # on its side, with the seam to the camera
            pose, turn = turned(UPRIGHT, np.pi / 2, axis=0), facing + rng.normal(0, 0.4)
        closure: Closure = "sealed"
        if subject == "unsealed" or (subject == "damaged" and rng.random() < 0.12):
            closure = "unsealed" if rng.random() < 0.72 else "open"
        body = _carton(rng, assets, pose @ turned(toward, -turn), 1, closure, damaged=subject == "damaged")
        if rng.random() < 0.55:
            severe = any(sheet.marks.max() > SEVERE for sheet in body.sheets)
            wear(rng, body, rng.uniform(0.3, 1.2) if severe else rng.uniform(0.1, 0.65))
    body.place(turn, [0, 0, 0], pose=pose)
    return [body]


def _carton(
    rng: Generator,
    assets: Assets,
    toward: Array,
    detail: float,
    closure: Closure = "sealed",
    size: Array | None = None,
    *,
    damaged: bool,
) -> Body:
    """Any damage is on the sides that face the camera."""
    body = carton(rng, assets, detail, size=size, closure=closure)
    if damaged:
        severe, harms = rng.random() < 0.87, list(HARMS)
        shares = np.array([HARMS[harm][not severe] for harm in harms])
        count = rng.choice([1, 2, 3, 4], p=[0.45, 0.3, 0.16, 0.09]) if severe else 1
        for index in np.sort(rng.choice(len(harms), count, p=shares / shares.sum())):
            harms[index](rng, body, toward, severe=severe)
    if body.inside and rng.random() < 0.45:
        fill(rng, assets, body)
    return body


def _mailer_pose(rng: Generator, body: Body) -> Array:
    """Lying flat or leaning. A stuffed mailer may also stand on one of its edges."""
    chances = [0.42, 0.13, 0.45] if body.size[1] > 0.2 else [0.85, 0.15, 0]
    angle = rng.choice(rng.normal([0, 0.5, np.pi / 2], [0.08, 0.2, 0.2]), p=chances)
    return turned(UPRIGHT, angle * rng.choice([-1, 1]), axis=int(rng.choice([0, 2])))


def _any_parcel(
    rng: Generator, assets: Assets, toward: Array, detail: float, damage_rate: float, size: Array | None = None
) -> Body:
    """One parcel of a group. With a `size` it is a closed carton, which others can stand on."""
    damaged = rng.random() < damage_rate
    if size is not None:
        return _carton(rng, assets, toward, detail, size=size, damaged=damaged)
    if rng.random() < 0.35:
        body = mailer(rng, assets, detail)
        if damaged:
            rip(rng, assets, body, toward)
        return body
    closures: tuple[Closure, ...] = ("sealed", "unsealed", "open")
    return _carton(rng, assets, toward, detail, closures[rng.choice(3, p=[0.88, 0.07, 0.05])], damaged=damaged)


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
            body = _any_parcel(maker, assets, turned(toward, -turn), 0.6, harmed, size)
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
    for _ in range(rng.integers(3, 11)):
        position, scale, turn = rng.uniform(-1, 1, 3) * spread, log_uniform(rng, 0.4, 1.1), rng.uniform(0, 2 * np.pi)
        if all(np.linalg.norm(position - other) > 0.5 * (scale + width) for other, width in taken):
            body = _any_parcel(rng, assets, turned(toward, -turn), 0.5, 0.25)
            tilt = rng.uniform(-1.3, 1.3) * (rng.random() < 0.12)
            body.place(turn, position, scale, turned(UPRIGHT, tilt, axis=0))
            parcels.append(body)
            taken.append((position, scale))
    return parcels


def _huddled(rng: Generator, assets: Assets, toward: Array) -> list[Body]:
    """A carton with smaller parcels on it and against it."""
    size, facing = rng.uniform([1, 0.35, 0.55], [1, 0.9, 1]), rng.uniform(0, 2 * np.pi)
    parcels = [_any_parcel(rng, assets, turned(toward, -facing), 0.8, 0.25, size)]
    parcels[0].place(facing, [0, 0, 0])
    for side in rng.choice(5, rng.choice([1, 1, 2, 3]), replace=False, p=[0.15, 0.15, 0.15, 0.15, 0.4]):
        on_top, scale = side == 4, rng.uniform(0.35, 0.95)
        turn = facing + (rng.normal(0, 0.4) if on_top else side * np.pi / 2 + rng.normal(0, 0.1))
        slim = None if on_top or rng.random() < 0.5 else rng.uniform([1, 0.5, 0.12], [1, 1, 0.4])
        body = _any_parcel(rng, assets, turned(toward, -turn), 0.55, 0.35, slim)
        if on_top:
            position = np.array([rng.normal(0, 0.1), size[1], rng.normal(0, 0.1)])
        else:
            gap = (size[0 if side % 2 else 2] + body.size[2] * scale) / 2 + rng.uniform(0.02, 0.1)
            position = turned(np.array([rng.normal(0, 0.2), 0, gap]), turn)
        body.place(turn, position, scale, UPRIGHT)
        parcels.append(body)
    return parcels
