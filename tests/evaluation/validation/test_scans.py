import pytest
from fakes import encoded
from PIL import Image
from sites import INSPECTOR, UNTRAINED, cases, labelled, select

from parcelscope.digests import file_digest
from parcelscope.evaluation.validation import scans
from parcelscope.evaluation.validation.calibrating import TooFewCasesError, calibrate

BOX = {"image_id": 0, "bbox": [20, 10, 100, 80]}


@pytest.mark.parametrize(
    ("photo", "shapes", "condition"),
    [
        ({"condition": " Undamaged"}, [], "intact"),
        ({"condition": "severe", "source": "model"}, [], None),
        ({"Condition": "Severe"}, [], "severe"),
        ({"condition": "severe", "Source": "Model"}, [], None),
        ({"scan_condition": "severe"}, [], "severe"),
        ({}, [{"severity": "intact"}, {"severity": "minor"}], "minor"),
        ({}, [{"severity": "intact"}, {}], None),
        ({}, [{"severity": "severe"}, {}], "severe"),
        ({}, [{"severity": "severe", "source": "model"}], None),
        ({"condition": "minor"}, [{"category_id": 2, "severity": "severe"}], "severe"),
    ],
)
def test_a_scan_has_the_worst_condition_that_a_person_confirmed(tmp_path, photo, shapes, condition):
    found = select(labelled(tmp_path / "a", [{"stained": False, **photo}], annotations=[BOX | one for one in shapes]))
    assert [scan.condition for scan in found.scans] == ([condition] if condition else [])


@pytest.mark.parametrize(
    ("row", "cause"), [({"condition": "bent"}, "--map 'bent=NAME'"), ({"review_chance": "5%"}, "from 0 to 1, not '5%'")]
)
def test_a_label_that_is_not_understood_is_named(tmp_path, row, cause):
    with pytest.raises(ValueError, match=rf"0\.png.*{cause}"):
        select(labelled(tmp_path / "a", [cases(intact=1)[0] | row]))


def test_what_was_seen_takes_its_group_and_its_copies_with_it(tmp_path):
    rows = cases(intact=2, group="a") + cases(intact=1, group="b") + cases(intact=2)
    folder = labelled(tmp_path / "a", rows)
    (folder / "3.png").write_bytes(encoded(Image.open(folder / "0.png"), "JPEG"))
    training = UNTRAINED.model_copy(update={"photos": (file_digest(folder / "0.png"),)})
    found = select(folder, training=training, calibration=UNTRAINED.model_copy(update={"groups": ("b",)}))
    assert found.leaked == {"training": 3, "calibration": 1}
    assert [scan.paths for scan in found.scans] == [[folder / "4.png"]]


def test_an_unfair_sample_is_left_out(tmp_path):
    rows = (
        cases(caught=1, sample_rate=0) + cases(missed=1, review_chance=0, sample_rate=0.5) + cases(intact=2, scan="s")
    )
    found = select(labelled(tmp_path / "a", rows))
    assert found.left_out == {scans.UNSAMPLED: 1, scans.UNDRAWN: 1}
    assert [len(scan.views) for scan in found.scans] == [2]


def test_calibration_weights_the_sample_back_to_the_site(tmp_path):
    drawn = cases(missed=2, intact=18, review_chance=0.1)  # they stand for 200 releases, a tenth of them severe
    fitted = calibrate(INSPECTOR, select(labelled(tmp_path / "a", cases(caught=30, alarms=10) + drawn)), least=20)
    assert fitted.base_rate == pytest.approx(50 / 240)
    assert [fitted.probability(score, 50 / 240) for score in (0.01, 0.95)] == pytest.approx([0.1, 0.75], abs=0.03)
    assert len(fitted.photos) == 60


def test_calibration_says_how_many_more_it_needs_and_copies_do_not_count(tmp_path):
    with pytest.raises(TooFewCasesError, match="29 more severe and 27 more others"):
        calibrate(
            INSPECTOR,
            select(
                labelled(
                    tmp_path / "a",
                    cases(caught=4, seed=99) + cases(intact=3) + [{"condition": "empty", "stained": False}],
                )
            ),
        )
