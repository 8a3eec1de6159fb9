import pytest
from sites import INSPECTOR, run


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
