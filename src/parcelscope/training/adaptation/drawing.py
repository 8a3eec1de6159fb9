"""Augmented looks at a site's photos, framed as `perception.search` frames them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.random import Generator

from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import SIDE
from parcelscope.perception.search.windows import TILE_OVERLAP, close_size
from parcelscope.training.camera import photograph
from parcelscope.training.framing import bounds, numbers, paste, window
from parcelscope.training.labels import UNKNOWN, Example
from parcelscope.training.looks import CONDITIONS, STYLES, Look, as_look
from parcelscope.training.synthesis.noise import Array, log_uniform

from . import targets
from .labelled import Labelled
from .targets import MOST_NUMBERED, Painting

STYLE = len(STYLES)
"""The style of every look at a site, which is none of the recipe's."""
KEPT = 128  # paintings in memory
RELIT = 0.7  # the rest keep the site's own light and camera
IN_VIEW = 0.85  # of a damaged parcel: with less, its damage may be out of the look


@dataclass(frozen=True)
class Drawing:
    """Call it with a random generator for a look."""

    paint: Callable[[int], Painting]
    chances: Array  # of each photo
    frames: Mapping[str, float]
    pasted: float = 0  # the share of looks that get more parcels, from other photos

    @classmethod
    def for_locator(cls, photos: Sequence[Labelled]) -> Self:
        paint = lru_cache(KEPT)(lambda number: targets.for_locator(photos[number]))
        weights = np.sqrt([1 + len(photo.parcels) for photo in photos])
        frames = {"whole": 0.3, "tile": 0.24, "second": 0.4, "stray": 0.06}
        return cls(paint, weights / weights.sum(), frames, pasted=0.3)

    @classmethod
    def for_examiner(cls, photos: Sequence[Labelled]) -> Self:
        """Damaged photos are drawn as often as the others, however rare they are."""
        paint = lru_cache(KEPT)(lambda number: targets.for_examiner(photos[number]))
        damaged = np.array([bool(photo.damaged) for photo in photos], int)
        weights = 1 / np.bincount(damaged)[damaged]
        return cls(paint, weights / weights.sum(), {"whole": 0.2, "second": 0.8})

    def __call__(self, rng: Generator) -> Look:
        source = self._any(rng)
        centre, size = _frame(rng, source.example, rng.choice(list(self.frames), p=list(self.frames.values())))
        size = np.clip(size, 8, source.example.parcels.shape[::-1])
        example = window(rng, source.example, centre, size)
        for extra in range(rng.integers(1, 4) if rng.random() < self.pasted else 0):
            example = self._with_another(rng, example, MOST_NUMBERED + 1 + extra, zoom=SIDE / np.sqrt(size.prod()))
        if rng.random() < RELIT:
            example = replace(example, pixels=photograph(rng, example.pixels))
        areas = np.bincount(example.parcels.ravel(), minlength=UNKNOWN)
        look = as_look(example, STYLE, areas)

        conditions = np.zeros_like(look.conditions)
        for number, condition in source.conditions.items():
            in_view = areas[number] * size.prod() / SIDE**2 >= IN_VIEW * (source.example.parcels == number).sum()
            renumbered = look.parcels[example.parcels == number].min(initial=UNKNOWN)
            if renumbered != UNKNOWN and (in_view or condition == "intact"):
                conditions[renumbered - 1] = CONDITIONS.index(condition)
        return replace(look, conditions=conditions)

    def _any(self, rng: Generator) -> Painting:
        return self.paint(int(rng.choice(len(self.chances), p=self.chances)))

    def _with_another(self, rng: Generator, scene: Example, number: int, zoom: float) -> Example:
        """Lay another photo's parcel on the scene, at about the size that this camera gives it."""
        source = self._any(rng).example
        if not source.outlined or not len(present := numbers(source)):
            return scene
        where = source.parcels == rng.choice(present)
        size = bounds(where)[1].max() * zoom * log_uniform(rng, 0.6, 1.2)
        return paste(rng, scene, source, where, size, number) if 12 < size < 0.7 * SIDE else scene


def _frame(rng: Generator, example: Example, frame: str) -> tuple[Array, Array]:
    """A window's centre and size."""
    full, present = np.array(example.parcels.shape[::-1]), numbers(example)
    if frame == "whole" or not len(present):
        return full * rng.uniform(0.4, 0.6, 2), full * rng.uniform(0.8, 1.2, 2)
    if frame == "tile":
        return full * rng.uniform(0.1, 0.9, 2), full.max() / (2 - TILE_OVERLAP) * rng.uniform(0.7, 1.15, 2)
    centre, extent = bounds(example.parcels == rng.choice(present))  # small parcels need a second look most
    size = close_size(extent, Thresholds().context) * log_uniform(rng, 0.85, 1.5)
    if frame == "stray":  # a second look at a false find
        centre = full * rng.random(2)
    return centre + rng.normal(0, 0.06, 2) * size, size * np.exp(rng.normal(0, 0.1, 2))
