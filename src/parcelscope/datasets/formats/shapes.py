"""From the points that a person drew to an `Instance`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from parcelscope.datasets.dataset import ImageInfo
from parcelscope.datasets.files import blaming
from parcelscope.datasets.objects import Instance
from parcelscope.geometry import Box, Mask

MAX_OUTLINE = 2_000_000  # pixels around one object


class NoAreaError(ValueError):
    """A shape that covers nothing. It is a slip of the hand, so readers skip it with a note."""


@contextmanager
def shape_at(path: Path, place: str, notes: list[str]) -> Iterator[None]:
    """Reads one shape: one with no area is added to `notes`, and any other fault refuses the file."""
    with blaming(path, place):
        try:
            yield
        except NoAreaError as slip:
            notes.append(f"{path}, {place}: {slip}")


def drawn_box(label: str, points: ArrayLike, image: ImageInfo) -> Instance:
    """The box around `points`, (n, 2) as x, y, cut to the frame."""
    xy = np.asarray(points, dtype=np.float64).reshape(-1, 2)
    if not np.isfinite(xy).all():
        raise ValueError("a coordinate is not finite")
    xy = xy.clip(0, (image.width, image.height))
    if not len(xy) or not np.ptp(xy, axis=0).all():
        raise NoAreaError("skipped a shape with no area inside the photo")
    return Instance(label, Box.around(xy))


def drawn_polygon(label: str, points: ArrayLike, image: ImageInfo) -> Instance:
    xy = np.asarray(points, dtype=np.float64).reshape(-1, 2)
    if len(xy) < 3:
        raise NoAreaError("skipped a polygon of fewer than three points")
    box, mask = drawn_box(label, xy, image).box, polygon_mask([xy], image)
    if not mask.area:
        raise NoAreaError("skipped a polygon that covers no pixel")
    return Instance(label, box, mask)


def polygon_mask(polygons: Sequence[ArrayLike], image: ImageInfo) -> Mask:
    """Drawing takes memory in proportion to an outline's length, so a wild one is refused first."""
    outlines = [np.reshape(polygon, (-1, 2)) for polygon in polygons]
    if not all((np.abs(outline) <= MAX_OUTLINE).all() for outline in outlines):
        raise ValueError("a polygon has a point far outside the photo")
    if sum(np.abs(outline - np.roll(outline, 1, axis=0)).sum() for outline in outlines) > MAX_OUTLINE:
        raise ValueError(f"an outline is over the limit of {MAX_OUTLINE:,} pixels in length")
    return Mask.from_polygons(outlines, image.width, image.height)
