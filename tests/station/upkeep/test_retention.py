import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from dock import DAMAGED, DARK, INTACT, Dock

from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.store import now, trail
from parcelscope.station.upkeep import retention
from parcelscope.station.upkeep.verification import verify


def test_days_count_from_the_last_decision_and_the_preview_says_what_will_go(each, monkeypatch):
    def on_day(day):
        for module in (trail, retention):
            monkeypatch.setattr(module, "now", lambda: now() + timedelta(days=day))

    def forecast():
        (one,) = each.call("POST", "/api/retention/preview", json={"closed": 30}).json()
        return one["photos"], one["photos_soon"], [scan["tracking_number"] for scan in one["newest"]]

    case = each.scan(DAMAGED, DARK, tracking_number="T1")
    hold = each.decide(case, "hold", reason="Crushed.").json()
    each.call("PUT", "/api/retention", json={"closed": 30}).raise_for_status()
    on_day(100)
    each.decide(case, "hold", supersedes=hold["id"], closes_hold=True, reason="Returned.").raise_for_status()
    retention.apply_retention(each.station)
    assert (each.again(case)["erased_photos"], forecast()) == ([], (0, 2, []))
    on_day(131)
    assert forecast() == (2, 0, ["T1"])
    retention.apply_retention(each.station)
    assert len(each.again(case)["erased_photos"]) == 2


@pytest.mark.parametrize("call", ["put", "remove"])
def test_a_stalled_photo_store_holds_up_no_decision(each, monkeypatch, call):
    old, waiting = each.scan(INTACT), each.scan(DARK)
    each.decide(old, "release").raise_for_status()
    stalled, answer = threading.Event(), threading.Event()
    real = getattr(each.station.photos, call)

    def slow(*arguments):
        stalled.set()
        assert answer.wait(60)
        real(*arguments)

    monkeypatch.setattr(each.station.photos, call, slow)
    with ThreadPoolExecutor() as pool:
        if call == "put":
            work = pool.submit(each.scan, DAMAGED)
        else:
            work = pool.submit(retention.erase_photos, each.station, "admin", old["id"], "Asked.")
        assert stalled.wait(60)
        each.decide(waiting, "hold").raise_for_status()
        answer.set()
        work.result()
    assert verify(each.station).faults == []


def test_in_a_versioned_bucket_every_version_is_erased(s3, tmp_path):
    s3.mkdir("versioned")
    s3.make_bucket_versioned("versioned")
    with Station(location := Location(tmp_path, photos="s3://versioned/photos")) as station:
        dock = Dock(station, location)
        cases = [dock.scan(INTACT), dock.scan(INTACT)]
        for case in cases:
            assert len(s3.call_s3("list_object_versions", Bucket="versioned")["Versions"]) == 2
            dock.decide(case, "release").raise_for_status()
            retention.erase_photos(station, "admin", case["id"], "Asked.")
    assert not {"Versions", "DeleteMarkers"} & s3.call_s3("list_object_versions", Bucket="versioned").keys()
