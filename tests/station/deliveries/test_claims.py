import io
import zipfile
from datetime import date, timedelta

import pytest
from dock import DAMAGED, INTACT
from pypdf import PdfReader

from parcelscope.station.store import now
from parcelscope.station.upkeep import retention
from parcelscope.station.upkeep.verification import verify


def unload(dock, carrier="DHL", numbers=("A1", "A2", "A3")):
    """A delivery with a damaged, a sound and a missing parcel."""
    delivery = dock.deliver("\n".join(numbers), carrier=carrier).json()["id"]
    bad, good = dock.scan(DAMAGED, tracking_number=numbers[0]), dock.scan(INTACT, tracking_number=numbers[1])
    dock.decide(bad, "release", reason="The forklift did it.", finding={"condition": "severe", "kinds": ["hole"]})
    return delivery, bad, good


def claim(dock, **fields):
    return dock.call("POST", "/api/claims", "reviewer", json=fields)


def test_one_download_has_the_notice_and_the_evidence(each):
    delivery, _, _ = unload(each)
    made = claim(each, delivery=delivery, amount="1234.5", currency="eur").json()
    assert [(item["kind"], item["tracking_number"]) for item in made["items"]] == [("damaged", "A1"), ("missing", "A3")]
    each.call("PATCH", f"/api/claims/{made['id']}", json={"reference": "R-77"}).raise_for_status()
    pack = zipfile.ZipFile(io.BytesIO(each.get(f"/api/claims/{made['id']}/claim.zip").content))
    assert (pack.read("A1-scan-1/originals/1.png"), "A1-scan-1/report.pdf" in pack.namelist()) == (DAMAGED, True)
    notice = PdfReader(io.BytesIO(pack.read("notice.pdf"))).pages[0].extract_text()
    assert all(text in notice for text in ("DHL", "R-77", "1,234.50 EUR", "A1", "Severe damage: hole", "A3"))
    assert "forklift" not in notice
    assert verify(each.station).faults == []


def test_only_damaged_or_missing_parcels_are_claimed_and_each_once(each):
    delivery, bad, good = unload(each)
    assert claim(each, inspections=[good["id"]]).json()["code"] == "not_damaged"
    assert claim(each, delivery=delivery, missing=["A2"]).json()["code"] == "not_missing"
    first = claim(each, inspections=[bad["id"]] * 2).json()
    assert (first["parcels"], claim(each, inspections=[bad["id"]]).status_code) == (1, 409)
    second = claim(each, delivery=delivery).json()
    assert [claim(each, delivery=delivery, missing=named).status_code for named in ([], ["a-3"])] == [422, 409]
    each.call("PATCH", f"/api/claims/{first['id']}", json={"state": "withdrawn"}).raise_for_status()
    assert claim(each, delivery=delivery).json()["items"] == first["items"]
    each.scan(INTACT, tracking_number="A3")
    assert "It has arrived" in each.get(f"/claims/{second['id']}").text


def test_claims_that_are_due_soon_come_first(dock):
    slow, fast = (
        claim(dock, delivery=unload(dock, name, (f"{name}1", f"{name}2"))[0]).json() for name in ("UPS", "GLS")
    )
    assert slow["deadline"] is None
    for carrier, days in (("ups", 14), ("GLS", 2)):
        dock.call("POST", "/api/claim-days", json={"carrier": carrier, "days": days}).raise_for_status()
    listed = [(one["carrier"], one["deadline"]) for one in dock.get("/api/claims").json()["items"]]
    assert listed == [("GLS", str(date.today() + timedelta(2))), ("UPS", str(date.today() + timedelta(14)))]
    assert all("Send within 2 days" in dock.get(page).text for page in ("/dashboard", "/claims"))
    dock.call("PATCH", f"/api/claims/{fast['id']}", json={"state": "sent"})
    assert dock.get("/api/claims").json()["items"][0]["id"] == slow["id"]
    assert dock.call("PATCH", f"/api/claims/{fast['id']}?revision=1", json={"amount": 1}).status_code == 409


def test_the_photos_of_an_open_claim_are_never_erased(each, monkeypatch):
    _, bad, _ = unload(each)
    made = claim(each, inspections=[bad["id"]]).json()
    each.call("PUT", "/api/retention", json={"released": 1}).raise_for_status()
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=2))
    retention.apply_retention(each.station)
    assert each.call("POST", f"/api/inspections/{bad['id']}/erasure", json={"reason": "Asked."}).status_code == 409
    assert each.again(bad)["erased_photos"] == []
    each.call("PATCH", f"/api/claims/{made['id']}", json={"state": "paid"})
    retention.apply_retention(each.station)
    assert len(each.again(bad)["erased_photos"]) == 1


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE claims SET state = 'paid'",
        "DELETE FROM claim_items WHERE line IS NULL",
        "DELETE FROM manifest_lines WHERE tracking = 'A3'",
        "UPDATE deliveries SET carrier = 'UPS'",
        "UPDATE cases SET damaged = 0",
        "UPDATE cases SET line = NULL",
    ],
)
def test_verify_finds_edits(dock, edit):
    claim(dock, delivery=unload(dock)[0])
    with dock.station.database.write() as db:
        db.exec_driver_sql(edit)
    assert verify(dock.station).faults
