import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.geometry import Mask
from parcelscope.perception.outputs import KINDS
from parcelscope.training import examples
from parcelscope.training.labels import SEVERE, UNKNOWN, mark_code, severity
from parcelscope.training.synthesis.arrangements import HARMS
from parcelscope.training.synthesis.assets import Assets
from parcelscope.training.synthesis.carton import carton
from parcelscope.training.synthesis.render import render


def synth(folder, *options):
    return CliRunner().invoke(app, ["synth", str(folder), "--side", "64", *options], catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renders")
    assert synth(folder, "--count", "12").exit_code == 0
    return folder


def test_labels_are_coco_and_damage_lies_on_its_parcel(folder):
    labels = COCO(str(folder / "annotations.json"))
    assert len(labels.imgs) == 12
    assert any(shape["id"] != shape["parcel_id"] for shape in labels.anns.values())
    for shape in labels.anns.values():
        mask, parcel = (Mask.from_rle(one["segmentation"]) for one in (shape, labels.anns[shape["parcel_id"]]))
        assert (mask - parcel).area == 0
        assert shape["area"] == mask.area > 0


def test_a_seed_gives_the_same_labels_in_any_process_and_they_read_back(folder):
    for index, source in enumerate(examples.renders(folder)[:4]):
        stored, fresh = source(), render(0, index, Assets(), 64)
        assert np.array_equal(stored.marks, fresh.marks)
        assert np.array_equal(stored.parcels > 0, fresh.parcels > 0)


def test_a_stopped_run_makes_only_what_is_missing(folder):
    labels, first = (folder / "annotations.json").read_text(), (folder / "images/000000.jpg").stat().st_mtime_ns
    (folder / "parts/000005.json").unlink()
    (folder / "images/000005.jpg").write_bytes(b"cut short")
    assert synth(folder, "--count", "12").exit_code == 0
    assert json.loads((folder / "annotations.json").read_text()) == json.loads(labels)
    assert (folder / "images/000000.jpg").stat().st_mtime_ns == first


def test_other_settings_and_other_peoples_folders_are_refused(folder, tmp_path):
    assert "other settings" in synth(folder, "--seed", "1").stderr
    (tmp_path / "annotations.json").write_text("mine")
    assert "not empty" in synth(tmp_path).stderr
    assert (tmp_path / "annotations.json").read_text() == "mine"


@pytest.mark.parametrize("harm", HARMS, ids=lambda harm: harm.__name__)
@pytest.mark.parametrize("seed", range(3))
def test_every_harm_marks_a_sound_carton(harm, seed):
    rng = np.random.default_rng(seed)
    body = carton(rng, Assets(), 0.6)
    assert not any(sheet.marks.any() for sheet in body.sheets)
    harm(rng, body, np.array([0.6, 0.5, 0.6]), severe=True)
    assert SEVERE < max(sheet.marks.max() for sheet in body.sheets) <= SEVERE + len(KINDS)
    assert all(np.isfinite(sheet.points).all() and np.isfinite(sheet.paint).all() for sheet in body.sheets)


@pytest.mark.parametrize(
    ("code", "pixels", "condition"),
    [
        (0, 0, "intact"),
        (mark_code("crush", severe=True), 100, "severe"),
        (mark_code("crush", severe=True), 1, None),
        (mark_code("tear", severe=False), 100, "minor"),
        (UNKNOWN, 100, None),
    ],
)
def test_severity_is_that_of_the_damage_in_view(code, pixels, condition):
    assert severity(np.where(np.arange(1000) < pixels, code, 0)) == condition
