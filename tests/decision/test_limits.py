import pytest
from fakes import scan, sighting
from hypothesis import given
from hypothesis import strategies as st

from parcelscope.decision import Policy, SettingsError
from parcelscope.decision.limits import Circumstances, apply_limits
from parcelscope.record import BY_CAUTION

ADVICE = {p: scan([sighting(p)]).recommendation for p in (0.02, 0.1, 0.9)}  # release, review, hold
POLICY = Policy(
    review_capacity=3, required_inspection={"attributes": {"service": ["Medical", "très cher"]}, "sample_rate": 0.25}
)


@pytest.mark.parametrize(
    ("p", "known", "action", "chance", "sampled"),
    [
        (0.02, Circumstances({}, 0, False, 0.25), "release", 0.25, False),
        (0.02, Circumstances({}, 9, False, 0.9), "release", 0.25, False),
        (0.02, Circumstances({}, 0, False, 0.24), "review", 0.25, True),
        (0.02, Circumstances({}, 3, False, 0.24), "hold", 0.25, True),
        (0.02, Circumstances({" SERVICE": "medical "}, 0, False, 0.0), "review", 1, False),
        (0.02, Circumstances({"service": "tre\u0300s\xa0cher"}, 0, False, 0.9), "review", 1, False),
        (0.02, Circumstances({"service": "standard"}, 0, False, 0.9), "release", 0.25, False),
        (0.02, Circumstances({}, 0, True, 0.9), "review", 1, False),
        (0.02, Circumstances({}, 0, False, 0.9, released_before=True), "review", 1, False),
        (0.1, Circumstances({}, 2, False, 0.0), "review", 1, False),
        (0.1, Circumstances({}, 3, False, 0.0), "hold", 1, False),
    ],
)
def test_routing(p, known, action, chance, sampled):
    routing = apply_limits(ADVICE[p], POLICY, known)
    assert (routing.recommendation.action, routing.review_chance, routing.sampled) == (action, chance, sampled)


@given(st.sampled_from(list(ADVICE.values())), st.integers(0, 5), st.booleans(), st.floats(0, 1, exclude_max=True))
def test_limits_only_add_caution_and_say_why(advice, queued, unreleased, draw):
    after = apply_limits(advice, POLICY, Circumstances({}, queued, unreleased, draw)).recommendation
    assert BY_CAUTION.index(after.action) >= BY_CAUTION.index(advice.action)
    assert after.action in after.permitted_actions
    assert after.action == advice.action or len(after.reasons) > len(advice.reasons)


@pytest.mark.parametrize(
    "text", ["review_capacity = -1", "review_capacity = true", "required_inspection.sample_rate = 5"]
)
def test_limits_out_of_range_are_refused_by_name(text):
    with pytest.raises(SettingsError, match=text.split()[0]):
        Policy.from_toml(text, "dock.toml")
