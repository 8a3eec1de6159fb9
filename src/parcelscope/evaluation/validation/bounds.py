"""Confidence bounds on misses: their share of the severe parcels, or of the released ones."""

import bisect

from scipy.special import betaincinv

CONFIDENCE = 0.95  # one-sided
FIRST_RISK = 0.0497  # the part of the 5% that a trial spends on its first chance to pass
LATER_RISK = 1 - CONFIDENCE - FIRST_RISK


def upper_bound(released: int, severe: int, sample_rate: float = 1, confidence: float = CONFIDENCE) -> float:
    """Return the upper 95% bound on the miss rate, when `released` of `severe` parcels were seen to be released.

    This is Clopper and Pearson's exact bound, widened if people checked only a share `sample_rate` of releases. A miss
    then had at least that chance of being seen, and a caught parcel at most a chance of 1. So the true odds of a miss
    are at most the observed odds divided by `sample_rate`. Giving each observed miss a larger weight would not be
    enough: with no miss observed, it would not widen the bound at all.

    The bound on the share of released parcels that are severe is the same, with their number in place of `severe`.

    >>> round(upper_bound(released=0, severe=149), 4)
    0.0199
    """
    if released >= severe:
        return 1.0
    bound = float(betaincinv(released + 1, severe - released, confidence))  # a quantile of the beta distribution
    return bound / (bound + sample_rate * (1 - bound))


def cases_needed(released: int, limit: float, sample_rate: float = 1, confidence: float = CONFIDENCE) -> int:
    """Return the fewest severe parcels among which `released` misses keep the upper bound under `limit`.

    >>> cases_needed(released=1, limit=0.02)
    236
    """
    return bisect.bisect(
        range(2**31), False, key=lambda severe: upper_bound(released, severe, sample_rate, confidence) < limit
    )


def trial_goal(misses: int, limit: float, chances_used: int = 0) -> int:
    """Return how many checked parcels a trial needs in order to pass, once it has found `misses`.

    A trial is watched as it runs, and passes as soon as it can. If it tested the 95% bound after every parcel, a site
    over the limit would get many chances, and would pass far more often than 5% of the time. So a trial has one chance
    for each number of misses, and all the chances share the 5%. The first gets nearly all of it. Chance k gets
    1 / (k (k + 1)) of the rest, and these fractions add up to 1.

    Args:
        misses: Severe parcels that were recommended for release.
        limit: The promised limit on their share.
        chances_used: By earlier trials of the same model. Starting again gives none of them back.

    >>> trial_goal(misses=0, limit=0.002)
    1500
    """
    chance = chances_used + misses
    risk = LATER_RISK / (chance * (chance + 1)) if chance else FIRST_RISK
    return cases_needed(misses, limit, confidence=1 - risk)
