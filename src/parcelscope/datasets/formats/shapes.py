"""Turning the points that a person drew into an `Instance`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parcelscope.datasets.dataset import ImageInfo
from parcelscope.datasets.files import blaming
from parcelscope.datasets.objects import Floats, Instance
from parcelscope.geometry import Box, Mask

MAX_OUTLINE = 2_000_000  # pixels around one object
ROTATION = "rotation"  # the attribute in which CVAT stores a box's angle


class NoAreaError(ValueError):
    """A shape that covers nothing. It is usually a stray click, so readers skip it with a note."""


@contextmanager
def shape_at(path: Path, place: str, notes: list[str]) -> Iterator[None]:
    """Wrap the reading of one shape. A shape with no area is added to `notes`; any other fault refuses the file."""
    with blaming(path, place):
        try:
            yield
        except NoAreaError as error:
            notes.append(f"{path}, {place}: {error}")


def drawn_box(label: str, points: ArrayLike, image: ImageInfo) -> Instance:
    """Return the box around `points`, (n, 2) as x, y, cut to the photo."""
    xy = np.asarray(points, dtype=np.float64).reshape(-1, 2)
    if not np.isfinite(xy).all():
        raise ValueError("a coordinate is not finite")
    xy = xy.clip(0, (image.width, image.height))
    if not len(xy) or not np.ptp(xy, axis=0).all():
        raise NoAreaError("skipped a shape with no area inside the photo")
    return Instance(label, Box.around(xy))


def drawn_polygon(label: str, points: ArrayLike, image: ImageInfo) -> Instance:
    """Return the polygon through `points`, (n, 2) as x, y, as a mask with its box."""
    xy = np.asarray(points, dtype=np.float64).reshape(-1, 2)
    if len(xy) < 3:
        raise NoAreaError("skipped a polygon of fewer than three points")
    box = drawn_box(label, xy, image).box
    mask = polygon_mask([xy], image)
    if not mask.area:
        raise NoAreaError("skipped a polygon that covers no pixel")
    return Instance(label, box, mask)


def polygon_mask(polygons: Sequence[ArrayLike], image: ImageInfo) -> Mask:
    """Fill `polygons`. That takes memory in proportion to their length, so absurdly long ones are refused first."""
    outlines = [np.reshape(polygon, (-1, 2)) for polygon in polygons]
    if not all((np.abs(outline) <= MAX_OUTLINE).all() for outline in outlines):
        raise ValueError("a polygon has a point far outside the photo")
    length = sum(np.abs(outline - np.roll(outline, 1, axis=0)).sum() for outline in outlines)
    if length > MAX_OUTLINE:
        raise ValueError(f"an outline is over the limit of {MAX_OUTLINE:,} pixels in length")
    return Mask.from_polygons(outlines, image.width, image.height)


def rotated_corners(centre: ArrayLike, size: ArrayLike, degrees: float) -> Floats:
    """Return the (4, 2) corners of a box that is turned clockwise about its centre."""
    if not math.isfinite(degrees):
        raise ValueError("a rotation is not finite")
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.divide(size, 2)
    corners = np.asarray(centre) + offsets @ np.array([(cos, sin), (-sin, cos)])
    return np.asarray(corners.round(9))  # so that a quarter turn is exact


def stated_rotation(attributes: Mapping[str, Any]) -> float:
    """Return CVAT's angle in degrees, or 0. An attribute of that name that is no number is the user's own."""
    try:
        return float(attributes.get(ROTATION, 0))
    except (TypeError, ValueError):
        return 0
