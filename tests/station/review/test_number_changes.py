from dock import DAMAGED, INTACT

from parcelscope.station.upkeep.verification import verify


def test_an_added_number_links_the_scan_and_is_in_the_trail(each):
    bad, good = each.scan(DAMAGED, tracking_number="T1"), each.scan(INTACT)
    changed = each.renumber(good, "t-1", "X2", replaces=[]).json()
    assert (changed["blockers"][0]["inspection"], each.confirm(good)["released"]) == (bad["id"], [])
    assert len(each.find(tracking="X2")) == 2
    assert each.renumber(good, "T1", "X2", replaces=[]).json() == changed
    assert each.renumber(good, "T1", "X3", replaces=[]).status_code == 409
    assert each.get("/api/audit").text.count("tracking_numbers.changed") == 1
    assert verify(each.station).faults == []


def test_only_a_reviewer_with_a_reason_can_part_a_scan_from_a_hold(each):
    good, bad = (each.scan(photo, tracking_number="T1") for photo in (INTACT, DAMAGED))
    assert [each.renumber(case, "T2").status_code for case in (good, bad)] == [403, 403]
    assert each.renumber(good, "T2", role="reviewer").json()["code"] == "reason_needed"
    each.renumber(good, "T2", role="reviewer", reason="Mistyped.").raise_for_status()
    assert (each.confirm(good)["released"], len(each.find(tracking="T1"))) == ([good["id"]], 1)
    assert verify(each.station).faults == []


def test_an_operator_corrects_a_typing_error_but_not_to_a_placeholder(dock):
    case = dock.scan(DAMAGED, tracking_number="T1")
    assert dock.renumber(case, "NOREAD").json()["code"] == "placeholder"
    assert dock.renumber(case, "T2").json()["intake"]["tracking"]["number"] == "T1"
    assert (dock.find(tracking="T1"), len(dock.find(tracking="T2"))) == ([], 1)


def test_the_warehouse_is_told_when_a_number_ties_damage_to_a_released_parcel(dock):
    dock.confirm(dock.scan(INTACT, tracking_number="T1"))
    dock.call("POST", "/api/webhooks", json={"url": "http://127.0.0.1:9/"}).raise_for_status()
    dock.renumber(dock.scan(DAMAGED), "T1")
    assert [(one["type"], one["data"]["tracking_number"]) for one in dock.messages()] == [("parcel.reopened", "T1")]
