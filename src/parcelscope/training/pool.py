"""The pictures that training looks are made from."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.perception.outputs import SIDE

from .examples import Source, without_parcels
from .framing import numbers, window
from .labels import Example
from .synthesis.assets import Assets
from .synthesis.coverings import covering
from .synthesis.noise import log_uniform
from .synthesis.sheet import COLOUR


@dataclass(frozen=True)
class Pool:
    """Renders, and real photos of: no parcel, sound cartons, wrecked board and sound board."""

    renders: list[Source]
    empty: list[Source] = field(default_factory=list)
    cartons: list[Source] = field(default_factory=list)
    wrecked: list[Source] = field(default_factory=list)
    board: list[Source] = field(default_factory=list)


def any_of(rng: Generator, sources: list[Source]) -> Example:
    return sources[rng.integers(len(sources))]()


def lone_parcel(rng: Generator, pool: Pool) -> Example:
    """A render of one parcel that the frame does not cut, to be pasted elsewhere. A small pool may have none."""
    for _ in range(8):
        example = any_of(rng, pool.renders)
        cut = example.parcels[[0, -1]].any() or example.parcels[:, [0, -1]].any()
        if len(numbers(example)) == 1 and not cut:
            break
    return example


def empty_view(rng: Generator, pool: Pool) -> Example:
    if pool.empty and rng.random() < 0.85:
        scene = any_of(rng, pool.empty)
        size = min(scene.parcels.shape) * log_uniform(rng, 0.35, 1.2) * np.exp(rng.normal(0, 0.15, 2))
        return window(rng, scene, rng.uniform(0.1, 0.9, 2) * scene.parcels.shape[::-1], size)
    ground = (np.clip(covering(rng, Assets())[..., COLOUR], 0, 1) * 255).astype(np.uint8)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    seen = np.roll(square, rng.integers(4), 0) * 260 + 126 + rng.uniform(-90, 90, (4, 2)).astype("f4")
    return without_parcels(cv2.warpPerspective(ground, cv2.getPerspectiveTransform(seen, square * SIDE), (SIDE, SIDE)))


def clutter_view(rng: Generator, pool: Pool) -> Example:
    """A close look at something that stands out in a real scene with no parcel, as a false detection gets one.

    Nearly all other close looks have a parcel in the middle, so the locator would learn that anything there is one.
    """
    scene = any_of(rng, pool.empty)
    full = np.array(scene.parcels.shape[::-1])
    size = np.maximum(full.min() * log_uniform(rng, 0.1, 0.55), 60) * np.exp(rng.normal(0, 0.18, 2))
    colours = cv2.resize(scene.pixels, None, fx=12 / size[0], fy=12 / size[1], interpolation=cv2.INTER_AREA).astype(
        "f4"
    )
    contrast = np.linalg.norm(cv2.blur(colours, (7, 7)) - cv2.blur(colours, (15, 15)), axis=-1) ** 3 + 1
    row, column = np.unravel_index(rng.choice(contrast.size, p=contrast.ravel() / contrast.sum()), contrast.shape)
    return window(rng, scene, (np.array([column, row]) + 0.5) * size / 12, size)
