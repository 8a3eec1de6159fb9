"""docs/guides/automation-by-hand.md from start to end, with renders and the real model, at toy size."""

import json

from dock import Dock
from sites import run

from parcelscope.datasets import read_dataset
from parcelscope.pipeline import Inspector
from parcelscope.station.intake import scans
from parcelscope.station.runtime import activation
from parcelscope.station.runtime.instance import Location, Station

CONDITIONS = ("intact", "minor", "severe")
REVIEWED, LATER = 70, 8
POLICY = """approved_by = "The dock's manager"
base_rate = 0.4
automation.miss_limit = 0.5
required_inspection = {{ sample_rate = {rate}, damage_kinds = [] }}
[losses]
release = {{ absent = 0, present = 20 }}
hold = {{ absent = 3, present = 2 }}
review = {{ absent = 3, present = 3 }}
"""


def done(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def review(dock, image, shapes):
    """The renderer knows the truth, and stands in for the reviewer."""
    condition = max((one.attributes["severity"] or "intact" for one in shapes), key=CONDITIONS.index)
    case = dock.scan(image.path.read_bytes(), name=image.path.name)
    action = "hold" if condition == "severe" else "release"
    dock.decide(case, action, reason="Seen.", finding={"condition": condition}).raise_for_status()
    return case


def test_a_rendered_site_goes_from_first_photo_to_validated_automation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARCELSCOPE_CACHE", str(tmp_path / "cache"))
    done("synth", "site", "--count", REVIEWED + LATER, "--side", 384, "--seed", 7)
    samples = [one for one in read_dataset("site/annotations.json") if one.instances]
    (tmp_path / "dock.toml").write_text(policy := POLICY.format(rate=0.05))

    with (
        Station(location := Location(tmp_path / "parcelscope-data")) as station,
        (dock := Dock(station, location)).client,
    ):
        station.use(shipped := Inspector.load())
        dock.set_policy(POLICY.format(rate=1))
        first, *_ = [review(dock, *sample) for sample in samples[:-LATER]]

        done("export", "--out", "reviewed")
        done("dataset", "split", "reviewed", "--out", "parts", "--val", 0.3, "--test", 0.4)
        done("train", "parts", "--out", "model", "--scale", 0.03)
        done("calibrate", "parts", "--model", "model", "--min-cases", 3)
        done("validate", "parts", "--model", "model", "--policy", "dock.toml", "--out", "proof", "--stress", 1)
        record = json.loads((tmp_path / "proof" / "validation.json").read_text())
        for name in ("training.json", "calibration.json"):
            seen = json.loads((tmp_path / "model" / name).read_text())["photos"]
            assert seen
            assert set(seen).isdisjoint(record["photos"])

        done("model", "activate", done("model", "add", "model"))
        activation.follow_active(station)
        dock.set_policy(policy)
        assert dock.call("PUT", "/api/automation", json={"actions": ["release", "hold"]}).status_code == 409
        done("automation", "submit", "proof/validation.json")
        gate = dock.call("PUT", "/api/automation", json={"actions": ["release", "hold"]}).raise_for_status().json()

        monkeypatch.setattr(scans, "draw", lambda: 0.5)
        later = [dock.scan(image.path.read_bytes()) for image, _ in samples[-LATER:]]
        assert {case["decision"]["validation"] for case in later if case["decision"]} == {gate["validation"]}
        assert all(bool(case["decision"]) == (case["assessment"]["p_severe"] is not None) for case in later)
        assert dock.again(first)["provenance"]["model"] == shipped.model.version != later[0]["provenance"]["model"]

        assert done("automation", "status").startswith("On for hold and release")
        done("model", "rollback")
        assert done("automation", "status").startswith("Off")
    done("verify")
