import csv
import io

from dock import DAMAGED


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
