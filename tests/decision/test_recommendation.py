import pytest
from fakes import DARK, IDENTITY, Scripted, blank, scan, sighting
from hypothesis import given
from hypothesis import strategies as st

from parcelscope import Inspector, Policy, SuppliedProbability
from parcelscope.decision.assessment import INCOMPLETE
from parcelscope.evidence import DAMAGE_KINDS, Perception

SOUND, CRUSHED = sighting(0.01), sighting(0.9, kinds=["crush"])
HIDDEN = sighting(0.01, doubts=["It is partly hidden."])
SCALE = SuppliedProbability(p_severe=0.42, source="the weighing scale")


def outcome(inspection):
    p_severe = inspection.assessment.p_severe
    return inspection.recommendation.action, p_severe and round(p_severe, 6)


def test_the_most_cautious_subject_of_all_views_decides():
    inspection = scan([SOUND], [sighting(0.2), CRUSHED])
    assert outcome(inspection) == ("hold", 0.9)
    assert [parcel.action for photo in inspection.photos for parcel in photo.parcels] == ["release", "review", "hold"]
    assert inspection.recommendation.expected_loss == {"release": 36, "hold": 2.4, "review": 2.9}


@pytest.mark.parametrize("fallback", ["review", "hold"])
@pytest.mark.parametrize(
    ("views", "options", "reason"),
    [
        ([[]], {}, "No parcel was found."),
        ([[SOUND], []], {}, "No parcel was found."),
        ([Perception((SOUND,), (DARK,))], {}, DARK),
        ([Perception((SOUND,), (DARK,))], {"supplied": SCALE}, DARK),
        ([[SOUND, HIDDEN]], {}, "Parcel 2: It is partly hidden."),
        ([[SOUND]], {"calibration": None}, "no calibration"),
        ([[SOUND]], {"calibration": IDENTITY.model_copy(update={"model_version": "other"})}, "no calibration"),
        ([[SOUND]], {"background": {"zone": (0.8, 0, 1, 1)}}, "in the station's zone"),
    ],
)
def test_no_assessment_means_no_probability_and_the_fallback(views, options, reason, fallback):
    inspection = scan(*views, fallback=fallback, **options)
    assert outcome(inspection) == (fallback, None)
    assert inspection.recommendation.expected_loss is None
    assert reason in inspection.recommendation.reasons[0]


def test_the_fallback_does_not_soften_a_hold():
    assert outcome(scan([CRUSHED, HIDDEN])) == ("hold", None)


@pytest.mark.parametrize("kind", DAMAGE_KINDS)
def test_some_kinds_need_a_person_whatever_the_probability(kind):
    marked, needed = [sighting(0.01, kinds=[kind])], kind in ("hole", "tear", "wet", "open")
    assert outcome(scan(marked)) == ("review" if needed else "release", 0.01)
    assert outcome(scan(marked, permitted_actions=("release", "hold")))[0] == ("hold" if needed else "release")


def test_a_release_needs_enough_different_views():
    assert outcome(scan([SOUND], [SOUND], min_views_for_release=2)) == ("release", 0.01)
    inspector = Inspector(Scripted([SOUND], [SOUND]), IDENTITY, Policy(min_views_for_release=2))
    twice = inspector.inspect(blank(), blank())
    assert outcome(twice) == ("review", 0.01)
    assert "2 different views" in twice.recommendation.reasons[-1]


def test_the_probability_follows_the_base_rate():
    assert outcome(scan([sighting(0.1)], base_rate=0.5)) == ("review", 0.5)


def test_a_supplied_probability_replaces_the_calibration_and_keeps_its_source():
    inspection = scan([SOUND], calibration=None, supplied=SCALE)
    assert inspection.recommendation.expected_loss == {"release": 16.8, "hold": 4.32, "review": 2.42}
    assert (inspection.assessment.source, inspection.assessment.measured_on) == ("supplied", "the weighing scale")
    with pytest.raises(ValueError, match="source"):
        SuppliedProbability(p_severe=0.1, source=" ")


def test_a_photo_whose_search_stopped_at_a_wreck_keeps_its_probability_but_is_never_released():
    stopped = Perception((CRUSHED,), complete=False)
    assert outcome(scan(stopped)) == ("hold", 0.9)
    unharmed = SuppliedProbability(p_severe=0, source="a shock logger")
    assert outcome(scan([CRUSHED], supplied=unharmed)) == ("release", 0)
    inspection = scan(stopped, supplied=unharmed)
    assert (outcome(inspection), inspection.photos[0].doubts) == (("review", None), (INCOMPLETE,))


sightings = st.builds(
    sighting,
    st.sampled_from([0.001, 0.04, 0.06, 0.6, 0.99]),
    st.sampled_from([(20, 10, 120, 90), (150, 10, 160, 20)]),
    st.sampled_from([(), (), ("tear",), ("hole",)]),
    st.sampled_from([(), (), (), ("Too small.",)]),
)


@given(
    st.lists(st.lists(sightings, max_size=2), min_size=1, max_size=2),
    st.sampled_from([("release", "hold"), ("release", "review"), ("hold", "review"), ("hold",), ("review",)]),
)
def test_release_is_earned(views, permitted):
    free, narrowed = scan(*views).recommendation.action, scan(*views, permitted_actions=permitted).recommendation.action
    assert narrowed in permitted
    assert narrowed == free if free in permitted else narrowed != "release"
    if free == "release":
        assert all(views)
        assert all(seen.damage_score < 0.5 for view in views for seen in view)
        assert all(region.kind != "hole" for view in views for seen in view for region in seen.damage)
