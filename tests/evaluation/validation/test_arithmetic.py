import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from parcelscope.evaluation.reliability import reliability
from parcelscope.evaluation.validation.bounds import cases_needed, upper_bound
from parcelscope.evaluation.validation.queueing import Staffing


@given(st.integers(0, 300), st.integers(1, 5000))
def test_the_bound_is_clopper_and_pearsons(released, caught):
    assert upper_bound(released, released + caught) == pytest.approx(beta.ppf(0.95, released + 1, caught), rel=1e-7)


def test_two_percent_takes_149_severe_cases():
    assert upper_bound(0, 149) < 0.02 < upper_bound(0, 148)
    assert [cases_needed(released, 0.02) for released in (0, 1)] == [149, 236]
    assert cases_needed(0, 0.02, sample_rate=0.1) > 1400
    assert upper_bound(0, 0) == upper_bound(3, 3) == 1


@pytest.mark.parametrize("rate", [1, 0.3, 0.05])
def test_the_bound_holds_when_few_releases_are_looked_at(rate):
    generator, truth = np.random.default_rng(0), 0.05
    missed = generator.binomial(300, truth, 400)
    seen = generator.binomial(missed, rate)
    held = [upper_bound(int(k), int(k + 300 - all), rate) >= truth for k, all in zip(seen, missed, strict=True)]
    assert np.mean(held) >= 0.94


@pytest.mark.parametrize(
    ("arrivals", "reviewers", "delay"),
    [(30, 1, 120), (60, 2, 80), (60, 1, None)],  # 1 / (service rate - arrival rate); a wait of a third of a review
)
def test_the_delay_matches_the_textbook_queues(arrivals, reviewers, delay):
    staffing = Staffing(arrivals_per_hour=2 * arrivals, reviewers=reviewers, review_seconds=60)
    assert staffing.delay_seconds(0.5) == pytest.approx(delay)


def test_weights_move_a_bins_means_and_not_its_count():
    (only,) = reliability([0.2, 0.6], [False, True], bins=1, weights=[3, 1])
    assert (only.count, only.predicted, only.observed) == pytest.approx((2, 0.3, 0.25))
