import pytest
from dock import DAMAGED, DARK, INTACT

from parcelscope.station.intake import retakes
from parcelscope.station.store.trail import sha256
from parcelscope.station.upkeep.verification import verify


def hashes(case):
    return [photo["sha256"] for photo in case["photos"]]


def test_a_retake_keeps_the_other_views_and_the_number(each):
    first = each.scan(INTACT, DAMAGED, DARK, tracking_number="T1", attributes='{"service": "express"}')
    second = each.retake(first, INTACT, views=[2], key="k").json()
    assert hashes(second) == list(map(sha256, (INTACT, DAMAGED, INTACT)))
    assert (second["recommendation"]["action"], second["tracking_numbers"]) == ("hold", first["tracking_numbers"])
    assert second["intake"]["attributes"] == {"service": "express"}
    assert [case["id"] for case in each.find(status="queued")] == [second["id"]]
    assert each.decide(first, "release", reason="Old page.").json()["replaced_by"] == second["id"]
    assert each.retake(first, INTACT, views=[2], key="k").json()["id"] == second["id"]
    assert verify(each.station).faults == []


def test_a_good_retake_of_a_dark_view_can_be_released(dock):
    second = dock.retake(dock.scan(DARK, tracking_number="T1"), INTACT, views=[0]).json()
    assert (second["other_scan_count"], dock.confirm(second)["released"]) == (0, [second["id"]])


def test_a_retake_cannot_hide_damage_or_leave_the_sample(dock, monkeypatch):
    second = dock.retake(dock.scan(DAMAGED), INTACT, views=[0]).json()
    assert (hashes(second), second["status"]) == ([sha256(DAMAGED), sha256(INTACT)], "queued")
    dock.set_policy("required_inspection.sample_rate = 0.5")
    monkeypatch.setattr("parcelscope.station.intake.scans.draw", iter([0.1, 0.9]).__next__)
    assert dock.retake(dock.scan(INTACT), INTACT, views=[0]).json()["intake"]["sampled"]


def test_two_retakes_of_one_scan_both_count(dock):
    first = dock.scan(DARK, DARK)
    dock.retake(first, DAMAGED, views=[0])
    assert hashes(dock.retake(first, INTACT, views=[1]).json()) == [sha256(DAMAGED), sha256(INTACT)]


def test_a_scan_that_is_released_during_its_retake_gets_a_late_view(dock, monkeypatch):
    first, take_in = dock.scan(INTACT), retakes.take_in
    monkeypatch.setattr(retakes, "take_in", lambda *arguments: dock.confirm(first) and take_in(*arguments))
    late = dock.retake(first, INTACT).json()
    assert (late["status"], late["intake"]["late_view_of"]) == ("queued", first["id"])
    assert dock.again(first)["blockers"][0]["inspection"] == late["id"]


@pytest.mark.parametrize(("photos", "views"), [([INTACT], [1]), ([INTACT], [-1]), ([INTACT] * 2, [0, 0]), ([b"x"], [])])
def test_a_bad_retake_changes_nothing(dock, photos, views):
    first = dock.scan(DARK)
    reply = dock.retake(first, *photos, views=views)
    assert (reply.status_code, reply.json().get("index", 0), dock.find()) == (422, 0, [first])


def test_erasing_a_retake_erases_the_scan_that_it_replaced(dock):
    second = dock.retake(dock.scan(INTACT, DARK), INTACT, views=[1]).json()
    dock.confirm(second)
    dock.call("POST", f"/api/inspections/{second['id']}/erasure", json={"reason": "Asked."}).raise_for_status()
    assert (list(dock.location.folder.glob("photos/*/*")), verify(dock.station).faults) == ([], [])
