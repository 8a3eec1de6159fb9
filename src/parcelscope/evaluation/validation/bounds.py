"""How many severe parcels might be released, given how many were."""

import bisect
import math

import numpy as np

RISK = 0.05  # one-sided


def upper_bound(released: int, severe: int, sample_rate: float = 1) -> float:
    """The upper 95% bound on the share of severe parcels that are released.

    It is Clopper and Pearson's exact bound, widened for what a sample hides. A miss reached a person with a chance of
    at least `sample_rate`, and a catch with at most 1, so a miss's true odds are at most those seen over that rate.
    Weighting only the misses that were seen would not do: with none seen, it would not widen the bound at all.
    """
    if released >= severe:
        return 1.0
    counts = np.arange(released + 1)
    ways = np.array([math.lgamma(severe + 1) - math.lgamma(k + 1) - math.lgamma(severe - k + 1) for k in counts])
    low, high = 0.0, 1.0
    for _ in range(50):  # SciPy has this, and is no part of the base install
        share = (low + high) / 2
        so_few = np.exp(ways + counts * math.log(share) + (severe - counts) * math.log1p(-share)).sum()
        low, high = (share, high) if so_few > RISK else (low, share)
    return high / (high + sample_rate * (1 - high))


def cases_needed(released: int, limit: float, sample_rate: float = 1) -> int:
    """The fewest severe cases among which `released` misses keep the bound under `limit`."""
    return bisect.bisect(range(2**31), False, key=lambda severe: upper_bound(released, severe, sample_rate) < limit)
