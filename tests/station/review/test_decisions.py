import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from dock import DAMAGED, DARK, INTACT
from fakes import encoded
from PIL import Image

from parcelscope.geometry import Box, Mask
from parcelscope.station.access.accounts import User
from parcelscope.station.errors import ConflictError
from parcelscope.station.parcels.cases import load_case
from parcelscope.station.review import reservations
from parcelscope.station.review.decisions import Verdict, decide
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now
from parcelscope.station.upkeep.verification import verify


def test_only_recommended_releases_are_confirmed_in_a_batch(each):
    good, bad = each.scan(INTACT), each.scan(DAMAGED)
    result = each.confirm(good, bad, good, {"id": "unknown"})
    assert (result["released"], list(result["skipped"])) == ([good["id"]], [bad["id"], "unknown"])
    assert [each.again(case)["status"] for case in (good, bad)] == ["released", "queued"]


@pytest.mark.parametrize(
    ("photo", "action", "fields", "status"),
    [
        (DAMAGED, "hold", {}, 201),
        (DAMAGED, "release", {"reason": "  "}, 422),
        (DAMAGED, "release", {"reason": "Only print."}, 201),
        (INTACT, "hold", {}, 422),
        (DARK, "release", {}, 201),
        (DARK, "release", {"finding": {"condition": "severe"}}, 422),
        (DARK, "hold", {"finding": {"condition": "intact", "kinds": ["wet"]}}, 422),
        (DAMAGED, "hold", {"closes_hold": True}, 422),
        (DAMAGED, "hold", {"role": "operator"}, 403),
    ],
    ids=lambda value: "photo" if isinstance(value, bytes) else None,
)
def test_what_a_decision_needs(dock, photo, action, fields, status):
    case = dock.scan(photo)
    assert dock.decide(case, action, **fields).status_code == status
    assert (dock.again(case)["decision"] is not None) == (status == 201)


def test_of_two_reviewers_on_two_stations_one_wins_and_the_other_is_told(each):
    def attempt(station, name, id):
        try:
            return decide(station, User(name=name, role="reviewer"), id, Verdict(action="hold")).decided_by
        except ConflictError as told:
            return str(told).split()[0]

    with Station(each.location) as other, ThreadPoolExecutor(2) as pool:
        for case in [each.scan(DARK) for _ in range(5)]:
            winners = set(pool.map(attempt, (each.station, other), ("one", "two"), [case["id"]] * 2))
            assert [ruling["decided_by"] for ruling in each.again(case)["decisions"]] == list(winners)
    assert verify(each.station).faults == []


def test_a_hold_stays_open_until_closed_and_a_correction_is_a_new_record(each):
    case = each.scan(DAMAGED)
    held = each.decide(case, "hold", key="k").json()
    assert each.decide(case, "hold", key="k").json() == held
    assert each.again(case)["status"] == "held"
    assert each.decide(case, "hold", supersedes=held["id"], closes_hold=True).status_code == 422
    closed = each.decide(case, "hold", supersedes=held["id"], closes_hold=True, reason="Returned.").json()
    assert (each.again(case)["status"], each.again(case)["decisions"]) == ("closed", [held, closed])
    assert each.decide(case, "release", supersedes=held["id"], reason="Stale.").status_code == 409


def test_a_later_scan_shows_the_hold_and_never_lifts_it(each):
    before = each.scan(INTACT, tracking_number="AB1")
    first = each.scan(DAMAGED, tracking_number="AB1")
    held = each.decide(first, "hold").json()
    later = each.scan(INTACT, tracking_number="ab 1")
    assert (later["recommendation"]["action"], later["other_scans"][1]["status"]) == ("review", "held")
    assert each.confirm(before, later)["released"] == []
    assert [each.decide(case, "release").status_code for case in (before, later)] == [409, 409]
    each.decide(first, "release", supersedes=held["id"], reason="Repacked.").raise_for_status()
    assert each.decide(later, "release").status_code == 201


def test_a_body_that_is_not_json_is_named(dock):
    headers = {"authorization": f"Bearer {dock.tokens['reviewer']}", "content-type": "application/json"}
    assert "not valid JSON" in dock.client.post("/api/releases", content="{ids", headers=headers).json()["detail"]


def painting(size=(100, 50)):
    image = Image.new("RGBA", size)
    image.paste("white", (10, 5, 30, 25))
    return base64.b64encode(encoded(image)).decode()


def test_labels_are_kept_beside_the_prediction(dock):
    case = dock.scan(DAMAGED)
    shape = {"photo": 0, "kind": "tear", "box": [20, 10, 60, 50], "predicted": [0, 0], "painting": painting()}
    dock.decide(case, "hold", labels=[shape], finding={"condition": "minor", "kinds": ["tear"]}).raise_for_status()
    after = dock.again(case)
    mask = Mask.from_rle(after["decision"]["labels"][0]["mask"])
    assert (mask.box, mask.area, after["photos"]) == (Box(20, 10, 60, 50), 1600, case["photos"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"photo": 1}, "photo 1"),
        ({"box": [0, 0, 201, 9]}, "leaves the photo"),
        ({"box": [5, 5, 5, 9]}, "no area"),
        ({"predicted": [0, 1]}, "no predicted shape"),
        ({"painting": "AAAA"}, "not an image"),
        ({"painting": painting((50, 100))}, "shape of the upright photo"),
    ],
)
def test_bad_labels_are_refused(dock, change, cause):
    reply = dock.decide(dock.scan(DAMAGED), "hold", labels=[{"photo": 0, "kind": "wet", "box": [0, 0, 9, 9], **change}])
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize("other_comes_first", [True, False])
def test_a_release_past_a_queued_scan_needs_the_reviewer_to_name_it_and_give_a_reason(each, other_comes_first):
    photos = [DARK, INTACT] if other_comes_first else [INTACT, DARK]
    scans = {photo: each.scan(photo, tracking_number="AB1") for photo in photos}
    good = scans[INTACT]
    assert each.confirm(good)["released"] == []
    refusal = each.decide(good, "release", reason="Looks fine.")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "blocked")
    (blocker,) = refusal.json()["blockers"]
    assert blocker["inspection"] == scans[DARK]["id"]
    assert each.decide(good, "release", despite=[blocker["id"]]).json()["code"] == "reason_needed"
    assert each.decide(good, "release", despite=[blocker["id"]], reason="Dark.").json()["despite"] == [blocker["id"]]


def test_having_seen_a_scan_queued_is_not_having_seen_it_held(dock):
    good, bad = (dock.scan(photo, tracking_number="AB1") for photo in (INTACT, DAMAGED))
    shown = [blocker["id"] for blocker in dock.again(good)["blockers"]]
    held = dock.decide(bad, "hold").json()
    assert dock.decide(good, "release", despite=shown, reason="Fine.").status_code == 409
    dock.decide(bad, "hold", supersedes=held["id"], closes_hold=True, reason="Returned.").raise_for_status()
    assert "closed without a release" in dock.decide(good, "release").json()["detail"]


def test_a_retry_of_ones_own_decision_is_no_conflict_and_another_reviewer_sees_it(dock):
    case, good = dock.scan(DARK), dock.scan(INTACT)
    first = dock.decide(case, "hold", finding={"condition": "minor"}).json()
    assert dock.decide(case, "hold", finding={"condition": "minor"}).json() == first
    lost = dock.decide(case, "hold", "admin", finding={"condition": "minor"}).json()
    assert (lost["code"], lost["decision"]) == ("already_decided", first)
    assert dock.decide(case, "hold", finding={"condition": "severe"}).status_code == 409
    assert dock.confirm(good) == dock.confirm(good) == {"released": [good["id"]], "skipped": {}}
    assert [len(dock.again(one)["decisions"]) for one in (case, good)] == [1, 1]


@pytest.mark.parametrize(
    ("condition", "actions", "stands"),
    [
        ("intact", ["release", "hold"], False),
        ("minor", ["release", "review", "hold"], False),
        ("severe", ["hold", "release"], False),
        ("severe", ["hold", "hold"], True),
        ("intact", ["hold", "release"], True),
    ],
)
def test_a_finding_lapses_when_a_later_decision_goes_against_it(dock, condition, actions, stands):
    case, outline = dock.scan(DAMAGED), {"photo": 0, "kind": "parcel", "box": [20, 10, 120, 90]}
    ruling = dock.decide(case, actions[0], reason="Seen.", finding={"condition": condition}, labels=[outline]).json()
    for action in actions[1:]:
        ruling = dock.decide(case, action, reason="Corrected.", supersedes=ruling["id"]).raise_for_status().json()
    with dock.station.database.read() as db:
        stored = load_case(db, case["id"])
    assert (stored.finding is not None, stored.last_finding.condition) == (stands, condition)
    assert (stored.labels is None) == (actions[0] == "release")


def test_reviewers_are_handed_different_parcels_and_a_skip_is_remembered(each, monkeypatch):
    ana, ben = (User(name=name, role="reviewer") for name in ("ana", "ben"))
    first, _, second, third = (each.scan(DARK, tracking_number=number)["id"] for number in ("A1", "A1", "B2", "C3"))
    assert [reservations.next_for(each.station, user) for user in (ana, ben)] == [first, second]
    assert each.call("POST", f"/api/inspections/{first}/reservation").json() == {"reviewer": "ana", "decision": None}
    assert reservations.next_for(each.station, ben, skip=second) == third
    each.decide({"id": third}, "hold")
    assert [reservations.next_for(each.station, ben) for _ in range(2)] == [None, second]
    monkeypatch.setattr(reservations, "now", lambda: now() + timedelta(minutes=2))
    assert reservations.next_for(each.station, ben) == first
