import sys
import threading
from dataclasses import replace

import pytest
from dock import DAMAGED, INSPECTOR, INTACT
from fakes import ByColour

from parcelscope.station.errors import StationError
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.upkeep.verification import verify


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "camera").mkdir()
    return path


def poll(watcher, *clocks):
    for clock in clocks:
        watcher.poll(threading.Event(), clock)


def names(dock):
    return sorted([photo["name"] for photo in case["photos"]] for case in dock.find())


def test_files_from_before_the_start_are_inspected_and_sidecars_ignored(dock, folder):
    (folder / "day").mkdir()
    for name in ("a.png", "day/a.png", "a.xmp", "Thumbs.db", "b.png.part"):
        (folder / name).write_bytes(INTACT)
    poll(Watcher(dock.station, folder), 0, 2, 50, 100)
    assert names(dock) == [["a.png"], ["day/a.png"]]
    assert sorted(path.name for path in folder.glob("inspected/*/*")) == ["1-a.png", "a.png"]
    assert (folder / "a.xmp").exists()


def test_a_file_is_inspected_once_when_whole(dock, folder):
    watcher = Watcher(dock.station, folder)
    (folder / "slow.png").write_bytes(DAMAGED[:100])
    (folder / ".b.png").write_bytes(INTACT)
    poll(watcher, 0, 3, 9)
    assert names(dock) == []
    (folder / "slow.png").write_bytes(DAMAGED)
    (folder / ".b.png").rename(folder / "b.png")
    poll(watcher, 11, 13, 15, 30)
    assert names(dock) == [["b.png"], ["slow.png"]]


def test_a_pattern_groups_views_and_an_unreadable_one_is_set_aside_and_rules_out_release(dock, folder):
    watcher = Watcher(dock.station, folder, "{tracking}_{view}")
    for name, data in {"T1_top.png": INTACT, "T2_top.png": INTACT, "T2_side.png": b"junk", "odd.png": INTACT}.items():
        (folder / name).write_bytes(data)
    poll(watcher, 0)
    (folder / "T1_side.PNG").write_bytes(INTACT)
    poll(watcher, 1.5, 3, 4, 20)
    assert names(dock) == [["T1_side.PNG", "T1_top.png"], ["T2_top.png", "T2_side.png"], ["odd.png"]]
    assert [dock.find(tracking=number)[0]["status"] for number in ("T1", "T2")] == ["unconfirmed", "queued"]
    assert (folder / "set-aside/T2_side.png").read_bytes() == b"junk"
    assert "not an image" in (folder / "set-aside/T2_side.png.txt").read_text()


def test_other_fields_of_a_pattern_are_shipment_attributes(dock, folder):
    dock.set_policy('required_inspection.attributes = { service = ["medical"] }')
    (folder / "7 (medical).png").write_bytes(INTACT)
    poll(Watcher(dock.station, folder, "{scan} ({service})"), 0, 2)
    assert [(case["status"], case["intake"]["attributes"]) for case in dock.find()] == [
        ("queued", {"service": "medical"})
    ]


@pytest.mark.parametrize("moved", [0, 1])
def test_a_crash_before_the_files_are_moved_stores_nothing_twice(dock, folder, monkeypatch, moved):
    for name in ("T1_a.png", "T1_b.png"):
        (folder / name).write_bytes(INTACT)
    crashing, left = Watcher(dock.station, folder, "{tracking}_{view}"), iter(range(moved))
    move = crashing._move
    monkeypatch.setattr(crashing, "_move", lambda *file: move(*file) if next(left, None) is not None else sys.exit())
    with pytest.raises(SystemExit):
        poll(crashing, 0, 2)
    poll(Watcher(dock.station, folder, "{tracking}_{view}"), 0, 2)
    assert (names(dock), list(folder.glob("*.png"))) == ([["T1_a.png", "T1_b.png"]], [])


def test_a_file_that_fails_in_an_unforeseen_way_waits_and_holds_up_no_other(dock, folder, caplog):
    class Failing(ByColour):
        def perceive(self, photo):
            if photo.name == "a.png":
                raise MemoryError
            return super().perceive(photo)

    for name in ("a.png", "b.png"):
        (folder / name).write_bytes(INTACT)
    (folder / "loop.png").symlink_to("loop.png")
    dock.station.use(replace(INSPECTOR, model=Failing()))
    poll(watcher := Watcher(dock.station, folder), 0, 2)
    assert (names(dock), "MemoryError" in caplog.text, caplog.text.count("loop.png")) == ([["b.png"]], True, 1)
    dock.station.use(INSPECTOR)
    poll(watcher, 60)
    assert names(dock) == [["a.png"], ["b.png"]]


def test_nothing_is_moved_out_of_a_linked_folder(dock, folder):
    dock.scan(INTACT)
    (folder / "up").symlink_to(folder.parent)
    poll(Watcher(dock.station, folder), 0, 2, 50)
    assert (names(dock), verify(dock.station).faults) == ([["a.png"]], [])


def test_the_longest_names_are_moved_too(dock, folder):
    (folder / ("箱" * 83 + ".png")).write_bytes(b"junk")
    poll(Watcher(dock.station, folder), 0, 50)
    assert sorted(path.suffix for path in folder.glob("set-aside/*")) == [".png", ".txt"]


@pytest.mark.parametrize("pattern", ["plain", "{view}", "{number}_{view}", "{scan}{scan}", "{scan}{1}"])
def test_bad_patterns(dock, folder, pattern):
    with pytest.raises(StationError, match="A pattern has"):
        Watcher(dock.station, folder, pattern)


def drop(folder, **files):
    for name, data in files.items():
        (folder / f"{name}.png").write_bytes(data)


@pytest.mark.parametrize("pattern", ["{tracking}_{view}", "{scan}_{view}"])
@pytest.mark.parametrize("late", ["A_back.png", "A_back.png.part", ".A_back.png.Xy12Ab", "A_hinten_links.png"])
def test_a_late_view_blocks_release_from_when_it_is_first_seen(dock, folder, pattern, late):
    drop(folder, A_front=INTACT)
    poll(watcher := Watcher(dock.station, folder, pattern), 0, 2)
    (front,) = dock.find()
    (folder / late).write_bytes(DAMAGED[:-40])
    poll(watcher, 3)
    assert late in dock.confirm(front)["skipped"][front["id"]]
    poll(Watcher(dock.station, folder, pattern), 4, 100)
    assert (dock.confirm(front)["released"], dock.decide(front, "release").status_code) == ([], 409)


def test_a_view_that_is_being_copied_is_waited_for(dock, folder):
    drop(folder, A_front=INTACT, B_front=INTACT)
    (folder / "A_back.png.part").write_bytes(INTACT)
    poll(watcher := Watcher(dock.station, folder, "{tracking}_{view}"), 0, 3)
    (folder / "A_back.png.part").rename(folder / "A_back.png")
    poll(watcher, 4, 6)
    assert names(dock) == [["A_back.png", "A_front.png"], ["B_front.png"]]
    assert len(dock.confirm(*dock.find())["released"]) == 2


@pytest.mark.parametrize(
    ("stems", "scans"),
    [
        (["A_front", "A_back_left"], {"A": 2}),
        (["A_vorn", "A_hinten_links"], {"A": 2}),
        (["A_cam_1", "A_cam_2"], {"A": 2}),
        (["ORD_7_1", "ORD_7_2", "ORD_8_top_left"], {"ORD_7": 2, "ORD_8": 1}),
    ],
)
def test_a_separator_inside_a_field(dock, folder, stems, scans):
    drop(folder, **dict.fromkeys(stems, INTACT))
    poll(Watcher(dock.station, folder, "{tracking}_{view}"), 0, 2)
    assert {case["intake"]["tracking"]["number"]: len(case["photos"]) for case in dock.find()} == scans
    assert dock.confirm(*dock.find())["skipped"] == {}


def test_a_file_named_by_the_number_alone_blocks_that_parcel(dock, folder):
    drop(folder, A7_front=INTACT, A7=DAMAGED)
    poll(Watcher(dock.station, folder, "{tracking}_{view}"), 0, 2)
    assert (len(dock.find()), dock.confirm(*dock.find())["released"]) == (2, [])


@pytest.mark.parametrize("pattern", ["{tracking}_{view}", "{scan}_{view}"])
def test_a_late_view_of_a_released_parcel_goes_to_a_person_and_the_warehouse_is_told(dock, folder, pattern):
    drop(folder, A_front=INTACT)
    poll(watcher := Watcher(dock.station, folder, pattern), 0, 2)
    (front,) = dock.confirm(*dock.find())["released"]
    dock.call("POST", "/api/webhooks", json={"url": "http://127.0.0.1:9/"}).raise_for_status()
    drop(folder, A_back=INTACT)
    poll(watcher, 3, 5)
    late, (message,) = dock.find()[0], dock.messages()
    assert (late["status"], late["intake"]["late_view_of"]) == ("queued", front)
    assert (message["type"], message["data"]["released_inspections"]) == ("parcel.reopened", [front])
    assert verify(dock.station).faults == []


@pytest.mark.parametrize(
    ("pattern", "second"), [("{scan}_{view}", "NOREAD_front"), ("{tracking}_{view}", "NOREAD_top")]
)
def test_a_name_that_is_used_again_is_another_parcel(dock, folder, pattern, second):
    drop(folder, NOREAD_front=DAMAGED)
    poll(watcher := Watcher(dock.station, folder, pattern), 0, 2)
    drop(folder, **{second: INTACT})
    poll(watcher, 3, 5)
    assert (dock.find()[0]["status"], dock.find()[0]["other_scans"]) == ("unconfirmed", [])


def test_a_parcel_whose_only_file_is_unreadable_is_queued(dock, folder):
    drop(folder, A_front=b"junk")
    poll(Watcher(dock.station, folder, "{tracking}_{view}"), 0, 50)
    (case,) = dock.find(tracking="A", status="queued")
    assert all(dock.get(page) for page in ("/queue", f"/inspections/{case['id']}"))
    assert dock.decide(case, "release").json()["code"] == "reason_needed"


def test_a_scan_over_the_limit_stays_one_scan_through_a_kill(dock, folder, monkeypatch):
    monkeypatch.setattr("parcelscope.station.intake.scans.MAX_VIEWS", 2)
    drop(folder, A_1=INTACT, A_2=INTACT, A_3=INTACT, A_4=DAMAGED)
    crashing = Watcher(dock.station, folder, "{tracking}_{view}")
    move = crashing._move
    monkeypatch.setattr(crashing, "_move", lambda path, cause: sys.exit() if cause else move(path, cause))
    with pytest.raises(SystemExit):
        poll(crashing, 0, 50)
    poll(Watcher(dock.station, folder, "{tracking}_{view}"), 0, 50)
    (case,) = dock.find()
    assert (case["status"], [bool(photo["refused"]) for photo in case["photos"]]) == ("queued", [0, 0, 1, 1])
    assert sorted(path.stem for path in folder.glob("set-aside/*.png")) == ["A_3", "A_4"]
