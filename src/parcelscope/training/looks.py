"""The looks that the network learns from: which pictures, how framed, and how often."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.evidence import PACKAGINGS
from parcelscope.perception.outputs import SIDE

from .belts import belt_scene
from .camera import photograph
from .framing import anywhere, around_parcel, blob, cover, graft, mosaic, numbers, paste, window
from .labels import UNKNOWN, Example, mark_code, severity
from .pool import Pool, any_of, clutter_view, empty_view, lone_parcel
from .synthesis.noise import Array, log_uniform

STYLES = {
    "whole": 0.19,  # most of a render
    "near": 0.31,  # one parcel, framed as a close look frames it
    "close": 0.06,  # a part of one parcel
    "mosaic": 0.02,
    "pasted": 0.07,  # small parcels on a real scene
    "beside": 0.08,  # large parcels on a real scene, beside and behind one another
    "belt": 0.09,
    "empty": 0.07,
    "cartons": 0.05,  # real ones
    "grafted": 0.035,  # real cartons with rendered damage
    "wrecked": 0.015,
    "board": 0.01,
    "distant": 0.0,  # a small, often pale parcel in a whole real scene; drawn only among the hard cases
    "clutter": 0.0,  # a close look at something that is no parcel; also only among the hard cases
}
"""The share of looks in each style."""
REAL_PHOTOS = {"clutter": "empty", "cartons": "cartons", "grafted": "cartons", "wrecked": "wrecked", "board": "board"}
"""The part of the pool that a style cannot do without."""
MOST_PARCELS = 40
BREACHED = [mark_code(kind, severe=True) for kind in ("hole", "tear")]
CONDITIONS = (None, "intact", "minor", "severe")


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
    packaging: Array  # (MOST_PARCELS,), indices into PACKAGINGS, or UNKNOWN


def draw(rng: Generator, pool: Pool, styles: Mapping[str, float] = STYLES) -> Look:
    """A random look. `styles` gives the share of each style; those that the pool has no pictures for are left out."""
    shares = np.array([styles.get(name, 0) * bool(getattr(pool, REAL_PHOTOS.get(name, "renders"))) for name in STYLES])
    style = int(rng.choice(len(shares), p=shares / shares.sum()))
    example = _frame(rng, pool, list(STYLES)[style])
    before = np.bincount(example.parcels.ravel(), minlength=UNKNOWN)
    if rng.random() < 0.12:
        example = cover(rng, example, empty_view(rng, pool).pixels)
    return as_look(replace(example, pixels=photograph(rng, example.pixels)), style, before)


def _frame(rng: Generator, pool: Pool, style: str) -> Example:
    match style:
        case "whole":
            return anywhere(rng, any_of(rng, pool.renders), 0.72)
        case "near":
            return around_parcel(rng, any_of(rng, pool.renders), (1.0, 1.55))
        case "close":
            return around_parcel(rng, any_of(rng, pool.renders), (0.45, 1.0))
        case "mosaic":
            return mosaic(rng, [any_of(rng, pool.renders) for _ in range(4)])
        case "pasted" | "empty":
            return _pasted(rng, pool, int(rng.choice([1, 1, 2, 3, 5, 7])) * (style == "pasted"))
        case "distant":
            return _distant(rng, pool)
        case "clutter":
            return clutter_view(rng, pool)
        case "beside":
            return _beside(rng, pool)
        case "belt":
            return belt_scene(rng, pool)
        case "cartons":
            return around_parcel(rng, any_of(rng, pool.cartons), (1.2, 7))
        case "grafted":
            carton = around_parcel(rng, any_of(rng, pool.cartons), (1.1, 1.6))
            return graft(rng, carton, _graftable(rng, pool))
        case "wrecked":
            return around_parcel(rng, any_of(rng, pool.wrecked), (0.7, 2))
    return anywhere(rng, any_of(rng, pool.board), 0.6)


def _pasted(rng: Generator, pool: Pool, count: int) -> Example:
    """Rendered parcels on a real scene, among pasted clutter so that a pasted edge gives nothing away."""
    scene, size = empty_view(rng, pool), log_uniform(rng, 18, 130 / max(count, 1) ** 0.4)
    for _ in range(rng.poisson(1 if count else 0.4)):
        clutter = empty_view(rng, pool)
        scene = paste(rng, scene, clutter, blob(rng, (SIDE, SIDE)), size * rng.uniform(0.6, 1.5), 0)
    for number in range(1, count + 1):
        source = lone_parcel(rng, pool)
        scene = paste(rng, scene, source, source.parcels > 0, size * rng.uniform(0.6, 1.5), number)
    return around_parcel(rng, scene, (1.1, 2.2)) if rng.random() < 0.2 else scene


def _distant(rng: Generator, pool: Pool) -> Example:
    """One to three parcels of a patch or two across. White ones are easily lost against doors, walls and belts."""
    scene = empty_view(rng, pool)
    for number in range(1, int(rng.choice([1, 1, 2, 3])) + 1):
        source = lone_parcel(rng, pool)
        if rng.random() < 0.6 and (where := source.parcels > 0).any():
            grey = source.pixels.mean(-1, keepdims=True, dtype="f4") + 1
            bleached = (grey / np.median(grey[where])) ** rng.uniform(0.15, 0.7) * rng.uniform(190, 255)
            source = replace(source, pixels=np.repeat(bleached.clip(0, 255).astype(np.uint8), 3, -1))
        scene = paste(rng, scene, source, source.parcels > 0, log_uniform(rng, 14, 64), number)
    return scene


def _beside(rng: Generator, pool: Pool) -> Example:
    """A large parcel in front, and others of any size and state: beside it, behind it or cut by the frame."""
    full = np.array([2 * SIDE, 2 * SIDE])
    scene = window(rng, empty_view(rng, pool), full / 4, full, full.tolist())
    main_size, main_centre = full[0] * rng.uniform(0.35, 0.7), full * rng.uniform(0.3, 0.7, 2)
    for number in range(int(rng.choice([2, 2, 2, 3])), 0, -1):  # from back to front
        real_wreck = pool.wrecked and number > 1 and rng.random() < 0.15
        source = any_of(rng, pool.wrecked) if real_wreck else lone_parcel(rng, pool)
        size, centre = main_size, main_centre
        if number > 1:
            size, angle = size * log_uniform(rng, 0.25, 1.1), rng.choice([0, np.pi]) + rng.normal(0, 0.6)
            distance = (main_size + size) / 2 * rng.uniform(0.6, 1.3)
            centre = np.clip(centre + distance * np.array([np.cos(angle), np.sin(angle)]), 0, full)
        scene = paste(rng, scene, source, source.parcels > 0, size, number, centre)
    return around_parcel(rng, scene, (1.05, 1.6), evenly=True) if rng.random() < 0.4 else anywhere(rng, scene, 0.85)


def _graftable(rng: Generator, pool: Pool) -> Example:
    """A rendered carton that is sound, or whose damage is a small part of it and so can be moved to another."""
    damaged = rng.random() < 0.6
    for _ in range(12):
        example = any_of(rng, pool.renders)
        marked = (example.marks > 0).sum() / max(int((example.parcels > 0).sum()), 1)
        breached = np.isin(example.marks, BREACHED).any()
        if list(example.packaging.values()) == ["carton"] and (breached and marked < 0.25 if damaged else not marked):
            break
    return example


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
    packaging = np.full(MOST_PARCELS, UNKNOWN, np.uint8)
    for index, number in enumerate(kept[:MOST_PARCELS]):
        where = example.parcels == number
        left, top, width, height = cv2.boundingRect(where.view(np.uint8))
        renumber[number], boxes[index] = index + 1, np.array([left, top, left + width, top + height]) / SIDE
        conditions[index] = CONDITIONS.index(severity(example.marks[where]))
        hidden[index] = 1 - areas[number] / before[number]
        if number in example.packaging:
            packaging[index] = PACKAGINGS.index(example.packaging[number])
    parcels = renumber[example.parcels]
    return Look(example.pixels, parcels, example.marks, example.outlined, style, boxes, conditions, hidden, packaging)
