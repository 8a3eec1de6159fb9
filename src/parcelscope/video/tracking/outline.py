"""The convex outline of a thing in a picture."""

import math
from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np

from parcelscope.geometry import Box
from parcelscope.video.frames import Array

EDGE = 1.5  # pixels; an outline this near the picture's edge is taken to be cut by it
_PIXEL_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Outline:
    """A convex polygon, which may reach past the picture. Its measures are worked out once, since they are read often.

    Attributes:
        points: (n, 2), as x, y.
        centre: The middle of the box around it.
        side: The side of a square with the same area.
    """

    __slots__ = ("_bottom", "_left", "_right", "_top", "area", "centre", "points", "side")

    def __init__(self, points: Array) -> None:
        self.points = points.astype(np.float32)
        xs, ys = self.points.T.tolist()
        self._left, self._top, self._right, self._bottom = min(xs), min(ys), max(xs), max(ys)
        self.centre = np.array([(self._left + self._right) / 2, (self._top + self._bottom) / 2])
        self.area = max(cv2.contourArea(self.points), 1e-6)
        self.side = math.sqrt(self.area)

    @classmethod
    def around_pixels(cls, pixels: Array) -> Self:
        """The outline that encloses these whole pixels, given as (n, 2) x, y."""
        corners = _hull(pixels)[:, None] + _PIXEL_CORNERS
        return cls(_hull(corners))

    @property
    def box(self) -> Box:
        return Box(self._left, self._top, self._right, self._bottom)

    def elongation(self) -> float:
        """Its length over its width."""
        width, length = sorted(cv2.minAreaRect(self.points)[1])
        return float(length / max(width, 1))

    def shifted(self, shift: Array) -> "Outline":
        return Outline(self.points + shift)

    def scaled(self, factor: float) -> "Outline":
        """Grown or shrunk about its centre."""
        return self if factor == 1 else Outline(self.centre + (self.points - self.centre) * factor)

    def shared_area(self, other: "Outline") -> float:
        if self._box_gap(other) >= 0:
            return 0
        return max(float(cv2.intersectConvexConvex(self.points, other.points)[0]), 0)

    def share_inside(self, whole: "Outline") -> float:
        """The share of this outline that lies in `whole`."""
        return self.shared_area(whole) / self.area

    def overlap(self, other: "Outline") -> float:
        """The share of the smaller outline that lies in the other."""
        return self.shared_area(other) / min(self.area, other.area)

    def iou(self, other: "Outline") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)

    def touches(self, parcel: "Outline") -> bool:
        """Whether it lies against `parcel`, allowing for errors in both outlines."""
        near = self._box_gap(parcel) < (self.side + parcel.side) / 2
        return near and self.scaled(1.2).shared_area(parcel.scaled(1.3)) > 0

    def depth_of(self, point: Array) -> float:
        """How far inside it the point lies. Negative outside."""
        return float(cv2.pointPolygonTest(self.points, point.tolist(), True))

    def share_marked(self, mask: Array) -> float:
        """The share of its pixels that are set in a mask of 0 and 1."""
        return float(cv2.mean(mask, painted([self], mask.shape))[0])

    def is_cut(self, shape: tuple[int, ...], heading: Array | None = None) -> bool:
        """Whether the edge of a picture of this shape cuts it.

        With a `heading`, only the edges ahead and behind count: it is then partly in or out. A parcel that is cut only
        at its side will never be seen any better.
        """
        x, y = (0, 0) if heading is None else map(abs, heading.tolist())
        cut_in_x = self._left < EDGE or self._right > shape[1] - EDGE
        cut_in_y = self._top < EDGE or self._bottom > shape[0] - EDGE
        return bool((cut_in_x and 2 * x >= y) or (cut_in_y and 2 * y >= x))

    def _box_gap(self, other: "Outline") -> float:
        """The distance between the two boxes, along x or y. Negative if they overlap."""
        in_x = max(self._left - other._right, other._left - self._right)
        return float(max(in_x, self._top - other._bottom, other._top - self._bottom))


def painted(outlines: Iterable[Outline], shape: tuple[int, ...], margin: float = 0) -> Array:
    """A mask of 0 and 1 with each outline filled in, and widened by `margin` times its side."""
    mask = np.zeros(shape[:2], np.uint8)
    for outline in outlines:
        corners = np.rint(outline.points - 0.5).astype(np.int32)
        cv2.fillConvexPoly(mask, corners, 1)
        if margin:
            cv2.polylines(mask, [corners], True, 1, max(round(2 * margin * outline.side), 3))
    return mask


def _hull(points: Array) -> Array:
    return np.asarray(cv2.convexHull(points.reshape(-1, 2).astype(np.float32))).reshape(-1, 2)
