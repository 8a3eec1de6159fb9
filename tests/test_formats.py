"""Files in the stored formats stay readable, and keep their meaning. Add to formats/; never rewrite it."""

import json
import shutil
from pathlib import Path

import pytest
from labelled import coco, write

from parcelscope.datasets import read_dataset
from parcelscope.decision import Calibration, Policy
from parcelscope.decision.automation import Versions
from parcelscope.decision.settings import read_settings
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.evaluation.validation.page import validation_page
from parcelscope.evaluation.validation.record import Validation
from parcelscope.perception.files import GRAPH, HEADS, THRESHOLDS, ModelError, ModelFolder
from parcelscope.pipeline import load_calibration
from parcelscope.record import record_json
from parcelscope.report.reading import read_records

FORMATS = Path(__file__).with_name("formats")


def read_validation(path):
    return read_settings(path, Validation, json.loads)


def read_predictions(path):
    return read_dataset(path, read_dataset(write(path.with_name("labels.json"), coco({}, names=["photo"]))))


def test_a_record_is_read_and_written_back_unchanged(tmp_path):
    ((inspection, decision),) = read_records(FORMATS / "record.json")
    assert (inspection.photos[0].parcels[0].damage[0].mask.area, decision.action) == (2000, "hold")
    written = record_json(inspection, decision)
    for added_since in ("packaging", "passage"):
        written = written.replace(f'"{added_since}":null,', "")
    assert written == (FORMATS / "record.json").read_text(encoding="utf-8").strip()
    found = read_predictions(Path(shutil.copy(FORMATS / "record.json", tmp_path)))
    assert found.objects.area.tolist() == [8000, 2000]


def test_a_calibration_and_a_policy_still_give_the_recorded_figures():
    ((inspection, _),), policy = read_records(FORMATS / "record.json"), Policy.load(FORMATS / "policy.toml")
    p_severe = Calibration.load(FORMATS).probability(0.95, policy.base_rate)
    assert p_severe == pytest.approx(inspection.assessment.p_severe)
    assert policy.expected_losses(p_severe) == pytest.approx(inspection.recommendation.expected_loss)


def test_a_validation_keeps_its_id_and_still_stands_for_its_policy_and_calibration():
    # A new key in any of the three would change a digest, and so end every site's automation at an upgrade.
    record = read_validation(FORMATS / "validation.json")
    assert (record.id, record.passed, record.id in validation_page(record)) == ("016348e424be", True, True)
    assert record.versions == Versions.of("fake", Calibration.load(FORMATS), Policy.load(FORMATS / "policy.toml"))


def test_the_defaults_of_a_policy_are_part_of_its_format():
    assert Policy().version == "b5f4d27762f3"


def test_a_released_model_keeps_its_calibration_but_not_its_validation(tmp_path):
    shutil.copy(FORMATS / THRESHOLDS, tmp_path)
    for name in (GRAPH, HEADS):
        (tmp_path / name).write_bytes(name.encode())
    Calibration.load(FORMATS).model_copy(update={"model_version": "a0a361734d51"}).save(tmp_path)
    model = ModelFolder.read(tmp_path)
    assert model.version != model.former_version == "a0a361734d51"
    assert load_calibration(tmp_path).for_model(model.version).slope == Calibration.load(FORMATS).slope


def test_a_models_lineage_is_read():
    lineage = Lineage.load(FORMATS)
    assert (lineage.parent, lineage.photos, lineage.groups) == ("0a1b2c3d4e5f", ("cd" * 32,), ("P2",))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("record.json", read_records),
        ("record.json", read_predictions),
        ("policy.toml", Policy.load),
        ("calibration.json", lambda path: Calibration.load(path.parent)),
        ("thresholds.json", lambda path: ModelFolder.read(path.parent)),
        ("training.json", lambda path: Lineage.load(path.parent)),
        ("validation.json", read_validation),
    ],
)
def test_a_newer_format_is_refused_as_that(tmp_path, name, read):
    text = (FORMATS / name).read_text(encoding="utf-8")
    if name == "policy.toml":
        newer = text.replace("schema_version = 1", "schema_version = 2\nnew = 1")
    else:
        newer = {"new": 1} | json.loads(text) | {"schema_version": 2}
    with pytest.raises(
        (ValueError, ModelError), match=f"{name}.*format 2 is from a newer parcelscope[^;]*; upgrade it$"
    ):
        read(write(tmp_path / name, newer))
