"""The windows on a photo that the network is shown. Training on a site's photos frames them the same way."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from parcelscope.geometry import Box
from parcelscope.perception.outputs import SIDE, Array

TILE_OVERLAP = 1 / 3  # so that a parcel of up to a third of a tile lies whole in one
LEAST_WINDOW = SIDE / 3  # enlarged further, any speck would fill a look as a parcel does
MOST_TILES = 12  # along a side, however long and narrow the photo


def close_size(extent: ArrayLike, context: float) -> Array:
    """The width and height of a close look at a parcel of this width and height: halfway to a square."""
    size = np.asarray(extent)
    return np.asarray(np.maximum(np.sqrt(size * size.max()) * context, LEAST_WINDOW))


def close_window(box: Box, frame: Box, context: float) -> Box:
    """The window for a close look at `box`, kept inside `frame`."""
    return frame.window(box.corners.mean(0), close_size([box.width, box.height], context))


def tiles(window: Box) -> Iterator[Box]:
    """Overlapping windows, about square, that cover this one at a larger scale."""
    size, stride = np.array([window.width, window.height]), 1 - TILE_OVERLAP
    side = max(size.max() / (1 + stride), size.min() * stride) if size.max() < 2 * size.min() else size.min()
    counts = np.array(
        [min(max(1, math.floor((length / side - TILE_OVERLAP) / stride + 0.7)), MOST_TILES) for length in size]
    )
    tile = size / (counts * stride + TILE_OVERLAP)
    for place in np.ndindex(*counts):
        corner = window.corners[0] + tile * stride * place
        yield Box(*corner, *(corner + tile))
