import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from dock import DAMAGED, DARK, INSPECTOR, INTACT
from fakes import ByColour

from parcelscope.photo import MAX_BYTES


def test_a_scan_is_stored_undecided(each):
    case = each.scan(INTACT, DAMAGED, tracking_number="1z 999aa1-0123456784")
    assert (case["recommendation"]["action"], case["status"], case["decision"]) == ("hold", "queued", None)
    assert case["intake"]["tracking"]["number"] == "1Z999AA10123456784"
    assert each.again(case) == case
    assert each.get(f"/api/inspections/{case['id']}/photos/1/original").content == DAMAGED


@pytest.mark.parametrize(
    ("photos", "fields", "cause"),
    [
        ([INTACT, b"text"], {}, "a.png: it is not an image"),
        ([b""], {}, "empty"),
        ([DAMAGED[:-40]], {}, "cut short"),
        ([], {}, "photos"),
        ([INTACT] * 25, {}, "1 to 24"),
        ([INTACT], {"attributes": "[1]"}, "attributes"),
        ([INTACT], {"tracking_number": "9" * 201}, "200 characters"),
    ],
)
def test_bad_uploads_are_refused_by_cause(dock, photos, fields, cause):
    reply = dock.upload(*photos, **fields)
    assert (reply.status_code, dock.find()) == (422, [])
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(("path", "size"), [("/api/inspections", MAX_BYTES + 1), ("/api/session", 200_000)])
def test_a_body_past_the_limit_is_refused_from_its_header(dock, path, size):
    headers = {"authorization": f"Bearer {dock.tokens['operator']}", "content-length": str(size)}
    assert dock.client.post(path, headers=headers, files={"photos": INTACT}).status_code == 413


def test_a_scan_with_too_many_pixels_is_refused(dock, monkeypatch):
    monkeypatch.setattr("parcelscope.station.intake.scans.MAX_SCAN_PIXELS", 30_000)
    assert [dock.upload(*photos).status_code for photos in ([INTACT], [INTACT, DARK])] == [201, 422]


def test_an_idempotency_key_stores_once_even_in_a_race(each):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: each.scan(INTACT, key="k")["id"], range(4)))
    assert [case["id"] for case in each.find()] == list(ids)
    assert each.upload(DAMAGED, key="k").status_code == 409


def test_capacity_holds_under_concurrent_uploads_and_spares_releases(each):
    each.set_policy("review_capacity = 2")
    with ThreadPoolExecutor(4) as pool:
        cases = list(pool.map(lambda _: each.scan(DARK), range(5)))
    assert sorted(case["recommendation"]["action"] for case in cases) == ["hold"] * 3 + ["review"] * 2
    assert all(
        ("queue is full" in case["report"]["text"]) == (case["recommendation"]["action"] == "hold") for case in cases
    )
    assert each.scan(INTACT)["status"] == "unconfirmed"


def test_required_inspections_and_the_chance_of_review(dock):
    assert dock.scan(INTACT)["intake"]["review_chance"] == 0
    dock.set_policy('required_inspection.attributes = { service = ["medical"] }')
    required = dock.scan(INTACT, attributes=json.dumps({"Service": "MEDICAL"}))
    assert (required["status"], required["intake"]["review_chance"], required["intake"]["sampled"]) == (
        "queued",
        1,
        False,
    )
    dock.set_policy("required_inspection.sample_rate = 1")
    assert dock.scan(INTACT)["intake"]["sampled"]
    assert [entry["event"] for entry in dock.get("/api/audit").json()].count("policy.changed") == 2


def test_a_bad_policy_changes_nothing(dock):
    before = dock.get("/api/policy").json()
    assert "did you mean 'review_capacity'" in dock.call("PUT", "/api/policy", json={"text": "review_capcity = 2"}).text
    assert dock.get("/api/policy").json() == before


def test_the_model_is_swapped_while_running(dock):
    old = dock.scan(INTACT)
    dock.station.use(replace(INSPECTOR, model=ByColour(version="newer")), "admin")
    assert [case["provenance"]["model"] for case in (dock.again(old), dock.scan(INTACT))] == ["fake", "newer"]


def test_a_full_disk_stores_nothing_and_says_so(dock, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert (dock.upload(INTACT).status_code, dock.find()) == (503, [])
    assert not [path for path in (dock.location.folder / "photos").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "request_",
    [
        {"files": {"photos": INTACT, "photo": DAMAGED}},
        {"files": {"photos": INTACT, "photos[]": DAMAGED}},
        {"files": {"photos": INTACT}, "data": {"tracking": "T1"}},
        {"files": {"photos": INTACT}, "params": {"tracking_number": "T1"}},
        {"files": {"photos": INTACT}, "data": {"tracking_number": ["T1", ""]}},
    ],
)
def test_a_field_that_would_be_dropped_refuses_the_upload(dock, request_):
    reply = dock.call("POST", "/api/inspections", **request_)
    assert (reply.status_code, reply.json()["code"].endswith("_field"), dock.find()) == (422, True, [])


def test_refusals_name_the_photo_and_the_one_limit(dock):
    assert dock.upload(INTACT, b"text").json()["index"] == 1
    assert dock.upload(*[INTACT] * 25).json() == dock.upload(*[INTACT] * 51).json()


def test_a_stalled_photo_store_holds_up_no_decision(dock, monkeypatch):
    case, put = dock.scan(DAMAGED), dock.station.photos.put

    def decide_meanwhile(*photo):
        assert ThreadPoolExecutor(1).submit(dock.decide, case, "hold").result(timeout=20).status_code == 201
        put(*photo)

    monkeypatch.setattr(dock.station.photos, "put", decide_meanwhile)
    dock.scan(INTACT)
    assert dock.again(case)["status"] == "held"
