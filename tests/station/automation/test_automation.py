import json
import threading
from dataclasses import replace

import pytest
from dock import DAMAGED, DARK, INTACT
from fakes import IDENTITY, ByColour
from sites import INSPECTOR, POLICY, cases, proof

from parcelscope.station.intake import scans
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.upkeep.verification import verify

SEVERE = {"reason": "Seen.", "finding": {"condition": "severe"}}


@pytest.fixture(autouse=True)
def _nobody_is_drawn(monkeypatch):
    monkeypatch.setattr(scans, "draw", lambda: 0.9)


def submit(dock, record):
    return dock.call("POST", "/api/validations", files={"record": ("validation.json", record)})


def turn_on(dock, *actions):
    return dock.call("PUT", "/api/automation", json={"actions": actions})


def automate(dock, tmp_path, *actions):
    dock.set_policy(POLICY)
    submit(dock, record := proof(dock, tmp_path / "site")).raise_for_status()
    turn_on(dock, *actions).raise_for_status()
    return record


def state(dock):
    return dock.get("/api/automation").json()


def test_nothing_is_automatic_until_an_admin_says_so_and_then_only_the_routine(each, tmp_path):
    refusal = turn_on(each, "release").json()["detail"]
    assert all(cause in refusal for cause in ("approver", "random sample", "No passing validation"))
    each.set_policy(POLICY)
    submit(each, proof(each, tmp_path / "site")).raise_for_status()
    waiting = each.scan(INTACT)
    assert (waiting["decision"], waiting["assessment"]["validated_for_site"]) == (None, True)
    assert "not validated" not in waiting["report"]["text"]
    assert [turn_on(each, *actions).status_code for actions in ([], ["review"], ["release"])] == [422, 422, 200]

    decision, validation = each.scan(INTACT)["decision"], state(each)["validation"]
    assert (decision["action"], decision["decided_by"], decision["validation"]) == (
        "release",
        "(automation)",
        validation,
    )
    entry = each.get("/api/audit").json()[0]
    assert (entry["subject"], json.loads(entry["details"])) == (decision["id"], {"validation": validation})
    assert each.scan(DAMAGED)["decision"] is each.again(waiting)["decision"] is None

    turn_on(each, "release", "hold")
    assert each.scan(DAMAGED, tracking_number="T1")["status"] == "held"
    medical = {"attributes": '{"service": "medical"}'}
    for photo, fields in ((DARK, {}), (INTACT, medical), (DAMAGED, medical), (INTACT, {"tracking_number": "T1"})):
        assert each.scan(photo, **fields)["status"] == "queued"
    assert each.get("/api/dashboard").json()["total"]["automatic"] == 2
    each.call("DELETE", "/api/automation")
    assert each.scan(INTACT)["decision"] is None
    assert verify(each.station).faults == []


@pytest.mark.parametrize(
    "change",
    [
        lambda dock: dock.set_policy("base_rate = 0.2\n" + POLICY),
        lambda dock: dock.station.use(replace(INSPECTOR, model=ByColour(version="newer"))),
        lambda dock: dock.station.use(replace(INSPECTOR, calibration=IDENTITY.model_copy(update={"slope": 1.1}))),
    ],
)
def test_a_change_that_can_cause_a_release_turns_it_off_and_changing_back_does_not_turn_it_on(dock, tmp_path, change):
    record = automate(dock, tmp_path, "release")
    dock.set_policy("# Only a comment.\n" + POLICY)
    dock.station.use(INSPECTOR)  # a restart
    assert state(dock)["actions"] == ["release"]
    change(dock)
    assert "for another" in submit(dock, record).json()["detail"]
    dock.set_policy(POLICY)
    dock.station.use(INSPECTOR)
    assert (dock.scan(INTACT)["decision"], turn_on(dock, "release").status_code) == (None, 409)


def test_a_change_that_cannot_cause_a_release_leaves_it_on(dock, tmp_path):
    automate(dock, tmp_path, "release")
    validation = state(dock)["validation"]
    dock.set_policy('name = "Dock 2"\nreview_capacity = 40\n' + POLICY.replace("0.25", "0.5"))
    assert dock.scan(INTACT)["decision"]["validation"] == validation
    dock.set_policy(POLICY)
    assert (state(dock)["actions"], state(dock)["cause"]) == ([], "The policy changed: the random sample is smaller.")


def test_it_ends_when_the_policy_loses_its_approver(dock, tmp_path):
    automate(dock, tmp_path, "release")
    dock.set_policy(POLICY.partition("\n")[2])
    assert (dock.scan(INTACT)["decision"], "approver" in state(dock)["cause"]) == (None, True)


def test_a_process_with_another_model_decides_nothing(dock, tmp_path):
    automate(dock, tmp_path, "release")
    dock.station.take_up(replace(INSPECTOR, calibration=IDENTITY.model_copy(update={"version": "old"})), "old")
    case = dock.scan(INTACT)
    assert (case["status"], case["assessment"]["validated_for_site"]) == ("unconfirmed", False)


def test_the_random_sample_ends_it_and_only_new_photos_bring_it_back(each, tmp_path, monkeypatch):
    record = automate(each, tmp_path, "release")
    for _ in range(6):
        each.decide(each.scan(DAMAGED), "hold", **SEVERE).raise_for_status()
    unsampled = each.scan(INTACT)
    monkeypatch.setattr(scans, "draw", lambda: 0.1)
    drawn = each.scan(INTACT)
    assert "record what you found" in each.decide(drawn, "release").json()["detail"]
    each.decide(drawn, "hold", **SEVERE).raise_for_status()
    assert (state(each)["sample"], state(each)["actions"]) == (
        {"severe": 7, "missed": 1, "miss_rate": 0.4},
        ["release"],
    )

    each.decide(unsampled, "hold", supersedes=unsampled["decision"]["id"], **SEVERE).raise_for_status()
    assert (state(each)["actions"], "45.5%" in state(each)["cause"]) == ([], True)
    assert "Use later photos" in submit(each, record).json()["detail"]
    submit(each, proof(each, tmp_path / "new", first_seed=50)).raise_for_status()
    assert turn_on(each, "release").status_code == 200


def test_a_later_failure_outranks_an_earlier_pass(dock, tmp_path):
    passed = automate(dock, tmp_path, "release")
    assert not submit(dock, proof(dock, tmp_path / "bad", cases(3, 3, 1), first_seed=50, taken=False)).json()["passed"]
    assert (state(dock)["actions"], "A later validation" in submit(dock, passed).json()["detail"]) == ([], True)
    assert "Not passed" in dock.get("/automation").text


def test_what_is_not_accepted_as_a_validation(dock, tmp_path):
    dock.set_policy(POLICY)
    assert "never took 7" in submit(dock, proof(dock, tmp_path / "elsewhere", taken=False)).json()["detail"]
    assert [submit(dock, text).status_code for text in (b"<html>", b"\xff\xfe", b"[]", b"{}")] == [422] * 4
    assert submit(dock, INTACT).json()["detail"].endswith("It is not a text file.")
    dock.set_policy(unsigned := POLICY.replace("The dock's manager", " "))
    submit(dock, proof(dock, tmp_path / "site", policy=unsigned).encode("utf-16")).raise_for_status()
    assert "approver" in turn_on(dock, "release").json()["detail"]


@pytest.mark.parametrize(
    ("really", "told"),
    [
        ({"rows": cases(caught=5, intact=1) + cases(caught=1, found="minor")}, "reviewers found: 5,"),
        ({"rows": cases(caught=6, intact=1) + cases(intact=1, found="severe")}, "of which released: 1."),
        ({"tracking_number": "T1"}, "reviewers found: 1,"),
        ({"rate": 0}, "reviewers found: 0,"),
        ({"rate": 0.5}, "sample rate of 50.0%"),
    ],
    ids=["relabelled", "miss hidden", "one parcel", "no sample", "rate lost"],
)
def test_counts_that_the_stations_records_do_not_bear_out_are_refused(dock, tmp_path, really, told):
    dock.set_policy(POLICY)
    assert json.loads(record := proof(dock, tmp_path / "site", **really))["passed"]
    assert told in submit(dock, record).json()["detail"]
    assert turn_on(dock, "release").status_code == 409


def test_automation_leaves_a_parcel_with_a_view_on_its_way(dock, tmp_path):
    automate(dock, tmp_path, "release")
    (folder := tmp_path / "camera").mkdir()
    for name in ("A_front.png", "A_back.png.part", "B_front.png"):
        (folder / name).write_bytes(INTACT)
    watcher = Watcher(dock.station, folder, "{tracking}_{view}")
    for clock in (0, 50):
        watcher.poll(threading.Event(), clock)
    assert [dock.find(tracking=number)[0]["status"] for number in "AB"] == ["unconfirmed", "released"]
