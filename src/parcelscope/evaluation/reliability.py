"""The points of a calibration plot: what was predicted, beside how often it happened."""

from dataclasses import dataclass

import numpy as np
from hotcoco.metrics import calibration_curve
from numpy.typing import ArrayLike


@dataclass(frozen=True, slots=True)
class Bin:
    """Probabilities from `low` up to `high`; the last bin includes 1. An empty bin has no means."""

    low: float
    high: float
    count: int
    predicted: float | None
    observed: float | None


def reliability(probabilities: ArrayLike, happened: ArrayLike, bins: int = 10) -> list[Bin]:
    p, outcomes = np.asarray(probabilities, dtype=np.float64), np.asarray(happened, dtype=np.bool_)
    if p.ndim != 1 or p.shape != outcomes.shape or not ((p >= 0) & (p <= 1)).all() or bins < 1:
        raise ValueError("a calibration plot needs probabilities from 0 to 1, one outcome each, and at least one bin")
    return [
        Bin(one["bin_lower"], one["bin_upper"], one["count"], one["avg_confidence"], one["avg_accuracy"])
        if one["count"]
        else Bin(one["bin_lower"], one["bin_upper"], 0, None, None)
        for one in calibration_curve(p.tolist(), outcomes.tolist(), n_bins=bins)
    ]
