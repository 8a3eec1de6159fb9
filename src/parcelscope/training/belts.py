"""Parcels on a belt, as an overhead camera sees them: small, blurred, and often under a scanner's light.

Stacks teach the locator that any plain rectangle is a carton, and that any dark line parts two. So here are also
stretches of belt that are no carton, and cartons whose flaps do not meet.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from parcelscope.perception.outputs import SIDE

from .camera import coloured_lamp, scanner_line, smeared
from .examples import without_parcels
from .framing import anywhere, around_parcel, paste
from .labels import Example
from .pool import Pool, any_of, empty_view, lone_parcel
from .synthesis.artwork import lettering, stamp, vivid
from .synthesis.board import kraft
from .synthesis.coverings import drab
from .synthesis.noise import Array, clouds, fractions, log_uniform

STAGE = 2 * SIDE  # drawn large, so that it can be turned and still fill the look


def belt_scene(rng: Generator, pool: Pool) -> Example:
    width = log_uniform(rng, 50, 210)
    scene = _belt(rng, pool, width)
    on_belt, size = np.argwhere(scene.marks > 0)[:, ::-1], width * log_uniform(rng, 0.25, 0.9)
    scene = without_parcels(scene.pixels)
    for number in range(1, int(rng.choice([0, 1, 2, 3, 4, 6, 8])) + 1):
        source = lone_parcel(rng, pool) if rng.random() < 0.8 else _flaps(rng, pool)
        for _ in range(3):  # parcels touch, but seldom lie on one another
            at = on_belt[rng.integers(len(on_belt))]
            laid = paste(rng, scene, source, source.parcels > 0, size * log_uniform(rng, 0.6, 1.4), number, at)
            where = laid.parcels == number
            if where.any() and (scene.parcels[where] > 0).mean() < 0.2:
                scene = laid
                break
    if rng.random() < 0.45:  # a close look, at few pixels
        scene = around_parcel(rng, scene, (1.1, 2.2))
    elif rng.random() < 0.3:  # a wide frame, squeezed into a square
        scene = anywhere(rng, scene, 0.5)
    return replace(scene, pixels=_in_a_hub(rng, scene.pixels))


def _in_a_hub(rng: Generator, pixels: Array) -> Array:
    picture = fractions(pixels)
    colour = np.array([1, rng.uniform(0.05, 0.35), rng.uniform(0.05, 0.2)]) if rng.random() < 0.7 else vivid(rng)
    if rng.random() < 0.4:
        picture = coloured_lamp(rng, picture, colour)
    for _ in range(rng.choice([0, 0, 1, 2])):
        picture = scanner_line(rng, picture, colour)
    if rng.random() < 0.25:
        picture = smeared(rng, picture)
    return np.asarray(np.clip(picture, 0, 1) * 255).astype(np.uint8)


def _surface(rng: Generator, pool: Pool, colour: Array, shape: tuple[int, int]) -> Array:
    """A colour with the grain and the uneven light of a real photo."""
    photo = anywhere(rng, any_of(rng, pool.board), 0.3) if pool.board and rng.random() < 0.5 else empty_view(rng, pool)
    grey = cv2.resize(photo.pixels.mean(-1, dtype="f4") + 20, shape[::-1])
    grain = np.clip(grey / cv2.GaussianBlur(grey, (0, 0), rng.uniform(1, 4)), 0.93, 1.07)
    return np.asarray(colour * (grain + clouds(rng, shape, 2, 6) * rng.uniform(0, 0.07))[..., None], np.float32)


def _belt(rng: Generator, pool: Pool, width: float) -> Example:
    """A belt and its rails across a scene. The marks say where the belt is."""
    stage, belt = np.zeros((STAGE, STAGE, 3), np.float32), np.zeros((STAGE, STAGE), np.uint8)
    top, bottom = (SIDE + rng.uniform(-0.25, 0.25) * SIDE + np.array([-0.5, 0.5]) * width).astype(int).tolist()
    rail = int(width * rng.uniform(0, 0.3))
    for start in (0, *np.sort(rng.integers(STAGE - 8, size=rng.integers(4)))):
        colour = (drab(rng), vivid(rng), np.full(3, 0.8))[rng.integers(3)]
        stage[top - rail : bottom + rail, start:] = _surface(
            rng, pool, colour, (bottom - top + 2 * rail, STAGE - start)
        )
    colours = (
        kraft(rng) * rng.uniform(0.6, 1),
        rng.uniform([0.4, 0.4, 0.1], [0.7, 0.6, 0.35]),
        vivid(rng) * 0.7,
        drab(rng),
        np.full(3, rng.uniform(0.08, 0.3)),
    )
    colour = colours[rng.choice(5, p=[0.12, 0.1, 0.13, 0.2, 0.45])]
    stage[top:bottom] = _surface(rng, pool, colour, (bottom - top, STAGE))
    if rng.random() < 0.2:  # rollers
        shine = np.abs(np.sin(np.arange(STAGE) * np.pi / rng.uniform(4, 14))) ** rng.uniform(1, 4)
        stage[top:bottom] = stage[top:bottom] * 0.5 + shine[:, None] * rng.uniform(0.3, 0.7)
    stage[[top, top + 1, bottom - 1]] *= rng.uniform(0.3, 1)
    for joint in rng.integers(STAGE, size=rng.integers(5)):
        stage[top:bottom, joint] *= rng.uniform(0.5, 1.4)
    belt[top - rail : bottom + rail], belt[top:bottom] = 1, 2

    motion = cv2.getRotationMatrix2D((SIDE, SIDE), rng.choice([0, 0, 90, rng.uniform(0, 180)]) + rng.normal(0, 2), 1)
    motion = np.subtract(motion, [0, 0, SIDE / 2])
    turned = np.clip(cv2.warpAffine(stage, motion, (SIDE, SIDE)), 0, 1) * 255
    parts = cv2.warpAffine(belt, motion, (SIDE, SIDE), flags=cv2.INTER_NEAREST).astype(np.uint8)
    pixels = np.where(parts[..., None], turned, empty_view(rng, pool).pixels).astype(np.uint8)
    return Example(pixels, np.zeros_like(parts), parts // 2)


def _flaps(rng: Generator, pool: Pool) -> Example:
    """A closed carton from above: two flaps, the gap between them, and perhaps one side."""
    height, width = int(rng.integers(110, 200)), 200
    face = _surface(rng, pool, kraft(rng) * rng.uniform(0.6, 1.1), (height, width))
    if pool.board and rng.random() < 0.5:
        face = anywhere(rng, any_of(rng, pool.board), 0.7, (width, height)).pixels.astype("f4") / 255
    side = int(height * rng.uniform(0, 0.25) * rng.integers(2))
    middle, words = (height - side) // 2, lettering(rng)
    for row in (0.5, 1.5) * (rng.random() < 0.6):
        stamp(face, words, 0.12, (0.5, row * middle / height), 0.75)
    face[middle:] *= rng.uniform(0.88, 1.1)
    face[height - side :] *= rng.uniform(0.5, 0.85)
    face[middle - 1 : middle + rng.integers(1, 5)] *= rng.uniform(0.1, 0.6)
    pixels = cv2.copyMakeBorder((np.clip(face, 0, 1) * 255).astype(np.uint8), 9, 9, 9, 9, cv2.BORDER_REPLICATE)
    parcels = np.pad(np.ones((height, width), np.uint8), 9)
    return Example(pixels, parcels, np.zeros_like(parcels), packaging={1: "carton"})
