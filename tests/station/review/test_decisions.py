import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
from dock import DAMAGED, DARK, INTACT, Dock
from fakes import encoded
from PIL import Image

from parcelscope.geometry import Box, Mask
from parcelscope.station.access.accounts import User
from parcelscope.station.errors import ConflictError
from parcelscope.station.review.decisions import Verdict, decide
from parcelscope.station.runtime.instance import Station
from parcelscope.station.upkeep.verification import verify


def confirm(dock: Dock, *cases):
    return dock.call("POST", "/api/releases", "reviewer", json={"ids": [case["id"] for case in cases]}).json()


def test_only_recommended_releases_are_confirmed_in_a_batch(each):
    good, bad = each.scan(INTACT), each.scan(DAMAGED)
    result = confirm(each, good, bad, good, {"id": "unknown"})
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
    assert confirm(each, before, later)["released"] == []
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
