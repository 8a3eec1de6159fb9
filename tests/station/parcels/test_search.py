from datetime import date, timedelta

from dock import DAMAGED, DARK, INTACT
from hypothesis import given
from hypothesis import strategies as st

from parcelscope.station.parcels.statistics import delay_bucket


def test_filters_orders_and_paging(each):
    cases = [
        each.scan(photo, tracking_number=f"T{n}") for n, photo in enumerate([INTACT, DARK, DAMAGED, DARK, DAMAGED])
    ]
    each.decide(cases[4], "hold")

    def walk(**params):
        page = each.get("/api/inspections", limit=2, **params).json()
        rest = walk(**params | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        return [case["number"] - 1 for case in page["items"]] + rest

    assert walk() == walk(since=date.today(), until=date.today(), status="") == [4, 3, 2, 1, 0]
    assert walk(status="queued", order="urgent") == [2, 1, 3]
    assert walk(kind="crush", order="oldest") == walk(kind="crush", order="urgent") == [2, 4]
    assert walk(kind="crush", status="held") == walk(tracking=" t-4", kind="crush") == [4]
    assert walk(until=date.today() - timedelta(1)) == walk(tracking="' OR 1=1 --") == walk(tracking="T%") == []
    assert each.call("GET", "/api/inspections/%00").status_code in (404, 422)


def test_the_dashboard_counts_each_inspection_once(each):
    good, bad, _ = each.scan(INTACT), each.scan(DAMAGED), each.scan(DARK)
    each.call("POST", "/api/releases", json={"ids": [good["id"]]})
    first = each.decide(bad, "release", reason="Print.").json()
    each.decide(bad, "hold", reason="No, a dent.", supersedes=first["id"])
    board = each.get("/api/dashboard", days=2).json()
    delays = [board["total"].pop(name) for name in ("median_delay_s", "p95_delay_s")]
    assert board["total"].pop("automatic") == 0
    ones = ("release", "review", "hold", "fallbacks", "confirmed", "reviewed", "overrides")
    assert board["total"] == {"inspections": 3} | dict.fromkeys(ones, 1)
    assert board["open"] == {"unconfirmed": 0, "queued": 1, "held": 1}
    assert 1 <= delays[0] <= delays[1]
    assert next(iter(board["days"].values()))["median_delay_s"] is None
    assert 'parcelscope_events_total{event="overrides"} 1.0' in each.get("/metrics").text


@given(st.floats(10, 1e8))
def test_a_delay_is_rounded_up_by_at_most_a_tenth(seconds):
    assert seconds <= delay_bucket(seconds) <= 1.1 * seconds


def test_a_placeholder_links_nothing_and_finds_nothing(dock):
    dock.scan(DAMAGED, tracking_number="NOREAD")
    case = dock.scan(INTACT, tracking_number="no read")
    assert (case["status"], case["tracking_numbers"], case["other_scans"]) == ("unconfirmed", [], [])
    assert dock.find(tracking="-") == dock.find(tracking="NOREAD") == []


def test_days_out_of_order_are_named(dock):
    reply = dock.call("GET", "/api/inspections", params={"since": "2027-02-01", "until": "2027-01-01"})
    assert reply.json()["detail"] == "The first day, 2027-02-01, is after the last day, 2027-01-01."


def test_of_many_other_scans_the_unreleased_are_listed(dock, monkeypatch):
    monkeypatch.setattr("parcelscope.station.parcels.cases.MAX_OTHER_SCANS", 1)
    good, bad, *_ = (dock.scan(photo, tracking_number="T1") for photo in (INTACT, DAMAGED, INTACT, INTACT, INTACT))
    case = dock.again(good)
    assert (len(case["other_scans"]), case["other_scan_count"]) == (2, 4)
    assert case["blockers"][0]["inspection"] == bad["id"]
