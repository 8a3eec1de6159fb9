import json

import numpy as np
import pytest
from sites import cases, labelled, validate

from parcelscope.evaluation.validation.bounds import cases_needed, trial_goal, upper_bound
from parcelscope.evaluation.validation.page import validation_page
from parcelscope.evaluation.validation.record import Validation

SITES, MOST_MISSES = 2_000_000, 30
NOISE = 3 * (0.05 * 0.95 / SITES) ** 0.5  # three standard errors of a simulated share near 5%


def share_that_passes(rate, goal):
    """Each site watches every parcel, and stops at the first moment when `goal(misses)` parcels have been checked."""
    random, next_miss, passed = np.random.default_rng(0), np.zeros(SITES), np.zeros(SITES, bool)
    for misses in range(MOST_MISSES):
        next_miss += random.geometric(rate, SITES)
        passed |= next_miss > goal(misses)
    return passed.mean()


def test_none_in_1500_releases_proves_2_in_1000():
    assert upper_bound(0, 1500) == pytest.approx(1 - 0.05 ** (1 / 1500))
    assert (trial_goal(0, 0.002), trial_goal(0, 0.02)) == (1500, 149)


@pytest.mark.parametrize("limit", [0.002, 0.02])
def test_a_site_just_over_the_limit_passes_at_most_5_percent_of_the_time_however_it_stops(limit):
    assert share_that_passes(1.01 * limit, lambda misses: trial_goal(misses, limit)) <= 0.05
    assert share_that_passes(limit, lambda misses: trial_goal(misses, limit)) <= 0.05 + NOISE


def test_testing_the_plain_bound_after_every_parcel_would_break_it():
    assert share_that_passes(0.00202, lambda misses: cases_needed(misses, 0.002)) > 0.15


def test_starting_again_after_every_miss_gains_nothing():
    chances = [(1 - 0.002) ** trial_goal(0, 0.002, chances_used=used) for used in range(500)]
    assert sum(chances) <= 0.05


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        (cases(intact=29) + cases(caught=30, staged=True), None),
        (cases(intact=28) + cases(caught=30, staged=True) + cases(intact=5, staged=True), "1 more checked releases"),
        (cases(intact=29) + cases(caught=29, staged=True), "caught 29 severe parcels, and must catch 30"),
        (cases(intact=29) + cases(caught=30, missed=4, staged=True), "caught 30 severe parcels, and must catch 36"),
        (cases(intact=29, missed=1, caught=30), "16 more checked releases"),
    ],
)
def test_the_promise_about_releases_needs_clean_releases_and_caught_parcels(tmp_path, rows, fault):
    record = validate(labelled(tmp_path / "site", rows), automation={"severe_per_1000_released": 100})
    assert (record.passed, (fault or "") in " ".join(record.faults)) == (fault is None, True)
    assert "100 in 1,000" in validation_page(record)
    assert Validation.model_validate_json(record.model_dump_json()).id == record.id
    if fault:
        with pytest.raises(ValueError, match="does not follow from its counts"):
            Validation.model_validate(json.loads(record.model_dump_json()) | {"passed": True, "faults": []})


def test_staged_parcels_do_not_prove_a_miss_rate(tmp_path):
    record = validate(labelled(tmp_path / "site", cases(caught=1, intact=1) + cases(caught=9, staged=True)))
    assert record.misses.severe == 1
