"""The looks that the network learns from: which pictures, how framed, and how often."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.perception.outputs import SIDE

from .camera import photograph
from .examples import Source, without_parcels
from .framing import anywhere, around_parcel, blob, cover, mosaic, numbers, paste, window
from .labels import UNKNOWN, Example, severity
from .synthesis.assets import Assets
from .synthesis.coverings import covering
from .synthesis.noise import Array, log_uniform
from .synthesis.sheet import COLOUR

STYLES = {
    "whole": 0.27,
    "near": 0.27,
    "close": 0.1,
    "mosaic": 0.04,
    "pasted": 0.12,
    "empty": 0.08,
    "cartons": 0.08,
    "wrecked": 0.02,
    "board": 0.02,
}
MOST_PARCELS = 40
CONDITIONS = (None, "intact", "minor", "severe")


@dataclass(frozen=True)
class Pool:
    renders: list[Source]
    empty: list[Source]
    cartons: list[Source]
    wrecked: list[Source]
    board: list[Source]


@dataclass(frozen=True)
class Look:
    """An example at the network's size, with its parcels numbered from 1 without gaps."""

    pixels: Array
    parcels: Array
    marks: Array
    outlined: bool
    style: int
    boxes: Array  # (MOST_PARCELS, 4), in shares of the look
    conditions: Array  # (MOST_PARCELS,), indices into CONDITIONS
    hidden: Array  # (MOST_PARCELS,), the share of each that was covered up


def draw(rng: Generator, pool: Pool) -> Look:
    shares = np.array([share * bool(getattr(pool, style, True)) for style, share in STYLES.items()])
    style = int(rng.choice(len(shares), p=shares / shares.sum()))
    example = _frame(rng, pool, list(STYLES)[style])
    before = np.bincount(example.parcels.ravel(), minlength=UNKNOWN)
    if rng.random() < 0.14:
        example = cover(rng, example, empty_view(rng, pool).pixels)
    return as_look(replace(example, pixels=photograph(rng, example.pixels)), style, before)


def any_of(rng: Generator, sources: list[Source]) -> Example:
    return sources[rng.integers(len(sources))]()


def _frame(rng: Generator, pool: Pool, style: str) -> Example:
    match style:
        case "whole":
            return anywhere(rng, any_of(rng, pool.renders), 0.72)
        case "near":
            return around_parcel(rng, any_of(rng, pool.renders), (1.0, 1.8))
        case "close":
            return around_parcel(rng, any_of(rng, pool.renders), (0.45, 1.0))
        case "mosaic":
            return mosaic(rng, [any_of(rng, pool.renders) for _ in range(4)])
        case "pasted" | "empty":
            return _pasted(rng, pool, int(rng.choice([1, 1, 2, 3, 5, 7])) * (style == "pasted"))
        case "cartons":
            return around_parcel(rng, any_of(rng, pool.cartons), (1.2, 7))
        case "wrecked":
            return around_parcel(rng, any_of(rng, pool.wrecked), (0.7, 2))
    return anywhere(rng, any_of(rng, pool.board), 0.6)


def empty_view(rng: Generator, pool: Pool) -> Example:
    if pool.empty and rng.random() < 0.85:
        scene = any_of(rng, pool.empty)
        size = min(scene.parcels.shape) * log_uniform(rng, 0.35, 1.2) * np.exp(rng.normal(0, 0.15, 2))
        return window(rng, scene, rng.uniform(0.1, 0.9, 2) * scene.parcels.shape[::-1], size)
    ground = (np.clip(covering(rng, Assets())[..., COLOUR], 0, 1) * 255).astype(np.uint8)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    seen = np.roll(square, rng.integers(4), 0) * 260 + 126 + rng.uniform(-90, 90, (4, 2)).astype("f4")
    return without_parcels(cv2.warpPerspective(ground, cv2.getPerspectiveTransform(seen, square * SIDE), (SIDE, SIDE)))


def _pasted(rng: Generator, pool: Pool, count: int) -> Example:
    """Rendered parcels on a real scene, among pasted clutter so that a pasted edge gives nothing away."""
    scene, size = empty_view(rng, pool), log_uniform(rng, 18, 130 / max(count, 1) ** 0.4)
    for _ in range(rng.poisson(1 if count else 0.4)):
        clutter = empty_view(rng, pool)
        scene = paste(rng, scene, clutter, blob(rng, (SIDE, SIDE)), size * rng.uniform(0.6, 1.5), 0)
    for number in range(1, count + 1):
        source = any_of(rng, pool.renders)
        if len(numbers(source)) == 1:
            scene = paste(rng, scene, source, source.parcels > 0, size * rng.uniform(0.6, 1.5), number)
    return scene


def as_look(example: Example, style: int, before: Array) -> Look:
    """`before` is each parcel's area before anything was put in front of it."""
    areas = np.bincount(example.parcels.ravel(), minlength=UNKNOWN)
    kept = sorted((number for number in numbers(example) if areas[number] >= 40), key=lambda number: -areas[number])
    renumber = np.full(UNKNOWN + 1, UNKNOWN, np.uint8)  # slivers are neither parcel nor background
    renumber[0] = 0
    boxes, conditions, hidden = (
        np.zeros((MOST_PARCELS, 4), "f4"),
        np.zeros(MOST_PARCELS, "u1"),
        np.zeros(MOST_PARCELS, "f4"),
    )
    for index, number in enumerate(kept[:MOST_PARCELS]):
        where = example.parcels == number
        left, top, width, height = cv2.boundingRect(where.view(np.uint8))
        renumber[number], boxes[index] = index + 1, np.array([left, top, left + width, top + height]) / SIDE
        conditions[index] = CONDITIONS.index(severity(example.marks[where]))
        hidden[index] = 1 - areas[number] / before[number]
    return Look(
        example.pixels, renumber[example.parcels], example.marks, example.outlined, style, boxes, conditions, hidden
    )
