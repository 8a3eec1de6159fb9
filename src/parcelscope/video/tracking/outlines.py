"""Convex outlines: arrays of (n, 2) points as x, y. They may reach past the frame."""

import cv2
import numpy as np

from parcelscope.video.frames import Array


def hull(points: Array) -> Array:
    return np.asarray(cv2.convexHull(points.reshape(-1, 2).astype(np.float32))).reshape(-1, 2)


def around_pixels(pixels: Array) -> Array:
    """The outline that encloses these whole pixels, given as x, y."""
    inner = hull(pixels)
    return hull(inner[:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]))


def area(outline: Array) -> float:
    return float(cv2.contourArea(outline.astype(np.float32)))


def side(outline: Array) -> float:
    """The side of a square with the same area."""
    return float(np.sqrt(area(outline)))


def centre(outline: Array) -> Array:
    return np.asarray((outline.min(axis=0) + outline.max(axis=0)) / 2)


def scaled(outline: Array, factor: float) -> Array:
    """Grown or shrunk about its centre."""
    middle = centre(outline)
    return np.asarray(middle + (outline - middle) * factor)


def shared_area(one: Array, other: Array) -> float:
    return max(float(cv2.intersectConvexConvex(one.astype(np.float32), other.astype(np.float32))[0]), 0.0)


def share_inside(part: Array, whole: Array) -> float:
    """The share of `part` that lies in `whole`."""
    return shared_area(part, whole) / max(area(part), 1e-6)


def iou(one: Array, other: Array) -> float:
    shared = shared_area(one, other)
    return shared / max(area(one) + area(other) - shared, 1e-6)


def painted(outlines: list[Array], shape: tuple[int, ...], margin: float = 0) -> Array:
    """A mask of 0 and 1 with each outline filled in, and widened by `margin` times its side."""
    mask = np.zeros(shape[:2], np.uint8)
    for outline in outlines:
        corners = np.round(outline - 0.5).astype(np.int32)
        cv2.fillConvexPoly(mask, corners, 1)
        if margin:
            cv2.polylines(mask, [corners], True, 1, max(round(2 * margin * side(outline)), 3))
    return mask


def share_marked(outline: Array, mask: Array) -> float:
    """The share of the outline's pixels that are set in a mask of 0 and 1."""
    return float(cv2.mean(mask, painted([outline], mask.shape))[0])
