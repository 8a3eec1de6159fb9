import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from dock import INTACT, wait_for
from sites import cases, labelled, load_stand_in, model_folder, run, validate

from parcelscope.digests import file_digest
from parcelscope.perception import ModelError
from parcelscope.pipeline import Inspector
from parcelscope.station.runtime.models import add_model
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.upkeep.verification import verify


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    monkeypatch.setattr(Inspector, "load", load_stand_in)


def activate(dock, model):
    return dock.call("POST", f"/api/models/{model.id}/activation")


def in_use(dock):
    return dock.scan(INTACT)["provenance"]["model"]


def test_activate_and_roll_back_and_old_records_keep_their_model(each, tmp_path):
    first, second = (add_model(each.station, "test", model_folder(tmp_path / name)) for name in ("<i>a", "b"))
    assert add_model(each.station, "test", tmp_path / "b") == second
    old = each.scan(INTACT)
    for model in (first, second, second):
        activate(each, model).raise_for_status()
    listed = [(one["id"], one["active"]) for one in each.get("/api/models").json()]
    assert listed == [(second.id, True), (first.id, False), ("shipped", False)]
    assert (in_use(each), each.again(old)["provenance"]["model"]) == (second.model, "fake")
    assert "&lt;i&gt;a" in each.get("/settings/models").text
    steps = [(each.call("POST", "/api/models/rollback").status_code, in_use(each)) for _ in range(3)]
    assert steps == [(204, first.model), (204, "fake"), (409, "fake")]


def test_scans_go_on_while_a_model_loads_and_when_it_fails_to(dock, tmp_path, monkeypatch):
    model, loading, done = (
        add_model(dock.station, "test", model_folder(tmp_path / "a")),
        threading.Event(),
        threading.Event(),
    )

    def slow(folder):
        loading.set()
        done.wait(30)
        raise ModelError("its graph is damaged")

    monkeypatch.setattr(Inspector, "load", slow)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(activate, dock, model)
        loading.wait(30)
        meanwhile = in_use(dock)
        done.set()
    assert "nothing was changed: its graph is damaged" in reply.result().json()["detail"]
    assert (meanwhile, in_use(dock), len(dock.find())) == ("fake", "fake", 2)


def test_a_worse_model_is_not_activated_by_any_way_in(dock, tmp_path):
    folder, data = model_folder(tmp_path / "a", worse_than_parent=True), ("--data", dock.location.folder)
    model = add_model(dock.station, "test", folder)
    assert activate(dock, model).status_code == 409
    for command in (("model", "activate", model.id), ("serve", "--model", folder, "--port", 0)):
        assert "worse than its parent" in run(*command, *data).stderr
    assert in_use(dock) == "fake"


def test_only_data_is_kept_and_a_running_station_follows_the_command_line(dock, tmp_path, monkeypatch):
    folder, data, loaded = model_folder(tmp_path / "a"), ("--data", dock.location.folder), []
    (folder / "sitecustomize.py").write_text("print('never run')")
    monkeypatch.setattr(Inspector, "load", lambda own: loaded.extend(own.iterdir()) or load_stand_in(own))
    id = run("model", "add", folder, *data).stdout.strip()
    assert run("model", "activate", id, *data).exit_code == 0
    assert {path.suffix for path in loaded} == {".onnx", ".safetensors", ".json"}
    with background_tasks(dock.station):
        wait_for(lambda: dock.station.model_id == id)
    assert in_use(dock) in next(line for line in run("model", "list", *data).stdout.splitlines() if "active" in line)

    assert run("backup", tmp_path / "copy", *data).exit_code == 0
    dock.station.photos.put(file_digest(folder / "heads.safetensors"), b"other")
    assert verify(dock.station).faults == [f"The heads.safetensors of model {id} was changed."]
    assert "is damaged" in run("model", "activate", id, *data).stderr
    assert run("model", "activate", id, "--data", tmp_path / "copy").exit_code == 0


def test_the_station_checks_for_leaks_itself(dock, tmp_path):
    site = labelled(tmp_path / "site", cases(caught=1, intact=1))
    folder = model_folder(tmp_path / "a", photos=[file_digest(site / "0.png")])
    activate(dock, add_model(dock.station, "test", folder))
    (tmp_path / "v.json").write_text(validate(site, load_stand_in(folder)).model_dump_json())
    result = run("automation", "submit", tmp_path / "v.json", "--data", dock.location.folder)
    assert (result.exit_code, "trained or calibrated on 1" in result.stderr) == (2, True)
