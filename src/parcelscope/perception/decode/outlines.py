"""From a coarse field of logits to smooth outlines, which scale to any photo without a full-size mask."""

import cv2
import numpy as np

from parcelscope.perception.outputs import Array


def trace(field: Array, *, least: float = 0.0) -> list[Array]:
    """Outlines of where `field` is positive, each (n, 2) in shares of the field, largest first.

    Holes are filled, and parts under `least` times the largest are dropped.
    """
    padded = cv2.copyMakeBorder(field, 1, 1, 1, 1, cv2.BORDER_REPLICATE)  # so that an outline can reach the very edge
    contours, _ = cv2.findContours((padded > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    areas = [cv2.contourArea(contour) for contour in contours]
    kept = [index for index in np.argsort(areas)[::-1] if areas[index] > least * max(areas)]
    return [np.clip((_onto_zero(padded, contours[index][:, 0]) - 0.5) / field.shape[::-1], 0, 1) for index in kept]


def _onto_zero(field: Array, points: Array) -> Array:
    """Move each point from the last positive cell to where the field crosses zero, by one Newton step."""
    (x, y), (rows, columns) = points.T, field.shape
    here = field[y, x]
    left, right = field[y, np.maximum(x - 1, 0)], field[y, np.minimum(x + 1, columns - 1)]
    above, below = field[np.maximum(y - 1, 0), x], field[np.minimum(y + 1, rows - 1), x]
    # Only the fall towards the outside counts: logits level off inside, which would halve a central difference.
    fall = np.maximum(here - np.array([[left, right], [above, below]]), 0)  # (axis, side, n)
    downhill = np.where(fall[:, 1] > fall[:, 0], fall[:, 1], -fall[:, 0])
    step = downhill * here / ((downhill**2).sum(0) + 1e-9)
    on_frame = (x == 0) | (y == 0) | (x == columns - 1) | (y == rows - 1)
    return np.asarray(points + (np.clip(step, -1, 1) * ~on_frame).T)
