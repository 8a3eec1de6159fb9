"""A mask as one polygon, for formats that have neither holes nor separate pieces."""

import cv2
import numpy as np

from parcelscope.datasets.objects import Indices
from parcelscope.geometry import Box, Mask


def one_polygon(mask: Mask, extent: Box) -> Indices:
    """Return a polygon, (n, 2) as x, y, that covers exactly the pixels of `mask`. `extent` is the mask's box.

    Holes and separate pieces are joined to the first outline by a line there and back, which has no area.
    """
    left, top, right, bottom = map(int, extent)
    # OpenCV traces pixel centres. At twice the size, each traced point rounds to the corner that it touches.
    doubled = mask.sample(np.arange(top, bottom).repeat(2), np.arange(left, right).repeat(2))
    contours, _ = cv2.findContours(doubled.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0].astype(np.int64) + 1) // 2 + (left, top) for contour in contours]
    path, *others = (ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings)
    for ring in others:
        near = int(np.abs(path - ring[0]).sum(axis=1).argmin())
        bend = [path[near, 0], ring[0, 1]]  # along the pixel grid, where the two crossings cancel exactly
        path = np.vstack([path[: near + 1], bend, ring, ring[0], bend, path[near:]])
    return np.asarray(path)
