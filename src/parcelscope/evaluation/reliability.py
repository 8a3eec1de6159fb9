"""The points of a calibration plot: what was predicted, beside how often it happened."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, slots=True)
class Bin:
    """Probabilities from `low` up to `high`; the last bin includes 1. An empty bin has no means."""

    low: float
    high: float
    count: int
    predicted: float | None
    observed: float | None


def reliability(
    probabilities: ArrayLike, happened: ArrayLike, bins: int = 10, weights: ArrayLike | None = None
) -> list[Bin]:
    """Sort `probabilities` into `bins` of equal width, and compare each bin's mean with how often it `happened`.

    `weights` correct a biased sample. They apply to the means, and not to `count`.

    Raises:
        ValueError: If a probability is outside 0 to 1, or the lengths differ.

    Example:
        >>> reliability([0.1, 0.75, 0.75], [False, True, False], bins=2)[1]
        Bin(low=0.5, high=1.0, count=2, predicted=0.75, observed=0.5)
    """
    p, outcomes = np.asarray(probabilities, dtype=np.float64), np.asarray(happened, dtype=np.bool_)
    if p.ndim != 1 or p.shape != outcomes.shape or not ((p >= 0) & (p <= 1)).all() or bins < 1:
        raise ValueError("a calibration plot needs probabilities from 0 to 1, one outcome each, and at least one bin")
    weight = np.ones_like(p) if weights is None else np.asarray(weights, dtype=np.float64)
    place = np.minimum((p * bins).astype(int), bins - 1)

    def summary(number: int) -> Bin:
        inside = place == number
        predicted, observed = (
            float(np.average(values[inside], weights=weight[inside])) if inside.any() else None
            for values in (p, outcomes)
        )
        return Bin(number / bins, (number + 1) / bins, int(inside.sum()), predicted, observed)

    return [summary(number) for number in range(bins)]
