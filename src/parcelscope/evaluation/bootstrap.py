"""Intervals, by drawing whole groups of photos with replacement. Photos of one parcel are not independent."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from parcelscope.datasets.objects import Floats, Indices
from parcelscope.evaluation.figures import Interval

BATCH = 50  # resamples held at a time
Statistic = Callable[[Floats], Mapping[str, Floats]]
"""From (resamples, images) weights to named figures, (resamples,) each, with NaN for undefined."""


def resampled(statistic: Statistic, groups: Indices, resamples: int, seed: int) -> dict[str, Floats]:
    """Each figure on the data as it is, and then on every resample. One seed draws the same groups for any model."""
    generator, count = np.random.default_rng(seed), int(groups.max()) + 1
    batches = [statistic(np.ones((1, len(groups))))]
    for start in range(0, resamples, BATCH):
        draws = generator.multinomial(count, np.full(count, 1 / count), size=min(BATCH, resamples - start))
        batches.append(statistic(draws[:, groups].astype(np.float64)))
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def intervals(figures: Mapping[str, Floats], lowest: float = 0) -> dict[str, Interval]:
    """The middle 95% of what `resampled` gave, within `lowest` and 1. An undefined figure has no interval.

    Repeated photos raise interpolated AP, on a large set by more than its spread, so each interval is moved until
    the median resample lies on the figure itself.
    """
    found = {}
    for name, values in figures.items():
        value, draws = float(values[0]), values[1:][~np.isnan(values[1:])]
        if len(draws) and not np.isnan(value):
            ends = np.percentile(draws, [2.5, 97.5]) - np.median(draws) + value
            found[name] = Interval(value, *ends.clip(lowest, 1).tolist())
    return found


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where `whole` is 0."""
    return np.asarray(np.divide(part, np.where(whole, whole, np.nan)))


def mean_of_defined(values: Floats) -> Floats:
    """Along the last axis."""
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))
