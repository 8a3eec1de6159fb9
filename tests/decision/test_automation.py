import pytest
from fakes import IDENTITY, scan, sighting
from hypothesis import given
from hypothesis import strategies as st

from parcelscope.decision import Policy, SuppliedProbability
from parcelscope.decision.automation import Versions, is_routine
from parcelscope.decision.limits import Circumstances, apply_limits


@pytest.mark.parametrize(
    ("parcels", "settings", "routine"),
    [
        ([sighting(0.01)], {}, True),
        ([sighting(0.95, kinds=["crush"])], {}, True),
        ([sighting(0.3)], {}, False),
        ([sighting(0.95, kinds=["wet"])], {}, False),
        ([], {"fallback": "hold"}, False),
        ([sighting(0.95), sighting(0.01, doubts=["Hidden."])], {}, False),
        ([sighting(0.3)], {"permitted_actions": ("release", "hold")}, False),
        ([sighting(0.01)], {"permitted_actions": ("release", "hold"), "min_views_for_release": 2}, False),
    ],
)
def test_only_what_the_probability_alone_calls_for_is_routine(parcels, settings, routine):
    assert is_routine(scan(parcels, **settings), Policy(**settings)) == routine


def test_a_supplied_probability_was_never_validated():
    assert not is_routine(scan([sighting(0.9)], supplied=SuppliedProbability(p_severe=0, source="a")), Policy())


@given(st.sampled_from([0.01, 0.95]), st.booleans(), st.booleans(), st.integers(0, 2), st.floats(0, 1))
def test_a_rule_or_the_draw_always_takes_a_parcel_from_automation(score, medical, unreleased, queued, draw):
    rules = {"review_capacity": 1, "required_inspection": {"attributes": {"service": ["medical"]}, "sample_rate": 0.3}}
    advice = scan([sighting(score)], **rules).recommendation
    known = Circumstances({"service": "medical"} if medical else {}, queued, unreleased, draw, automated=True)
    routing = apply_limits(advice, Policy(**rules), known)
    assert routing.automatic == (not medical and not unreleased and draw >= 0.3)
    assert not routing.automatic or routing.recommendation == advice


def test_a_calibration_edited_by_hand_is_another_calibration():
    before, after = (Versions.of("fake", IDENTITY.model_copy(update={"slope": slope}), Policy()) for slope in (1, 2))
    assert before.differences(after) == ["calibration"]
