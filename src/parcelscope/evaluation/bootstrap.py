"""Bootstrap intervals. Whole groups of photos are resampled, because photos of one parcel are not independent."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from parcelscope.datasets.objects import Floats, Indices
from parcelscope.evaluation.figures import Interval

BATCH = 50  # resamples held at a time
Statistic = Callable[[Floats], Mapping[str, Floats]]
"""Takes weights of (resamples, images). Returns each figure by name as (resamples,), with NaN for undefined."""


def resampled(statistic: Statistic, groups: Indices, resamples: int, seed: int) -> dict[str, Floats]:
    """Return each figure on the original data, then on every resample. The same seed draws the same groups."""
    generator = np.random.default_rng(seed)
    count = int(groups.max()) + 1
    batches = [statistic(np.ones((1, len(groups))))]
    for start in range(0, resamples, BATCH):
        draws = generator.multinomial(count, np.full(count, 1 / count), size=min(BATCH, resamples - start))
        batches.append(statistic(draws[:, groups].astype(np.float64)))
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def intervals(figures: Mapping[str, Floats], lowest: float = 0) -> dict[str, Interval]:
    """Return the middle 95% of the values from `resampled`, clipped to `lowest` and 1. Undefined figures are left out.

    Repeating photos biases interpolated AP upward, on a large set by more than its spread. So each interval is shifted
    until the median of the resamples equals the figure on the original data.
    """
    found = {}
    for name, values in figures.items():
        value, draws = float(values[0]), values[1:][~np.isnan(values[1:])]
        if len(draws) and not np.isnan(value):
            ends = np.percentile(draws, [2.5, 97.5]) - np.median(draws) + value
            found[name] = Interval(value, *ends.clip(lowest, 1).tolist())
    return found


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """Divide, giving NaN where `whole` is 0."""
    return np.asarray(np.divide(part, np.where(whole, whole, np.nan)))


def mean_of_defined(values: Floats) -> Floats:
    """Return the mean along the last axis, leaving out NaN."""
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))
