import csv
import io
import json
import zipfile

from dock import DAMAGED
from fakes import encoded, picture
from PIL import ExifTags, Image

from parcelscope.station.store.trail import sha256


def test_the_evidence_pack_is_whole_and_only_originals_carry_gps(dock):
    (tags := Image.Exif()).get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    photo = encoded(picture(damaged=True), "JPEG", exif=tags)
    case = dock.scan(photo, name="../../up.exe")
    dock.decide(case, "hold", reason="<b>Dent</b>")
    with zipfile.ZipFile(io.BytesIO(dock.get(f"/api/inspections/{case['id']}/evidence.zip").content)) as pack:
        files = {name: pack.read(name) for name in pack.namelist()}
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


def test_the_csv_has_every_match_and_keeps_text_as_text(dock, monkeypatch):
    monkeypatch.setattr("parcelscope.station.parcels.search.MAX_PAGE", 1)
    dock.scan(DAMAGED)
    dock.decide(dock.scan(DAMAGED, name="@ü.png", tracking_number="106141411234567897"), "hold", reason='=1+1,"x"\n;-2')
    row, undecided = csv.DictReader(io.StringIO(dock.get("/api/inspections.csv").content.decode("utf-8-sig")))
    assert [row[name] for name in ("photos", "tracking_number", "reason")] == [
        "'@ü.png",
        "'106141411234567897",
        "'=1+1,\"x\"\n;'-2",
    ]
    assert (row["p_severe"][:4], undecided["decision"]) == ("0.95", "")


def test_a_remembered_thumbnail_goes_with_its_photo(dock):
    case = dock.scan(DAMAGED)
    path = f"/api/inspections/{case['id']}"
    assert Image.open(io.BytesIO(dock.get(f"{path}/photos/0/picture", size=50).content)).size == (50, 25)
    dock.decide(case, "release", reason="Print.")
    dock.call("POST", f"{path}/erasure", json={"reason": "Asked."}).raise_for_status()
    assert dock.call("GET", f"{path}/photos/0/picture?size=50").status_code == 410
