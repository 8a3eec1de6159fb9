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
