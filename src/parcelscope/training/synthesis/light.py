"""The light around a scene, as a panorama with the zenith in its top row."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from .assets import Assets, pick
from .noise import Array, clouds, log_uniform, unit


def _directions(rows: int) -> Array:
    down, around = (np.mgrid[:rows, : 2 * rows] + 0.5) * np.pi / rows
    return np.stack([np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)], -1).astype("f4")


def look_up(panorama: Array, directions: Array) -> Array:
    rows, columns = panorama.shape[:2]
    u = np.arctan2(directions[..., 0], -directions[..., 2]) / (2 * np.pi) * columns - 0.5
    v = np.clip(np.arccos(np.clip(directions[..., 1], -1, 1)) / np.pi * rows - 0.5, 0, rows - 1)
    return cv2.remap(panorama, u.astype("f4"), v.astype("f4"), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@dataclass(frozen=True)
class Light:
    view: Array  # what the camera sees of the room
    sky: Array  # what lights the scene: a coarse view, with lamps
    diffuse: Array  # by normal, the shading of an unshadowed white surface
    power: Array  # (16, 32), the light that arrives from each cell of the panorama

    def sample(self, rng: Generator, count: int) -> Array:
        """(count, 3) directions, spread as evenly as the light is."""
        shares = np.cumsum(self.power.ravel()) / self.power.sum()
        cells = np.searchsorted(shares, (np.arange(count) + rng.random(count)) / count).clip(max=len(shares) - 1)
        return unit(_directions(16).reshape(-1, 3)[cells] + rng.normal(0, 0.04, (count, 3)))


def light(rng: Generator, assets: Assets, eye: Array) -> Light:
    if assets.light:
        view = pick(rng, assets.light)
        view = np.roll(view, rng.integers(view.shape[1]), axis=1)
    else:
        view = np.exp(np.stack([0.2 * clouds(rng, (64, 128), 5) for _ in range(3)], -1))
        view *= np.exp(clouds(rng, view.shape, 6, 12))[..., None]
    sky = cv2.resize(view, (64, 32), interpolation=cv2.INTER_AREA)
    balance = sky.mean() * (sky.mean((0, 1)) / sky.mean()) ** rng.uniform(0.6, 1)
    sky = sky / balance + rng.uniform(0, 0.3)
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        lamp = unit(unit(eye) * rng.uniform(0, 1) + rng.normal(0, 0.7, 3) + [0, 0.7, 0])
        glow = np.exp((_directions(32) @ lamp - 1) / log_uniform(rng, 0.004, 0.1))
        sky += (glow / glow.mean() * rng.uniform(0.3, 1.5))[..., None] * rng.normal(1, 0.06, 3).astype("f4")
    coarse, normals = cv2.resize(sky, (32, 16), interpolation=cv2.INTER_AREA), _directions(16)
    coarse[8:] = 0.5 * coarse[:8].mean((0, 1))  # the floor hides the lower half and reflects the upper
    solid_angle = np.sqrt(1 - normals[..., 1:2] ** 2) * (np.pi / 16) ** 2
    facing = np.maximum(normals @ normals.reshape(-1, 3).T, 0)
    diffuse = facing @ (coarse * solid_angle).reshape(-1, 3) / np.pi
    power = (coarse * solid_angle).mean(-1)
    return Light((view / balance).astype("f4"), sky.astype("f4"), diffuse.astype("f4"), power)
