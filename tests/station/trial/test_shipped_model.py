"""A trial with the shipped model, on renders and with a loose promise."""

from sites import run

from parcelscope.datasets import read_dataset
from parcelscope.evaluation.validation import stress
from parcelscope.pipeline import Inspector
from parcelscope.station.trial import progress
from parcelscope.station.trial.advancing import advance_trial


def test_the_shipped_model_is_calibrated_and_then_judged_on_later_scans(dock, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "LEAST_CASES", 4)
    monkeypatch.setattr(stress, "CASES", 1)
    dock.station.use(shipped := Inspector.load())
    run("synth", tmp_path / "site", "--count", 48, "--side", 256, "--seed", 7)
    dock.call("POST", "/api/trial", json={"promise": "misses", "miss_percent": 50}).raise_for_status()
    for image, shapes in read_dataset(tmp_path / "site" / "annotations.json"):
        condition = "severe" if any(one.attributes["severity"] == "severe" for one in shapes) else "intact"
        case = dock.scan(image.path.read_bytes(), name=image.path.name)
        dock.decide(case, "hold", reason="Seen.", finding={"condition": condition}).raise_for_status()
        advance_trial(dock.station)

    trial, active = dock.get("/api/trial").json()["trial"], dock.station.inspector
    assert trial["stage"] in ("proving", "passed"), trial["cause"]
    assert (active.model.version, active.calibration.version) == (shipped.model.version, trial["calibration"])
    assert case["provenance"]["calibration"] == trial["calibration"] != shipped.calibration.version
