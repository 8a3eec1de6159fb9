"""Worse copies of a photo. Each takes RGB pixels and the boxes of the parcels found in them, and gives new pixels."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Boxes = list[list[int]]
Spoil = Callable[[Pixels, Boxes], Pixels]


def darken(pixels: Pixels, boxes: Boxes) -> Pixels:
    noise = np.random.default_rng(0).normal(0, 2, pixels.shape)
    return (0.2 * pixels + noise).clip(0, 255).astype(np.uint8)


def blur(pixels: Pixels, boxes: Boxes) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), 0.008 * max(pixels.shape)), np.uint8)


def cover(pixels: Pixels, boxes: Boxes) -> Pixels:
    """A grey sheet over the left half of each parcel."""
    covered = pixels.copy()
    for left, top, right, bottom in boxes:
        covered[top:bottom, left : (left + right) // 2] = (112, 116, 122)
    return covered


def remove(pixels: Pixels, boxes: Boxes) -> Pixels:
    """Each parcel is painted over with its surroundings."""
    (height, width), gone = pixels.shape[:2], np.zeros(pixels.shape[:2], np.uint8)
    margin = max(height, width) // 30
    for left, top, right, bottom in boxes:
        gone[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin] = 255
    if gone.all():  # no surroundings to paint with
        return np.full_like(pixels, 128)
    small, hole = (cv2.resize(one, (96, 96), interpolation=cv2.INTER_AREA) for one in (pixels, gone))
    filling = cv2.resize(cv2.inpaint(small, hole, 3, cv2.INPAINT_TELEA), (width, height))
    return np.where(gone[..., None], filling, pixels).astype(np.uint8)


def scorch(pixels: Pixels, boxes: Boxes) -> Pixels:
    """A ragged burn on each parcel: damage of a kind that the model has no name for."""
    height, width = pixels.shape[:2]
    rows, columns = np.ogrid[:height, :width]
    ragged = cv2.resize(np.random.default_rng(0).normal(0, 0.15, (24, 24)), (width, height))
    burnt = np.zeros((height, width))
    for left, top, right, bottom in boxes:
        across, down = (columns - left) / max(right - left, 1), (rows - top) / max(bottom - top, 1)
        burnt = np.maximum(burnt, (2.5 * (1.1 + ragged - np.hypot(across - 0.5, down - 0.5) / 0.28)).clip(0, 1))
    return np.asarray(pixels + burnt[..., None] * (np.array([28.0, 18, 12]) - pixels), np.uint8)
