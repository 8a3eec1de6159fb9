"""Adapting from the station with the real training code, at toy size."""

import sys

import pytest
from dock import wait_for
from sites import run

from parcelscope.datasets import read_dataset
from parcelscope.pipeline import Inspector
from parcelscope.station.trial import adapting

TOY_TRAINING = """
from functools import partial
from parcelscope.training.adaptation import process
process.Plan = partial(process.Plan, scale=0.02)
process.main()
"""


def test_findings_become_a_model_with_its_comparison(dock, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(adapting, "TRAINING_PROCESS", [sys.executable, "-c", TOY_TRAINING])
    dock.station.use(Inspector.load())
    run("synth", tmp_path / "site", "--count", 16, "--side", 256, "--seed", 7)
    for image, shapes in read_dataset(tmp_path / "site" / "annotations.json"):
        condition = "severe" if any(one.attributes["severity"] == "severe" for one in shapes) else "intact"
        case = dock.scan(image.path.read_bytes(), name=image.path.name)
        dock.decide(case, "hold", reason="Seen.", finding={"condition": condition}).raise_for_status()

    def finished():
        state = dock.get("/api/adaptation").json()["run"]
        return state if state["model_id"] or state["error"] else None

    dock.call("POST", "/api/adaptation").raise_for_status()
    result = wait_for(finished, seconds=900, every=0.5)
    assert result["error"] is None
    model, training = adapting.latest_adapted(dock.station)
    assert (model.id, training.parent) == (result["model_id"], dock.station.inspector.model.version)
    assert training.figures[0].name in dock.get("/automation").text
