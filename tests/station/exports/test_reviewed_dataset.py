from dock import DAMAGED
from fakes import filled
from sites import photo, run, select

from parcelscope.datasets import read_dataset
from parcelscope.geometry import Box, Mask
from parcelscope.station.intake import scans

PARCEL = {"photo": 0, "kind": "parcel", "box": [20, 10, 120, 90], "predicted": [0]}
HOLE = {"photo": 0, "kind": "hole", "box": [30, 20, 40, 30]}


def review(dock, condition, *photos, labels=None, **fields):
    case = dock.scan(*photos, **fields)
    dock.decide(case, "hold", reason="Seen.", finding={"condition": condition}, labels=labels).raise_for_status()
    return case


def export(dock, out, *options):
    return run("export", "--out", out, "--data", dock.location.folder, *options)


def test_every_label_says_who_made_it(dock, tmp_path):
    case = review(dock, "severe", photo(0, True), photo(1), labels=[PARCEL, HOLE], tracking_number="007")
    dock.decide(case, "hold", reason="Returned.", closes_hold=True, supersedes=dock.again(case)["decision"]["id"])
    review(dock, "minor", photo(2, True), tracking_number="007", name="../no suffix")
    review(dock, "intact", photo(3, True))
    review(dock, "intact", photo(4, True), labels=[HOLE])
    dock.scan(photo(5, True))
    result = export(dock, tmp_path / "out")
    assert all(text in result.stderr for text in ("1 intact, 1 minor, 1 severe", "was drawn): 1", "was recorded): 1"))

    samples = list(read_dataset(tmp_path / "out"))
    assert [image.attributes.get("condition") for image, _ in samples] == ["severe", None, "minor", "intact"]
    assert [image.group == "007" for image, _ in samples] == [True, True, True, False]
    assert [[(one.label, one.attributes["source"], bool(one.mask)) for one in shapes] for _, shapes in samples] == [
        [("parcel", "model", True), ("hole", "person", False)],
        [],
        [("parcel", "model", True), ("crush", "model", True)],
        [("parcel", "model", True)],
    ]
    assert samples[0].image.path.read_bytes() == photo(0, True)
    assert "not empty" in export(dock, tmp_path / "out").stderr
    assert "No inspection in this period" in export(dock, tmp_path / "none", "--until", "2001-01-01").stderr


def test_the_chance_of_review_reaches_calibration(dock, tmp_path, monkeypatch):
    review(dock, "severe", photo(0, True))  # with no sample, nobody knows what was released beside it
    dock.set_policy("required_inspection.sample_rate = 0.2")
    draws = iter([0.9, 0.1, 0.1, 0.9])
    monkeypatch.setattr(scans, "draw", lambda: next(draws))
    review(dock, "severe", photo(1, True))
    review(dock, "intact", photo(2))
    dock.scan(photo(3))  # drawn, and never looked at
    review(dock, "severe", photo(4))  # not drawn
    export(dock, tmp_path / "out")
    found = select(tmp_path / "out")
    assert [(scan.review_chance, scan.sample_rate) for scan in found.scans] == [(1, 0.1), (0.1, 0.1)]
    assert sorted(found.left_out.values()) == [1, 1]


CRUSH = {"photo": 0, "kind": "crush", "box": [20, 10, 70, 50], "predicted": [0, 0]}


def exported_damage(dock, out):
    export(dock, out)
    ((_, shapes),) = read_dataset(out)
    return [
        (one.label, list(one.box), one.mask.area, one.attributes["source"]) for one in shapes if one.label != "parcel"
    ]


def test_a_wholly_erased_mask_is_no_damage(dock, tmp_path):
    review(dock, "intact", DAMAGED, labels=[PARCEL, CRUSH | {"mask": Mask.empty(200, 100).rle}])
    assert exported_damage(dock, tmp_path / "out") == []


def test_a_box_follows_its_mask(dock, tmp_path):
    review(dock, "minor", DAMAGED, labels=[CRUSH | {"mask": filled(Box(30, 10, 40, 15)).rle}])
    assert exported_damage(dock, tmp_path / "out") == [("crush", [30, 10, 40, 15], 50, "person")]


def test_changing_a_kind_keeps_the_mask(dock, tmp_path):
    review(dock, "minor", DAMAGED, labels=[CRUSH | {"kind": "wet"}])
    assert exported_damage(dock, tmp_path / "out") == [("wet", [20, 10, 70, 50], 2000, "person")]


def test_a_mask_of_another_size_is_refused(dock):
    reply = dock.decide(dock.scan(DAMAGED), "hold", labels=[CRUSH | {"mask": Mask.empty(100, 200).rle}])
    assert (reply.status_code, reply.json()["detail"]) == (
        422,
        "A mask is 100 by 200 pixels, and its photo 200 by 100.",
    )
