import pytest
from fakes import scan, sighting
from hypothesis import given, settings
from hypothesis import strategies as st

from parcelscope.decision import Policy
from parcelscope.decision.limits import Circumstances, apply_limits
from parcelscope.decision.policy_changes import reasons_to_revalidate, replay


def losses(release=40, hold=6):
    costs = {"release": (0, release), "hold": (hold, 2), "review": (2, 3)}
    return {"losses": {action: {"absent": absent, "present": present} for action, (absent, present) in costs.items()}}


HARMLESS = [
    {"name": "Dock 2"},
    {"approved_by": "The night manager"},
    {"review_capacity": 0},
    {"fallback": "hold"},
    {"min_views_for_release": 2},
    {"permitted_actions": ["release", "hold"]},
    {"required_inspection": {"sample_rate": 0.5}},
    {"required_inspection": {"attributes": {"service": ["medical"]}}},
    losses(release=400),
    losses(hold=9),
]
RISKY = [
    {"base_rate": 0.01},
    {"required_inspection": {"damage_kinds": ["hole"]}},
    {"background": {"zone": [0.7, 0, 1, 1]}},
    {"automation": {"miss_limit": 0.1}},
    losses(release=4),
]


@pytest.mark.parametrize("change", HARMLESS + RISKY)
def test_which_changes_need_a_new_validation(change):
    assert any(reasons_to_revalidate(Policy(), Policy(**change))) == (change in RISKY)


def test_every_setting_has_been_judged_harmless_or_not():
    judged = {name for change in HARMLESS + RISKY for name in change}
    assert set(Policy.model_fields) - judged == {"schema_version", "severe_damage", "tie_order"}


@settings(max_examples=300)
@given(
    st.sampled_from([{}, *HARMLESS, *RISKY]),
    st.sampled_from([{}, *HARMLESS, *RISKY]),
    st.sampled_from([0.001, 0.02, 0.3]),
    st.sampled_from([[], ["wet"]]),
)
def test_a_change_that_needs_no_validation_causes_no_release(old, new, score, kinds):
    def releases(policy):
        advice = scan([sighting(score, kinds=kinds)], **policy).recommendation
        known = Circumstances({"service": "medical"}, 5, False, 0.3)
        return apply_limits(advice, Policy(**policy), known).recommendation.action == "release"

    if not any(reasons_to_revalidate(Policy(**old), Policy(**new))):
        assert releases(new) <= releases(old)


@given(st.floats(0.001, 0.999), st.floats(0.001, 0.9), st.sampled_from([4, 40, 400]))
def test_a_replay_agrees_with_inspecting_again(score, base_rate, loss):
    change = {"base_rate": base_rate, **losses(release=loss)}
    replayed, again = replay(scan([sighting(score)]), Policy(**change)), scan([sighting(score)], **change)
    assert replayed.assessment.p_severe == pytest.approx(again.assessment.p_severe)
    assert replayed.recommendation.action == again.recommendation.action
