"""Confidence bounds on the share of severe parcels that are released, which is called the miss rate."""

import bisect

from scipy.special import betaincinv

CONFIDENCE = 0.95  # one-sided


def upper_bound(released: int, severe: int, sample_rate: float = 1) -> float:
    """Return the upper 95% bound on the miss rate, when `released` of `severe` parcels were seen to be released.

    This is Clopper and Pearson's exact bound, widened if people checked only a share `sample_rate` of releases. A miss
    then had at least that chance of being seen, and a caught parcel at most a chance of 1. So the true odds of a miss
    are at most the observed odds divided by `sample_rate`. Giving each observed miss a larger weight would not be
    enough: with no miss observed, it would not widen the bound at all.

    >>> round(upper_bound(released=0, severe=149), 4)
    0.0199
    """
    if released >= severe:
        return 1.0
    bound = float(betaincinv(released + 1, severe - released, CONFIDENCE))  # a quantile of the beta distribution
    return bound / (bound + sample_rate * (1 - bound))


def cases_needed(released: int, limit: float, sample_rate: float = 1) -> int:
    """Return the fewest severe parcels among which `released` misses keep the upper bound under `limit`.

    >>> cases_needed(released=1, limit=0.02)
    236
    """
    return bisect.bisect(range(2**31), False, key=lambda severe: upper_bound(released, severe, sample_rate) < limit)
