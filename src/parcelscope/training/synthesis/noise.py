"""Random fields: smooth ones for paper and stains, creased ones for buckled board."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def dot(a: Array, b: Array) -> Array:
    """The dot products of 3-vectors along the last axis."""
    return np.asarray(a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2])


def unit(vectors: ArrayLike) -> Array:
    array = np.asarray(vectors, np.float32)
    return np.asarray(array / np.sqrt(dot(array, array) + 1e-12)[..., None])


def fractions(pixels: Array) -> Array:
    """8-bit values, from 0 to 1."""
    return np.asarray(pixels.astype("f4") / 255)


def ramp(values: Array, zero_at: float, one_at: float) -> Array:
    return np.asarray(np.clip((values - zero_at) / (one_at - zero_at), 0, 1))


def zigzag(phase: Array) -> Array:
    """A triangle wave of period 1, from -1 to 1."""
    return np.asarray(4 * np.abs(phase - np.floor(phase) - 0.5) - 1)


def clouds(rng: Generator, shape: tuple[int, ...], rows: float, columns: float | None = None) -> Array:
    """Smooth noise over an image, of about unit spread, with so many bumps down and across."""
    cells = rng.standard_normal((int(rows) + 2, int(columns or rows) + 2), np.float32)
    return cv2.resize(cells, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def wrinkles(rng: Generator, shape: tuple[int, ...], rows: float, columns: float | None = None) -> Array:
    """The relief of creased film or paper over an image."""
    columns = columns or rows
    coarse, fine = clouds(rng, shape, rows, columns), clouds(rng, shape, 2 * rows, 2 * columns)
    return np.asarray(1 - np.abs(coarse) - 0.4 * np.abs(fine))


class Waves:
    """A field in space, of about unit spread. Sharp waves give flat facets between straight creases."""

    def __init__(self, rng: Generator, frequency: float, *, sharp: bool = True, count: int = 5) -> None:
        self.vectors = (unit(rng.normal(size=(count, 3))).T * frequency * rng.uniform(0.5, 1.5, count)).astype("f4")
        self.phases = rng.random(count, np.float32)
        self.sharp = sharp

    def __call__(self, points: Array) -> Array:
        phase = points @ self.vectors + self.phases
        waves = zigzag(phase) if self.sharp else np.sin(2 * np.pi * phase)
        return np.asarray(waves.sum(-1) * (1.6 / len(self.phases) ** 0.5))


class Folds:
    """Ridges that meet at points, as board crumples: the gap between the two nearest of some sites."""

    def __init__(self, rng: Generator, centre: Array, reach: float, count: int, grain: Array) -> None:
        self.scale = (grain / reach).astype("f4")
        self.sites = ((centre + rng.uniform(-reach, reach, (count, 3))) * self.scale).astype("f4")
        self.depth = count ** (1 / 3)

    def __call__(self, points: Array) -> Array:
        scaled = points * self.scale
        squared = (scaled**2).sum(-1, keepdims=True) - 2 * scaled @ self.sites.T + (self.sites**2).sum(-1)
        nearest = np.sqrt(np.maximum(np.partition(squared, 1, axis=-1)[..., :2], 0))
        return np.asarray(np.minimum((nearest[..., 1] - nearest[..., 0]) * self.depth, 1.5) - 0.4)
