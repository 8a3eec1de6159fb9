import json

import pytest
from sites import cases, labelled, load_stand_in, model_folder, run

from parcelscope.digests import file_digest
from parcelscope.perception.files import SHIPPED
from parcelscope.pipeline import Inspector


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch, tmp_path):
    monkeypatch.setattr(Inspector, "load", load_stand_in)
    monkeypatch.chdir(tmp_path)


def test_neither_step_uses_what_an_earlier_one_saw(tmp_path):
    early = labelled(tmp_path / "early", cases(caught=5, intact=4))
    model = model_folder(tmp_path / "model", calibrated=False, photos=[file_digest(early / "0.png")])
    refused = run("calibrate", early, "--model", model)
    assert (refused.exit_code, (model / "calibration.json").exists()) == (1, False)
    assert "26 more severe and 26 more others" in refused.stderr
    assert "8 labelled scans (4 severe)" in run("calibrate", early, "--model", model, "--min-cases", 4).stdout
    assert "Usable here: 0 and 0" in run("validate", early, "--model", model).stderr

    later = labelled(tmp_path / "later", cases(caught=3, intact=1, alarms=1), first_seed=100)
    (later / "0.png").write_bytes((early / "1.png").read_bytes())
    result = run("validate", later, "--model", model, "--json", "--stress", 1)
    record = json.loads(result.stdout)
    assert (result.exit_code, record["leaked"], record["misses"]["severe"]) == (1, {"training": 0, "calibration": 1}, 2)
    assert "147 more severe cases" in result.stderr
    assert record == json.loads((tmp_path / "parcelscope-validation" / "validation.json").read_text())
    assert "never overwritten" in run("validate", later, "--model", model).stderr


@pytest.mark.parametrize(
    "options", [(), ("--out", SHIPPED / "new"), ("--model", "model"), ("--model", "model", "--out", "site")]
)
def test_calibrate_overwrites_nothing(tmp_path, options):
    site, model = labelled(tmp_path / "site", cases(caught=3, intact=3)), model_folder(tmp_path / "model")
    before = (model / "calibration.json").read_text()
    result = run("calibrate", site, "--min-cases", 3, *options)
    assert (result.exit_code, "folder" in result.stderr) == (2, True)
    assert run("calibrate", site, "--min-cases", 3, "--model", model, "--out", "new").exit_code == 0
    assert (model / "calibration.json").read_text() == before != (tmp_path / "new" / "calibration.json").read_text()
