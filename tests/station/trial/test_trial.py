"""The trial's rules, with its fixed counts lowered from 30 to 3. The browser test uses the real ones."""

import json
from datetime import datetime, timedelta

import pytest
from arrivals import Arrivals
from sites import model_folder, photo, run

from parcelscope.evaluation.validation import record
from parcelscope.evaluation.validation.bounds import trial_goal
from parcelscope.station.intake import scans
from parcelscope.station.runtime.models import add_model
from parcelscope.station.store import now
from parcelscope.station.trial import progress
from parcelscope.station.trial.advancing import advance_trial
from parcelscope.station.upkeep.verification import verify

RELEASES = {"severe_per_1000_released": 100}  # 29 clean releases prove it
MISSES = {"promise": "misses", "miss_percent": 50}  # 5 caught parcels prove it


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    monkeypatch.setattr(progress, "LEAST_CASES", 3)
    monkeypatch.setattr(record, "LEAST_CAUGHT", 3)
    monkeypatch.setattr(scans, "draw", lambda: 0.9)


@pytest.fixture
def site(dock, tmp_path, monkeypatch):
    return Arrivals(dock, tmp_path / "model", monkeypatch)


def start(site, plan=RELEASES):
    return site.dock.call("POST", "/api/trial", json=plan).raise_for_status().json()


def status(site):
    advance_trial(site.dock.station)
    return site.dock.get("/api/trial").json()


def goals(site):
    return [(goal["have"], goal["need"]) for goal in status(site)["progress"]["goals"]]


def calibrated(site, plan=RELEASES):
    """Starts a trial, and brings it to its proof. Returns the severe cases that it was calibrated on."""
    start(site, plan)
    site.come(3, "intact")
    staged = site.stage(3)
    assert status(site)["trial"]["stage"] == "proving"
    return staged


def passed(site):
    calibrated(site)
    clean = site.come(29, "intact")
    site.stage(3)
    assert status(site)["trial"]["stage"] == "passed"
    return clean


def approve(dock):
    return dock.call("POST", "/api/automation/approval", json={"actions": ["release"]})


def test_a_trial_proves_the_miss_rate_on_other_parcels_than_it_calibrates_on(each, tmp_path, monkeypatch):
    site = Arrivals(each, tmp_path / "model", monkeypatch)
    used = calibrated(site, MISSES)[0]
    site.come(1, "severe", stained=True, tracking_number=used["intake"]["tracking"]["number"])
    site.review(each.scan(each.get(f"/api/inspections/{used['id']}/photos/0/original").content), "severe")
    site.stage(2)
    site.come(1, "intact")
    site.come(4, "severe", stained=True)
    assert (goals(site), approve(each).status_code) == ([(4, 5)], 409)
    site.come(1, "severe", stained=True)
    assert status(site)["trial"]["stage"] == "passed"
    assert each.scan(site.photo())["status"] == "unconfirmed"
    approve(each).raise_for_status()
    assert each.scan(site.photo())["decision"]["decided_by"] == "(automation)"
    assert verify(each.station).faults == []


def test_every_scan_needs_a_finding_and_one_left_waiting_holds_up_the_count(site):
    calibrated(site)
    site.come(2, "intact")
    (doubtful,) = site.come(1, None)
    assert site.dock.decide(doubtful, "release").json()["code"] == "finding_needed"
    site.come(30, "intact")
    site.stage(3)
    assert (goals(site)[0], status(site)["progress"]["first_waiting"]) == ((2, 29), doubtful["id"])
    site.review(doubtful, "severe")
    assert goals(site) == [(33, trial_goal(1, 0.1)), (3, 9)]


def test_a_parcel_counts_once_and_a_staged_one_needs_a_number(site):
    calibrated(site)
    site.come(3, "intact", tracking_number="SAME")
    for number in ("A1", "A2"):
        site.review(site.dock.scan(photo(9999), tracking_number=number), "intact")
    site.stage(2, tracking_number="")
    site.stage(1, stained=False)
    assert goals(site) == [(2, 29), (0, 9)]


def test_stopping_after_a_miss_and_starting_again_gives_no_fresh_chance(site):
    calibrated(site)
    site.dock.call("DELETE", "/api/trial").raise_for_status()
    assert (start(site)["trial"]["stage"], goals(site)[0]) == ("proving", (0, 29))
    site.come(1, "severe")
    site.dock.call("DELETE", "/api/trial").raise_for_status()
    start(site)
    assert goals(site)[0] == (0, 94)  # 0.9 ** 94 is just under 0.0003 / 6


def test_a_model_far_over_the_limit_ends_with_a_report_that_says_so(site):
    calibrated(site)
    site.come(2, "intact")
    site.come(5, "severe")
    assert "Too many were released" in status(site)["trial"]["cause"]
    assert (approve(site.dock).status_code, "Not passed" in site.dock.get("/automation").text) == (409, True)


def test_a_model_that_cannot_tell_damage_ends_the_trial_with_the_cause(site):
    start(site)
    site.come(3, "intact")
    site.stage(3, stained=False)
    assert "do not score higher" in status(site)["trial"]["cause"]


def test_only_a_change_that_matters_ends_a_trial(site, tmp_path):
    start(site)
    assert site.dock.call("POST", "/api/trial", json={}).status_code == 409
    site.dock.set_policy("review_capacity = 9\n" + (text := site.dock.get("/api/policy").json()["text"]))
    assert status(site)["trial"]["stage"] == "calibrating"
    site.dock.set_policy(text.replace("base_rate = 0.1", "base_rate = 0.01"))
    assert status(site)["trial"]["cause"] == "The policy changed: base_rate changes."
    start(site)
    other = add_model(site.dock.station, "test", model_folder(tmp_path / "other"))
    site.dock.call("POST", f"/api/models/{other.id}/activation").raise_for_status()
    assert status(site)["trial"]["cause"] == "The model changed."


def test_the_forecast_follows_the_pace_so_far(site, monkeypatch):
    calibrated(site)
    site.come(10, "intact")
    monkeypatch.setattr(progress, "now", lambda: now() + timedelta(days=10))
    releases, caught = status(site)["progress"]["goals"]
    assert (datetime.fromisoformat(releases["expected_at"]) - now()) / timedelta(days=1) == pytest.approx(29, abs=0.1)
    assert caught["expected_at"] is None


def test_the_sample_ends_automation_once_it_shows_too_many_in_1000(site, monkeypatch):
    passed(site)
    approve(site.dock).raise_for_status()
    released = site.come(19, None)  # with the 5% that were not drawn, they stand for 20
    site.stage(3, stained=False)
    for case, still_on in zip(released, (True, True, False), strict=False):
        site.review(case, "severe", supersedes=case["decision"]["id"])
        assert bool((state := site.dock.get("/api/automation").json())["actions"]) == still_on
    assert state["cause"] == "The sample shows 150.0 severe parcels in 1,000 released, past the limit of 100."


def test_correcting_a_release_of_the_proof_to_severe_ends_automation(site):
    first, second, *_ = passed(site)
    approve(site.dock).raise_for_status()
    for case, found, actions in ((first, "minor", ["release"]), (second, "severe", [])):
        site.review(case, found, supersedes=site.dock.again(case)["decision"]["id"])
        assert site.dock.get("/api/automation").json()["actions"] == actions


def test_the_commands_prove_the_same_promise_and_the_station_counts_again(site, tmp_path, monkeypatch):
    calibrated(site)
    clean = site.come(29, "intact")
    site.stage(3)
    site.dock.call("DELETE", "/api/trial").raise_for_status()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dock.toml").write_text(site.dock.get("/api/policy").json()["text"])
    (tmp_path / "model" / "calibration.json").write_text(site.dock.station.inspector.calibration.model_dump_json())
    run("export", "--out", "all", "--data", site.dock.location.folder)
    run("validate", "all", "--model", "model", "--policy", "dock.toml", "--out", "proof", "--stress", 1)
    proof = (tmp_path / "proof" / "validation.json").read_text()
    assert (json.loads(proof)["releases"]["checked"], json.loads(proof)["passed"]) == (29, True)
    site.dock.call("POST", "/api/validations", files={"record": proof}).raise_for_status()

    site.review(clean[0], "severe", supersedes=site.dock.again(clean[0])["decision"]["id"])
    refusal = site.dock.call("POST", "/api/validations", files={"record": proof})
    assert "among the checked releases: 1 of 29" in refusal.json()["detail"]
