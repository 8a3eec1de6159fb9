import io
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dock import DAMAGED, INTACT, Dock
from fakes import encoded, picture
from PIL import ExifTags, Image
from pypdf import PdfReader

from parcelscope.report.overlay import DAMAGE
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.store.trail import sha256

UPS = "1Z999AA10123456784"
PARCEL = {"photo": 0, "kind": "parcel", "box": [20, 10, 120, 90], "predicted": [0]}


def unpacked(dock, case):
    with zipfile.ZipFile(io.BytesIO(dock.get(f"/api/inspections/{case['id']}/evidence.zip").content)) as pack:
        return {name: pack.read(name) for name in pack.namelist()}


def text_of(pdf):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages).split())


def report(dock, case):
    return text_of(dock.get(f"/api/inspections/{case['id']}/evidence.pdf").content)


def is_marked(jpeg):
    return bool((np.abs(np.asarray(Image.open(io.BytesIO(jpeg))) - np.array(DAMAGE.colour)).max(axis=2) < 20).any())


def test_the_evidence_pack_is_whole_and_only_originals_carry_gps(dock):
    (tags := Image.Exif()).get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    photo = encoded(picture(damaged=True), "JPEG", exif=tags)
    case = dock.scan(photo, name="../../up.exe")
    dock.decide(case, "hold", reason="<b>Dent</b>")
    files = unpacked(dock, case)
    sums = files.pop("SHA256SUMS").decode().splitlines()
    assert set(files) == {
        "record.json",
        "decisions/1.json",
        "audit.json",
        "originals/1.jpg",
        "overlays/1.jpg",
        "report.pdf",
    }
    assert sums == [f"{sha256(data)}  {name}" for name, data in files.items()]
    assert (files["originals/1.jpg"], files["report.pdf"][:5]) == (photo, b"%PDF-")
    seals = [entry["seal"] for entry in json.loads(files["audit.json"])]
    assert seals == [sha256(files["record.json"]), sha256(files["decisions/1.json"])]
    shown = [dock.get(f"/api/inspections/{case['id']}/photos/0/{kind}").content for kind in ("picture", "overlay")]
    tagged = [bool(Image.open(io.BytesIO(data)).getexif()) for data in (photo, files["overlays/1.jpg"], *shown)]
    assert tagged == [True, False, False, False]


def test_the_report_leads_with_the_shipment_and_the_person_and_ends_with_the_model(dock):
    earlier = dock.scan(INTACT, tracking_number=UPS)
    dock.decide(earlier, "release", reason="Fine at the gate.", finding={"condition": "intact"}).raise_for_status()
    case = dock.scan(DAMAGED, tracking_number=UPS, attributes=json.dumps({"order": "PO-77", "carrier": "Swift Ltd"}))
    first = dock.decide(case, "hold", reason="A dent.", finding={"condition": "minor"}).json()
    finding = {"condition": "severe", "kinds": ["hole"]}
    dock.decide(case, "hold", reason="Sent back.", finding=finding, closes_hold=True, supersedes=first["id"])

    text = report(dock, case)
    in_order = [
        *(UPS, "Carrier Swift Ltd", "Order PO-77", "by operator", "Severe damage Hole", "Hold closed, not released"),
        *("Photo 1", "Hold (superseded)", "Minor damage", "A dent.", "(earlier)", "Intact", "Fine at the gate."),
        *("estimate Made by software", "95.0%"),
    ]
    places = [text.index(words) for words in in_order]
    assert places == sorted(places)
    saved_as = dock.get(f"/api/inspections/{case['id']}/evidence.pdf").headers["content-disposition"]
    assert saved_as == f'attachment; filename="evidence-{UPS}-scan-2.pdf"'


@pytest.mark.parametrize("verdict", [{"labels": [PARCEL]}, {"finding": {"condition": "intact"}}])
def test_damage_that_a_reviewer_took_away_is_not_in_the_evidence(dock, verdict):
    case = dock.scan(DAMAGED)
    before = unpacked(dock, case)
    assert "1 crush: marked by the model" in text_of(before["report.pdf"])
    assert is_marked(before["overlays/1.jpg"])
    dock.decide(case, "release", reason="It is print.", **verdict).raise_for_status()
    after = unpacked(dock, case)
    assert "1 crush" not in text_of(after["report.pdf"])
    assert "Crush" not in text_of(after["report.pdf"])
    assert not is_marked(after["overlays/1.jpg"])


def test_every_patch_that_a_reviewer_drew_is_named_even_at_the_edge_of_the_photo(dock):
    case = dock.scan(DAMAGED)
    boxes = [[0, 0, 200, 100], [199, 99, 200, 100], *([x, 0, x + 1, 1] for x in range(6))]
    dock.decide(case, "hold", labels=[{"photo": 0, "kind": "tear", "box": box} for box in boxes]).raise_for_status()
    assert report(dock, case).count("tear: marked by a reviewer") == len(boxes)


def test_the_report_says_that_photos_were_erased(dock):
    case = dock.scan(INTACT)
    dock.decide(case, "release")
    dock.call("POST", f"/api/inspections/{case['id']}/erasure", json={"reason": "Asked."}).raise_for_status()
    assert "This photo has been erased." in report(dock, case)


def test_on_postgresql_and_s3_a_pack_made_during_decisions_agrees_with_itself(postgresql, s3, tmp_path):
    s3.mkdir("claims")
    location = Location(tmp_path, postgresql(), "s3://claims/photos")
    with Station(location) as station, (dock := Dock(station, location)).client, ThreadPoolExecutor(4) as pool:
        case, together = dock.scan(DAMAGED, tracking_number=UPS), threading.Barrier(4)

        def at_once(act, *arguments, **options):
            together.wait(60)
            return act(*arguments, **options)

        standing = None
        for turn in range(3):
            packs = [pool.submit(at_once, unpacked, dock, case) for _ in range(2)]
            rivals = [
                pool.submit(at_once, dock.decide, case, "hold", role, reason=f"Turn{turn}{role}", supersedes=standing)
                for role in ("reviewer", "admin")
            ]
            won, lost = sorted((rival.result() for rival in rivals), key=lambda reply: reply.status_code)
            assert (won.status_code, lost.status_code) == (201, 409)
            standing = won.json()["id"]

            for files in (pack.result() for pack in packs):
                decisions = [data for name, data in files.items() if name.startswith("decisions/")]
                seals = [entry["seal"] for entry in json.loads(files["audit.json"])]
                assert seals == [sha256(data) for data in (files["record.json"], *decisions)]
                in_report = {word for word in text_of(files["report.pdf"]).split() if word.startswith("Turn")}
                assert in_report == {json.loads(data)["reason"] for data in decisions}
                assert files["originals/1.png"] == DAMAGED
