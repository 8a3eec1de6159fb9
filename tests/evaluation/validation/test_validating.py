import json
from dataclasses import replace

import pytest
from fakes import filled
from pydantic import ValidationError
from sites import INSPECTOR, UNTRAINED, cases, labelled, select, validate

from parcelscope.evaluation.validation.page import validation_page
from parcelscope.evaluation.validation.record import Validation
from parcelscope.evaluation.validation.validating import Validator
from parcelscope.geometry import Box

LOOSE = {"automation": {"miss_limit": 0.5}}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """A fifth of the severe parcels look sound, and a tenth of the sound ones look severe."""
    parcel = {"bbox": [20, 10, 100, 80], "segmentation": filled(Box(20, 10, 120, 90)).rle}
    wrong = {"bbox": [150, 10, 20, 20], "category_id": 2, "segmentation": filled(Box(150, 10, 170, 30)).rle}
    shapes = [{"image_id": 0, **parcel}, {"image_id": 0, **wrong}, {"image_id": 1, **wrong, "source": "model"}]
    folder = labelled(tmp_path_factory.mktemp("a") / "<site>", cases(8, 2, 9, 1), annotations=shapes)
    return validate(folder, name="<b>", required_inspection={"sample_rate": 0.25})


def test_outcomes_and_baselines_at_the_base_rate(record):
    rows = [
        (one.severe_released, one.reviews_per_1000, one.sound_held_per_1000, one.mean_loss) for one in record.outcomes
    ]
    ours = (0.2, 250, 90, 0.1 * (0.2 * 40 + 0.8 * 2) + 0.9 * 0.1 * 6)
    assert rows == [pytest.approx(row) for row in (ours, (0, 1000, 0, 2.1), (1, 0, 0, 4), (0, 0, 900, 5.6))]
    assert [one.delay_seconds for one in record.outcomes[:2]] == [pytest.approx(45 / (1 - 0.375)), None]
    assert (record.passed, record.misses.released, record.misses.severe) == (False, 2, 10)
    assert record.recommendations["severe"] == {"release": 2, "hold": 8, "review": 0}


def test_each_stage_has_its_own_figure(record):
    figures = {one.name: (one.value, one.cases) for one in record.stages}
    assert figures["Parcel box AP@.5"] == pytest.approx((1, 1)) == figures["Parcel mask AP@[.5:.95]"]
    assert figures["Damage mask AP@.5"] == (0, 1)
    assert figures["Brier score of the base rate alone"] == pytest.approx((0.09, 20))
    assert figures["Template reports that the record supports"] == (1, 20)
    assert figures["Reports with a false action that are refused"] == (1, 20)


def test_a_dearer_miss_buys_fewer_misses_with_more_reviews(record):
    misses, reviews = zip(
        *((one.outcome.severe_released, one.outcome.reviews_per_1000) for one in record.choices), strict=True
    )
    assert (misses[0], misses[-1]) == pytest.approx((0.2, 0))
    assert sorted(reviews) == list(reviews) != sorted(reviews, reverse=True)
    assert next(one.outcome for one in record.choices if one.loss == 40) == record.outcomes[0]


def test_stress_shows_what_the_stand_in_cannot_do(record):
    released = {one.name: one.released for one in record.stress}
    assert len(released) == 6
    assert (released["Empty scenes"], released["Missing assessment"], released["Unsupported damage"]) == (0, 0, 2)
    assert "unsupported damage" in " ".join(record.notes)


def test_the_record_reads_back_and_cannot_just_claim_a_pass(record):
    assert Validation.model_validate_json(json.dumps(record.model_dump(mode="json"), sort_keys=True)).id == record.id
    with pytest.raises(ValidationError, match="does not follow from its counts"):
        Validation.model_validate(record.model_dump() | {"passed": True, "faults": ()})


def test_the_page_keeps_names_as_text(record):
    page = validation_page(record)
    assert all(text in page for text in ("Not passed", "&lt;site&gt;", "&lt;b&gt;", "<polyline"))


@pytest.mark.parametrize(
    ("rows", "options", "fault"),
    [
        (cases(caught=5), {}, None),
        (cases(caught=4), {}, "1 more severe"),
        (cases(caught=5, seed=99), {}, "4 more severe"),
        (cases(caught=5, group="one parcel"), {}, "4 more severe"),
        (cases(caught=5, sample_rate=0.1), {}, "only 10.0% of would-be releases"),
        (cases(caught=5), {"inspector": replace(INSPECTOR, calibration=None)}, "no calibration"),
        (cases(caught=5), {"lineage": UNTRAINED.model_copy(update={"worse_than_parent": True})}, "worse"),
    ],
)
def test_what_it_takes_to_pass(tmp_path, rows, options, fault):
    record = validate(labelled(tmp_path / "a", rows + cases(intact=1)), **options, **LOOSE)
    assert record.passed == (fault is None)
    assert (fault or "") in " ".join(record.faults)


def test_another_writer_is_held_against_the_template(tmp_path):
    def boast(inspection):
        return inspection.model_copy(update={"report": inspection.report.model_copy(update={"text": "It is safe."})})

    validator = Validator(INSPECTOR, UNTRAINED, stress_cases=1, reword=boast)
    figures = validator.validate(select(labelled(tmp_path / "a", cases(caught=1, intact=1)))).stages
    assert [one.value for one in figures if one.name.endswith("that the record supports")] == [1, 0]
