"""How much two shapes agree. An overlap is never a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parcelscope.geometry.box import Box
from parcelscope.geometry.mask import Mask

OneBox = Box | Sequence[float]
ManyBoxes = Sequence[OneBox] | NDArray[Any]


@overload
def box_iou(a: OneBox, b: OneBox) -> float: ...  # type: ignore[overload-overlap]  # [] fits both, and is a set
@overload
def box_iou(a: OneBox | ManyBoxes, b: OneBox | ManyBoxes) -> NDArray[np.float64]: ...
def box_iou(a: OneBox | ManyBoxes, b: OneBox | ManyBoxes) -> float | NDArray[np.float64]:
    """The intersection over union (IoU) of boxes.

    Args:
        a, b: Each is one box or a list of boxes. A box is a `Box`, or x_min, y_min, x_max, y_max.

    Returns:
        A float for two boxes. If either is a list, a matrix with a row for each of `a` and a column for each of `b`.

    Raises:
        ValueError: If a box is not four finite numbers, or has no area.

    >>> box_iou((0, 0, 10, 10), (0, 0, 10, 5))
    0.5
    """
    first, second = _coordinates(a), _coordinates(b)
    matrix = iou_matrix(first.reshape(-1, 4), second.reshape(-1, 4))
    return float(matrix[0, 0]) if first.ndim == second.ndim == 1 else matrix


def nms(boxes: ManyBoxes, scores: ArrayLike, iou_threshold: float, classes: ArrayLike | None = None) -> list[int]:
    """Greedy non-maximum suppression: drop each box that overlaps a better one too much.

    Args:
        boxes: Each as a `Box`, or as x_min, y_min, x_max, y_max.
        scores: One for each box. Boxes with equal scores keep their order.
        iou_threshold: A box is dropped if its IoU with a kept box is above this. One at exactly this value stays.
        classes: One for each box. If given, a box only suppresses boxes of its own class.

    Returns:
        The indices of the boxes that are kept, best first.

    Raises:
        ValueError: If a box or score is not valid, the lengths differ, or the threshold is outside 0 to 1.

    >>> nms([(0, 0, 10, 10), (1, 0, 11, 10), (50, 0, 60, 10)], [0.8, 0.9, 0.7], iou_threshold=0.5)
    [1, 2]
    """
    corners = _coordinates(boxes).reshape(-1, 4)
    ranks = _numbers(scores, "scores")
    labels = np.zeros(len(corners)) if classes is None else np.asarray(classes)
    if not ranks.shape == labels.shape == (len(corners),):
        raise ValueError(f"{len(corners)} boxes need one score each, and one class each if classes are given")
    if not 0 <= iou_threshold <= 1:
        raise ValueError(f"iou_threshold must be between 0 and 1, not {iou_threshold}")
    kept, waiting = [], np.argsort(-ranks, kind="stable")
    while waiting.size:
        best, rest = waiting[0], waiting[1:]
        kept.append(int(best))
        overlaps = iou_matrix(corners[[best]], corners[rest])[0]
        waiting = rest[(overlaps <= iou_threshold) | (labels[rest] != labels[best])]
    return kept


@dataclass(frozen=True, slots=True)
class MaskScores:
    """Pixel counts of a prediction against its reference, and the figures that follow from them."""

    shared: int
    missed: int
    extra: int
    pixels: int

    @property
    def union(self) -> int:
        return self.shared + self.missed + self.extra

    @property
    def iou(self) -> float | None:
        """None if both masks are empty."""
        return self.shared / self.union if self.union else None

    @property
    def pixel_accuracy(self) -> float:
        return (self.pixels - self.missed - self.extra) / self.pixels

    @property
    def baseline_accuracy(self) -> float:
        """What predicting background everywhere would score. Show it beside any pixel accuracy."""
        return (self.pixels - self.shared - self.missed) / self.pixels


def mask_scores(reference: Mask | ArrayLike, prediction: Mask | ArrayLike) -> MaskScores:
    """Compare a predicted mask with the true one.

    Args:
        reference, prediction: Each is a `Mask`, or a (height, width) array of zeros and ones.

    Returns:
        The counts of shared, missed and extra pixels, with the IoU and the pixel accuracy.

    Raises:
        ValueError: If an array is not binary, or the two differ in shape.

    >>> scores = mask_scores([[1, 1, 0, 0]], [[1, 0, 0, 0]])
    >>> scores.iou, scores.pixel_accuracy, scores.baseline_accuracy
    (0.5, 0.75, 0.5)
    """
    truth, found = (mask if isinstance(mask, Mask) else Mask.from_array(mask) for mask in (reference, prediction))
    shared = (truth & found).area
    return MaskScores(shared, truth.area - shared, found.area - shared, truth.width * truth.height)


def iou_matrix(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    """`box_iou` for (n, 4) and (m, 4) arrays that are known to hold boxes. It checks nothing, and so is quicker."""
    (left, top, right, bottom), (other_left, other_top, other_right, other_bottom) = a.T[..., None], b.T
    width = np.maximum(np.minimum(right, other_right) - np.maximum(left, other_left), 0)  # (n, m)
    height = np.maximum(np.minimum(bottom, other_bottom) - np.maximum(top, other_top), 0)
    areas = (right - left) * (bottom - top) + (other_right - other_left) * (other_bottom - other_top)
    shared = width * height
    return np.asarray(shared / (areas - shared))


def _coordinates(boxes: OneBox | ManyBoxes) -> NDArray[np.float64]:
    """An array of shape (4,) for one box, or (n, 4) for a list. Each box is checked as `Box` checks it."""
    corners = _numbers(boxes, "boxes")
    if corners.shape == (0,):
        return corners.reshape(0, 4)
    if corners.ndim not in (1, 2) or corners.shape[-1] != 4:
        raise ValueError(f"a box is x_min, y_min, x_max, y_max; got shape {corners.shape}")
    flat = (corners[..., 2:] <= corners[..., :2]).any(axis=-1)
    if flat.any():
        raise ValueError(f"box {corners[flat][0].tolist()} has no area; the order is x_min, y_min, x_max, y_max")
    if (np.abs(corners) > 1e150).any():  # the area would overflow
        raise ValueError("a box is too large to measure")
    return corners


def _numbers(values: object, name: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be finite")
    return numbers
