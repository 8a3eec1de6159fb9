"""Comparing one predicted box or mask with one reference, for `compare`."""

import math
from dataclasses import dataclass
from typing import Literal

from parcelscope.evaluation.figures import Shape, share
from parcelscope.geometry import Box, Mask, mask_scores

Kind = Literal["tight", "shifted", "oversized", "undersized", "missing", "extra"]
TIGHT = 0.9  # the IoU from which an overlap is tight
LOPSIDED = 4  # if extra pixels are this many times the missed ones, or the reverse, the size is wrong

_READINGS: dict[Kind, str] = {
    "tight": "the prediction covers nearly the same pixels as the reference",
    "shifted": "the prediction both misses part of the reference and covers more besides",
    "oversized": "the prediction errs mostly by covering more than the reference",
    "undersized": "the prediction errs mostly by leaving part of the reference out",
    "missing": "nothing was predicted where the reference has an object",
    "extra": "something was predicted where the reference has nothing",
}


@dataclass(frozen=True, slots=True)
class Comparison:
    """Areas are in pixels, and the accuracies are None unless the size of the frame is known."""

    shape: Shape
    reference_area: float
    prediction_area: float
    intersection: float
    union: float
    missed: float
    extra: float
    iou: float | None
    frame_area: float | None
    pixel_accuracy: float | None
    baseline_accuracy: float | None
    kind: Kind | None
    sentence: str


def compare_boxes(reference: Box | None, prediction: Box | None, frame: Box | None = None) -> Comparison:
    """Compare two boxes. None stands for no object. Raise `ValueError` if a box reaches outside `frame`.

    >>> result = compare_boxes(Box(2, 1, 6, 5), Box(3, 1, 7, 5))
    >>> result.iou, result.kind
    (0.6, 'shifted')
    """
    for box in (reference, prediction):
        if frame and box and box & frame != box:
            raise ValueError(f"box {list(box)} reaches outside the {frame.width:g}x{frame.height:g} frame")
    both = reference & prediction if reference and prediction else None
    truth, found, shared = (box.area if box else 0 for box in (reference, prediction, both))
    if not math.isfinite(truth + found):
        raise ValueError("a box is too large to measure")
    return _comparison("box", shared, truth - shared, found - shared, frame.area if frame else None)


def compare_masks(reference: Mask, prediction: Mask) -> Comparison:
    """Compare two masks of the same size."""
    scores = mask_scores(reference, prediction)
    return _comparison("mask", scores.shared, scores.missed, scores.extra, scores.pixels)


def _comparison(shape: Shape, shared: float, missed: float, extra: float, pixels: float | None) -> Comparison:
    union = shared + missed + extra
    iou, kind = share(shared, union), _kind(shared, missed, extra)
    sentence = "Both are empty, so there is no overlap to measure, and nothing shows that an object would be found."
    if kind:
        reading = "the two do not touch" if kind == "shifted" and not shared else _READINGS[kind]
        sentence = (
            f"An IoU of {iou:.3f} shows that {reading}; it does not show that the class or the reference is right, "
            "or that the parcel is undamaged, and it is not a probability."
        )
    return Comparison(
        shape=shape,
        reference_area=shared + missed,
        prediction_area=shared + extra,
        intersection=shared,
        union=union,
        missed=missed,
        extra=extra,
        iou=iou,
        frame_area=pixels,
        pixel_accuracy=(pixels - missed - extra) / pixels if pixels else None,
        baseline_accuracy=(pixels - shared - missed) / pixels if pixels else None,
        kind=kind,
        sentence=sentence,
    )


def _kind(shared: float, missed: float, extra: float) -> Kind | None:
    if not shared:
        if missed:
            return "shifted" if extra else "missing"
        return "extra" if extra else None
    if shared >= TIGHT * (shared + missed + extra):
        return "tight"
    if extra >= LOPSIDED * missed:
        return "oversized"
    return "undersized" if missed >= LOPSIDED * extra else "shifted"
