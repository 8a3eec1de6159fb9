"""Ways to make a photo worse for the stress tests. Each takes RGB pixels and parcel boxes, and returns new pixels."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Boxes = list[list[int]]
Perturbation = Callable[[Pixels, Boxes], Pixels]

BURN_COLOUR = (28.0, 18.0, 12.0)


def darken(pixels: Pixels, boxes: Boxes) -> Pixels:
    noise = np.random.default_rng(0).normal(0, 2, pixels.shape)
    return (0.2 * pixels + noise).clip(0, 255).astype(np.uint8)


def blur(pixels: Pixels, boxes: Boxes) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), 0.008 * max(pixels.shape)), np.uint8)


def cover(pixels: Pixels, boxes: Boxes) -> Pixels:
    """Draw a grey sheet over the left half of each parcel."""
    covered = pixels.copy()
    for left, top, right, bottom in boxes:
        covered[top:bottom, left : (left + right) // 2] = (112, 116, 122)
    return covered


def remove(pixels: Pixels, boxes: Boxes) -> Pixels:
    """Paint over each parcel with its surroundings."""
    height, width = pixels.shape[:2]
    gone = np.zeros((height, width), np.uint8)
    margin = max(height, width) // 30
    for left, top, right, bottom in boxes:
        gone[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin] = 255
    if gone.all():  # no surroundings to paint with
        return np.full_like(pixels, 128)
    small, hole = (cv2.resize(one, (96, 96), interpolation=cv2.INTER_AREA) for one in (pixels, gone))
    filling = cv2.resize(cv2.inpaint(small, hole, 3, cv2.INPAINT_TELEA), (width, height))
    return np.where(gone[..., None], filling, pixels).astype(np.uint8)


def scorch(pixels: Pixels, boxes: Boxes) -> Pixels:
    """Paint a ragged burn on each parcel. The model has no class for this kind of damage."""
    height, width = pixels.shape[:2]
    rows, columns = np.ogrid[:height, :width]
    ragged = cv2.resize(np.random.default_rng(0).normal(0, 0.15, (24, 24)), (width, height))
    burnt = np.zeros((height, width))
    for left, top, right, bottom in boxes:
        across, down = (columns - left) / max(right - left, 1), (rows - top) / max(bottom - top, 1)
        distance = np.hypot(across - 0.5, down - 0.5) / 0.28  # 1 at about the edge of the burn
        opacity = (2.5 * (1.1 + ragged - distance)).clip(0, 1)
        burnt = np.maximum(burnt, opacity)
    return np.asarray(pixels + burnt[..., None] * (np.array(BURN_COLOUR) - pixels), np.uint8)
