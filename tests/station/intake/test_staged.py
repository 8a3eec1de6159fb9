import json

from dock import DAMAGED, DARK, INTACT
from sites import run

SEVERE = {"reason": "Staged.", "finding": {"condition": "severe"}}


def test_a_staged_parcel_goes_to_a_person_is_marked_and_enters_no_rate(dock, tmp_path):
    before = dock.get("/api/dashboard").json()["total"]
    for photo in (INTACT, DAMAGED):
        case = dock.scan(photo, staged="true")
        assert (case["status"], case["intake"]["staged"]) == ("queued", True)
        assert dock.decide(case, "hold", reason="Staged.").json()["code"] == "finding_needed"
        dock.decide(case, "hold", **SEVERE).raise_for_status()
    board = dock.get("/api/dashboard").json()
    assert (board["total"], board["decided"]["held"]) == (before, 0)
    run("export", "--out", tmp_path / "out", "--data", dock.location.folder)
    images = json.loads(next((tmp_path / "out").glob("*.json")).read_text())["images"]
    assert [json.dumps(image).count('"staged": true') for image in images] == [1, 1]


def test_the_retake_of_a_staged_parcel_is_staged(dock):
    path = f"/api/inspections/{dock.scan(DARK, staged='true')['id']}/retakes"
    assert dock.call("POST", path, files={"photos": DAMAGED}, data={"views": 0}).json()["intake"]["staged"]
