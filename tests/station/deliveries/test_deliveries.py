import csv
import io
import re
import threading
from datetime import timedelta
from pathlib import Path

import pytest
from dock import DAMAGED, DARK, INTACT
from fastapi.testclient import TestClient
from pypdf import PdfReader

from parcelscope.station.deliveries import rates
from parcelscope.station.events import feed
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.store import tables
from parcelscope.station.upkeep.backup import copy_station
from parcelscope.station.upkeep.verification import verify

MANIFEST = "Tracking;Supplier;Service\n001;Acme;standard\n002;Acme;Medical\n003;Bolt;\n794612385077;Bolt;\n"
SEVERE = {"condition": "severe", "kinds": ["crush"]}


def counts(dock, delivery):
    return dock.get(f"/api/deliveries/{delivery}").json()["counts"]


def rates_by(dock, grouping):
    return {one["name"]: (one["damaged"], one["parcels"]) for one in dock.get("/api/damage-rates", by=grouping).json()}


def test_a_truck_is_unloaded_closed_and_reported(each, tmp_path):
    reply = each.deliver(MANIFEST, carrier="DHL", key="k")
    id = reply.json()["id"]
    assert (reply.status_code, each.deliver(MANIFEST, carrier="DHL", key="k").json()["id"]) == (201, id)
    scans = [
        each.scan(DAMAGED, tracking_number="001", delivery=id),
        each.scan(DAMAGED, tracking_number="001", delivery=id),
        each.scan(INTACT, tracking_number="9622001900001234567800794612385077"),
        each.scan(INTACT, tracking_number="X9", delivery=id),
    ]
    assert [case["receipt"]["arrival"] for case in scans] == ["expected", "repeat", "expected", "unexpected"]
    assert scans[0]["intake"]["attributes"] == {"carrier": "DHL", "supplier": "Acme", "service": "standard"}
    assert counts(each, id) == {"expected": 4, "arrived": 2, "missing": 2, "unexpected": 1, "waiting": 3, "damaged": 0}
    for case in scans[:2]:
        each.decide(case, "hold", finding=SEVERE).raise_for_status()
    each.confirm(*scans[2:])
    closed = each.call("POST", f"/api/deliveries/{id}/close", "operator").json()
    assert closed["counts"] == {"expected": 4, "arrived": 2, "missing": 2, "unexpected": 1, "waiting": 0, "damaged": 1}

    table = csv.DictReader(io.StringIO(each.get(f"/api/deliveries/{id}/report.csv").content.decode("utf-8-sig")))
    listed = [(row["exception"], row["tracking_number"].lstrip("'")) for row in table]
    assert listed == [("damaged", "001"), ("missing", "002"), ("missing", "003"), ("unexpected", "X9")]
    text = PdfReader(io.BytesIO(each.get(f"/api/deliveries/{id}/report.pdf").content)).pages[0].extract_text()
    assert all(word in text for word in ("001", "002", "003", "X9", "Severe damage: crush", "Driver"))
    assert "794612385077" not in text
    assert rates_by(each, "supplier") == {"Acme": (1, 1), "Bolt": (0, 1)}
    assert (rates_by(each, "carrier"), rates_by(each, "delivery")) == ({"DHL": (1, 3)}, {"Truck 7": (1, 3)})
    assert [len(each.find(**by)) for by in ({"carrier": "dhl"}, {"supplier": "ACME"}, {"delivery": "truck 7"})] == [
        4,
        2,
        4,
    ]
    for page in ("/deliveries", f"/deliveries/{id}", "/dashboard", f"/inspections/{scans[0]['id']}/history"):
        assert "Truck 7" in each.get(page).text
    with Station(Location(tmp_path / "backup")) as backup:
        copy_station(each.station, backup)
        assert verify(backup).faults == verify(each.station).faults == []


def test_the_policy_sees_the_manifest_whatever_is_sent_and_whenever_the_number_comes(dock):
    dock.set_policy('required_inspection.attributes = { service = ["medical"] }')
    dock.deliver(MANIFEST + "004;;standard\n004;;medical\n005;;medical")
    assert dock.scan(INTACT, tracking_number="002", attributes='{"service": "standard"}')["status"] == "queued"
    assert dock.scan(INTACT, tracking_number="004")["status"] == "queued"
    late = dock.renumber(dock.scan(INTACT), "005").json()
    assert "requires a person" in dock.confirm(late)["skipped"][late["id"]]


def test_counts_and_rates_follow_retakes_numbers_and_corrections(each):
    id = each.deliver(MANIFEST).json()["id"]
    case = each.retake(each.scan(DARK, delivery=id), DAMAGED, views=[0]).json()
    assert (counts(each, id)["unexpected"], counts(each, id)["waiting"]) == (1, 1)
    assert each.renumber(case, "001").json()["receipt"]["arrival"] == "expected"
    assert each.renumber(case, "003").json()["attributes"] == {"supplier": "Bolt"}
    held = each.decide(case, "hold", finding=SEVERE).json()
    assert (counts(each, id)["arrived"], counts(each, id)["unexpected"], rates_by(each, "supplier")) == (
        1,
        0,
        {"Bolt": (1, 1)},
    )
    each.decide(case, "release", supersedes=held["id"], reason="Only print.", finding={"condition": "intact"})
    assert (counts(each, id)["damaged"], rates_by(each, "supplier")) == (0, {"Bolt": (0, 1)})
    with each.station.database.read() as db:
        stored = {row[:4]: row.total for row in db.execute(tables.damage_tallies.select()) if row.total}
        assert stored == rates.count_scans(db.execute(rates.SCANS))
    assert verify(each.station).faults == []


def test_what_is_and_is_not_received(dock, tmp_path):
    id = dock.deliver(MANIFEST).json()["id"]
    (folder := tmp_path / "camera").mkdir()
    (folder / "001_top.png").write_bytes(INTACT)
    watcher = Watcher(dock.station, folder, "{tracking}_{view}")
    for clock in (0, 5):
        watcher.poll(threading.Event(), clock)
    dock.scan(INTACT, tracking_number="002", checkpoint="Outbound")
    dock.scan(DAMAGED, tracking_number="002", delivery=id, staged="true")
    assert dock.upload(INTACT, delivery="nothing").json()["code"] == "unknown_delivery"
    dock.call("POST", f"/api/deliveries/{id}/close")
    receipts = [dock.scan(INTACT, tracking_number=number, delivery=id)["receipt"] for number in ("X9", "003")]
    assert (receipts[0], dock.scan(INTACT, tracking_number="002")["receipt"]) == (None, None)
    assert (counts(dock, id)["arrived"], counts(dock, id)["unexpected"]) == (2, 0)


def test_a_delivery_with_no_manifest_lists_no_strangers(dock):
    id = dock.deliver().json()["id"]
    dock.confirm(case := dock.scan(INTACT, tracking_number="A1", delivery=id))
    assert "Received" in dock.get(f"/capture/{case['id']}").text
    assert (counts(dock, id)["unexpected"], "A1" in dock.get(f"/api/deliveries/{id}/report.csv").text) == (1, False)


def test_a_refused_manifest_opens_nothing(dock):
    reply = dock.deliver("tracking\n7.94612E+11")
    assert (reply.status_code, reply.json()["row"], dock.get("/api/deliveries").json()["items"]) == (422, 2, [])


def test_a_rate_has_its_exact_interval(dock):
    for photo in (DAMAGED, INTACT, INTACT, INTACT):
        case = dock.scan(photo, attributes='{"Carrier": "UPS"}')
        dock.decide(case, "hold", finding=SEVERE) if photo is DAMAGED else None
    (rate,) = dock.get("/api/damage-rates").json()
    assert (rate["rate"], rate["interval"]) == (0.25, pytest.approx([0.00631, 0.80588], abs=1e-5))


def test_damage_is_placed_between_two_checkpoints_and_is_not_the_carriers(dock):
    dock.deliver(MANIFEST, carrier="DHL")
    inbound = dock.scan(INTACT, tracking_number="001")
    dock.scan(DARK, tracking_number="001", checkpoint="sorter")
    outbound = dock.scan(DAMAGED, tracking_number="001", checkpoint="outbound")
    dock.decide(outbound, "hold", finding=SEVERE)
    history = dock.get(f"/api/inspections/{inbound['id']}/history").json()
    assert [(stop["checkpoint"], stop["seen"]) for stop in history["scans"]] == [
        ("inbound", "no_damage"),
        ("sorter", "unknown"),
        ("outbound", "damage"),
    ]
    assert (history["last_without"]["inspection"], history["first_seen"]["inspection"]) == (
        inbound["id"],
        outbound["id"],
    )
    assert rates_by(dock, "carrier") == {"DHL": (0, 1)}


def test_a_late_view_is_no_later_moment(dock):
    dock.confirm(first := dock.scan(INTACT))
    dock.retake(first, DAMAGED)
    assert dock.get(f"/api/inspections/{first['id']}/history").json()["last_without"] is None


def test_subscribers_choose_their_events_and_the_feed_has_all(each):
    each.call("POST", "/api/webhooks", json={"url": "http://127.0.0.1:9/old"}).raise_for_status()
    each.call("POST", "/api/webhooks", json={"url": "http://127.0.0.1:9/new", "events": ["delivery.closed"]})
    id = each.deliver(MANIFEST, carrier="DHL").json()["id"]
    each.confirm(each.scan(INTACT, tracking_number="001"))
    for _ in range(2):
        each.call("POST", f"/api/deliveries/{id}/close")
    assert [message["type"] for message in each.messages()] == ["decision.made", "delivery.closed"]
    first = each.get("/api/events", limit=1).json()
    rest = each.get("/api/events", after=first["cursor"]).json()
    events = first["events"] + rest["events"]
    assert [event["type"] for event in events] == ["inspection.recorded", "decision.made", "delivery.closed"]
    assert {(event["data"]["attributes"]["carrier"], event["data"]["delivery"]) for event in events} == {("DHL", id)}
    assert each.get("/api/events", after=rest["cursor"]).json() == {"events": [], "cursor": rest["cursor"]}
    assert each.get("/api/events", type="decision.made").json() == {"events": events[1:2], "cursor": rest["cursor"]}
    assert verify(each.station).faults == []


def test_a_cursor_that_has_missed_events_is_told_so(dock, monkeypatch):
    for _ in range(3):
        dock.scan(INTACT)
    monkeypatch.setattr(feed, "KEPT", timedelta(0))
    feed.forget_old_events(dock.station.database)
    assert [dock.call("GET", f"/api/events?after={cursor}").status_code for cursor in range(5)] == [
        200,
        410,
        200,
        200,
        410,
    ]


def test_the_manuals_worked_integration(dock):
    page = (Path(__file__).parents[3] / "docs/deliveries.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], program := {})
    station = TestClient(dock.app, headers={"authorization": f"Bearer {dock.tokens['reviewer']}"})
    id, may_move, shortages = program["announce"](station, "Truck 7", "DHL", MANIFEST.encode()), {}, {}
    dock.confirm(*(dock.scan(INTACT, tracking_number=number) for number in ("001", "002")))
    cursor = program["catch_up"](station, 0, may_move, shortages)
    assert may_move == {"001": True, "002": True}
    dock.scan(DAMAGED, tracking_number="002")
    dock.call("POST", f"/api/deliveries/{id}/close")
    program["catch_up"](station, cursor, may_move, shortages)
    assert (may_move, shortages) == ({"001": True, "002": False}, {"Truck 7": 2})
