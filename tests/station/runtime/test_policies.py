import pytest
from sites import INSPECTOR, load_stand_in, model_folder, run

from parcelscope.station.runtime.activation import activate
from parcelscope.station.runtime.models import add_model


@pytest.fixture
def restart(dock, tmp_path, monkeypatch):
    """Starts `serve --policy` with this text, and gives what it said."""
    monkeypatch.setattr("parcelscope.cli.station.serve.load_inspector", lambda *_: INSPECTOR)
    monkeypatch.setattr("parcelscope.station.server.listener.serve", lambda *_, **__: None)

    def restart(text):
        (file := tmp_path / "dock.toml").write_text(text)
        return run("serve", "--data", dock.location.folder, "--policy", file).stderr

    return restart


def in_force(dock):
    return dock.get("/api/policy").json()["text"]


def test_a_restart_with_the_same_file_does_not_undo_an_admins_change(dock, restart):
    restart("base_rate = 0.2")
    dock.set_policy("base_rate = 0.3")
    assert "was not applied: the policy that admin set" in restart("base_rate = 0.2")
    assert in_force(dock) == "base_rate = 0.3"
    assert "has new settings, so it replaces the policy that admin set" in restart("base_rate = 0.4")
    assert in_force(dock) == "base_rate = 0.4"


@pytest.mark.parametrize(
    ("method", "path", "first", "second"),
    [
        ("PUT", "/api/policy", {"text": "base_rate = 0.2"}, {"text": "base_rate = 0.3"}),
        ("PUT", "/api/retention", {"released": 365}, {"released": 30}),
        ("PATCH", "/api/users/operator", {"role": "reviewer"}, {"role": "admin"}),
    ],
)
def test_a_stale_form_is_refused_with_who_changed_it(each, method, path, first, second):
    opened = {"revision": each.get("/api/policy").json()["revision"]}
    each.call(method, path, params=opened, json=first).raise_for_status()
    before = each.get("/api/audit").json()
    refusal = each.call(method, path, params=opened, json=second)
    assert (refusal.status_code, refusal.json()["detail"].startswith("admin changed")) == (409, True)
    assert each.get("/api/audit").json() == before


def test_a_restart_with_the_same_model_does_not_undo_an_admins_choice(dock, restart, tmp_path, monkeypatch):
    monkeypatch.setattr("parcelscope.cli.station.serve.load_inspector", load_stand_in)
    line = ["serve", "--data", dock.location.folder, "--model", model_folder(tmp_path / "first")]
    run(*line)
    activate(
        dock.station, "admin", add_model(dock.station, "admin", model_folder(tmp_path / "second")).id, load_stand_in
    )
    assert "was not activated" in run(*line).stderr
    assert [model["name"] for model in dock.get("/api/models").json() if model["active"]] == ["second"]
