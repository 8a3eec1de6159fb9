"""One random scene: parcels, what is around them, and the camera."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .arrangements import Subject, arrange
from .assets import Assets, cutting
from .coverings import covering, drab
from .furniture import belt, floor, prop, table, wall
from .light import Light, light
from .noise import Array, log_uniform, unit
from .sheet import Body, plain, turned


@dataclass(frozen=True)
class Scene:
    parcels: list[Body]
    others: list[Body]  # the floor comes first
    eye: Array
    target: Array
    up: Array
    field_of_view: float  # degrees
    light: Light
    backdrop: Array | None  # a picture that stands in for the floor and the room, and takes their shadows


def scene(rng: Generator, assets: Assets, subject: Subject) -> Scene:
    low_middle_high = [0.05, 0.4, 0.55] if subject.endswith("mailer") else [0.17, 0.6, 0.23]
    elevation = np.radians(rng.choice(rng.uniform([6, 24, 58], [26, 58, 89]), p=low_middle_high))
    azimuth = rng.uniform(0, 2 * np.pi)
    toward = np.array([np.cos(elevation) * np.sin(azimuth), np.sin(elevation), np.cos(elevation) * np.cos(azimuth)])
    parcels = arrange(rng, assets, toward, subject)
    points = np.concatenate([sheet.points[::3, ::3].reshape(-1, 3) for body in parcels for sheet in body.sheets])
    low, high = points.min(0), points.max(0)
    centre = (low + high) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max())

    setting = rng.choice(["studio", "photo", "room", "raised"], p=[0.1, 0.15, 0.45, 0.3])
    backdrop, others = None, [floor(plain((2, 2), 0.5), 40)]
    wide = rng.random() < (0.4 if setting == "raised" else 0.1)
    frame = radius * (rng.uniform(1.3, 3 if len(parcels) < 3 else 1.8) if wide else rng.uniform(0.85, 1.2))
    if setting == "studio":
        backdrop = np.full((2, 2, 3), rng.uniform(0.97, 1.1) if rng.random() < 0.7 else drab(rng), np.float32)
    elif setting == "photo" and assets.scenes:
        backdrop = cutting(rng, assets.scenes, (384, 384), 0.6)
    else:
        drop = rng.uniform(0.3, 2) * (setting == "raised")
        others = _room(rng, assets, azimuth, centre * [1, 0, 1] - [0, drop, 0], radius, frame)
        if drop:
            others += (belt if rng.random() < 0.65 else table)(rng, assets, (high - low) / 2, centre * [1, 0, 1], drop)
        if rng.random() < 0.025:
            parcels = []

    field_of_view = rng.uniform(25, 72)
    eye = centre + toward * max(frame / np.tan(np.radians(field_of_view) / 2), 1.5 * radius)
    target = centre + rng.normal(0, 0.18 if wide else 0.07, 3) * frame
    up = unit(np.array([0, 1, 0]) - toward * [1, 0, 1] * 0.2 + rng.normal(0, 0.05, 3))
    return Scene(parcels, others, eye, target, up, field_of_view, light(rng, assets, toward), backdrop)


def _room(rng: Generator, assets: Assets, azimuth: float, middle: Array, radius: float, frame: float) -> list[Body]:
    others = [floor(covering(rng, assets), frame * log_uniform(rng, 1.8, 5) - middle[1])]
    others[0].place(rng.choice([0, rng.uniform(0, np.pi)]), middle)
    if rng.random() < 0.45:
        turn = azimuth + rng.uniform(-0.8, 0.8)
        others.append(wall(rng, assets, frame * 2.5))
        others[-1].place(turn, middle + turned(np.array([0, 0, -radius * rng.uniform(1, 1.5)]), turn))
    for _ in range(rng.poisson(1.5 * frame / radius)):
        turn = azimuth + rng.uniform(0.7, 2 * np.pi - 0.7)
        others.append(prop(rng, assets))
        others[-1].place(turn, middle + turned(np.array([0, 0, radius + 0.3 + frame * rng.uniform(0, 0.7)]), turn))
    return others
