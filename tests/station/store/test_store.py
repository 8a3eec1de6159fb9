import os
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from dock import DAMAGED, DARK, INTACT, Dock

from parcelscope.station.errors import StationError
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.store import database, now, photos, tables
from parcelscope.station.store.trail import sha256
from parcelscope.station.upkeep import retention
from parcelscope.station.upkeep.backup import copy_station
from parcelscope.station.upkeep.verification import verify

SWAP = "UPDATE trail SET number = number - 5 WHERE number IN (2, 3); UPDATE trail SET number = -number WHERE number < 0"


def tamper(dock, script):
    with closing(sqlite3.connect(dock.location.folder / "station.db")) as db:
        for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            db.execute(f"DROP TRIGGER {name}")
        db.executescript(script)


def test_migrations_make_the_schema_that_the_code_uses(each):
    with each.station.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []


def test_the_database_refuses_to_change_the_record(each):
    each.decide(each.scan(DAMAGED), "hold")
    for statement in ("UPDATE trail SET actor = 'x'", "DELETE FROM decisions", "UPDATE records SET document = ''"):
        with pytest.raises(sa.exc.DBAPIError, match="append-only"), each.station.database.write() as db:
            db.exec_driver_sql(statement)


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("UPDATE trail SET actor = 'x' WHERE number = 2", "entry 2 does not match"),
        ("DELETE FROM trail WHERE number = 3", "skips from entry 2"),
        ("UPDATE trail SET number = 0 WHERE number = 3", "skips"),
        ("DELETE FROM trail WHERE event = 'decision.made'", "no entry in the audit trail"),
        ("UPDATE decisions SET document = replace(document, 'hold', 'release')", "was changed"),
        ("DELETE FROM decisions", "no longer stored"),
        ("DELETE FROM trail WHERE event = 'retention.changed'", "is not its head"),
        ("DELETE FROM trail WHERE number > (SELECT max(number) - 2 FROM trail); DELETE FROM decisions", "not its head"),
        ("DELETE FROM head", "is not its head"),
        ("DELETE FROM trail; DELETE FROM head; DELETE FROM records; DELETE FROM decisions", "trail is empty"),
        (SWAP, "entry 2 does not match"),
        ("UPDATE trail SET at = 'noon' WHERE number = 3", "cannot be read"),
        ("UPDATE trail SET details = x'ff' WHERE number = 3", "cannot be read"),
        ("UPDATE records SET document = replace(document, '0.95', '0.05')", "was changed"),
        ("DELETE FROM records", "no longer stored"),
        ("UPDATE decisions SET inspection = 9; UPDATE cases SET status = 'queued'", "taken from its inspection"),
        ("UPDATE cases SET status = 'released'", "not its own"),
        ("UPDATE cases SET recommended = 'release'", "not its own"),
        ("UPDATE cases SET created_at = '2001-01-01 00:00:00.000000'", "not its own"),
        ("UPDATE cases SET created_at = 'noon'", "cannot be read"),
        ("DELETE FROM cases", "not its own"),
        ("UPDATE cases SET parcel = 7", "not its own"),
        ("DELETE FROM identifiers", "not its own"),
        ("DELETE FROM damage", "not its own"),
        ("DELETE FROM photos", "not its own"),
        ("UPDATE photos SET state = 'erased'", "not its own"),
    ],
)
def test_verify_finds_tampering(dock, tampering, fault):
    dock.decide(dock.scan(DAMAGED, tracking_number="T1"), "hold")
    dock.call("PUT", "/api/retention", json={"released": 30}).raise_for_status()
    assert verify(dock.station).faults == []
    tamper(dock, tampering)
    assert fault in " ".join(verify(dock.station).faults)


def test_a_cut_end_stays_visible_and_only_a_head_kept_elsewhere_shows_one_that_was_covered_up(dock):
    dock.call("PUT", "/api/retention", json={}).raise_for_status()
    whole = verify(dock.station)
    tamper(dock, cut := f"DELETE FROM trail WHERE number >= {whole.entries}")
    dock.call("PUT", "/api/retention", json={}).raise_for_status()
    assert "skips from entry" in verify(dock.station).faults[0]
    tamper(dock, f"{cut}; UPDATE head SET (number, hash) = (SELECT max(number), hash FROM trail)")
    assert verify(dock.station).faults == []
    assert "cut short" in verify(dock.station, whole.head).faults[0]


def test_verify_finds_swapped_and_missing_photos_and_an_unknown_head(dock):
    head = verify(dock.station).head
    case = dock.scan(DAMAGED, DARK)
    dock.station.photos.put(sha256(DAMAGED), INTACT)
    dock.station.photos.remove(sha256(DARK))
    assert sorted(fault.split()[-1] for fault in verify(dock.station, head).faults) == ["changed.", "missing."]
    assert "cut short" in verify(dock.station, "f" * 64).faults[0]
    assert dock.call("GET", f"/api/inspections/{case['id']}/photos/0/original").status_code == 503


def test_retention_is_off_until_set_and_spares_open_cases_and_shared_files(each, monkeypatch):
    old, waiting = each.scan(INTACT, DARK), each.scan(DARK)
    each.decide(old, "release")
    retention.apply_retention(each.station)
    each.call("PUT", "/api/retention", json={"released": 30}).raise_for_status()
    retention.apply_retention(each.station)
    assert each.again(old)["erased_photos"] == []

    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=31))
    retention.apply_retention(each.station)
    with pytest.raises(FileNotFoundError):
        each.station.photos.get(sha256(INTACT))
    statuses = [
        each.call("GET", f"/api/inspections/{case['id']}/photos/0/picture").status_code for case in (old, waiting)
    ]
    assert statuses == [410, 200]
    assert "have been erased" in each.get(f"/inspections/{old['id']}").text
    assert each.call("POST", f"/api/inspections/{waiting['id']}/erasure", json={"reason": "Asked."}).status_code == 409
    each.scan(INTACT)
    assert verify(each.station).faults == []


def test_a_backup_restores_whole_into_the_other_database(each, postgresql, tmp_path):
    case = each.scan(DAMAGED, INTACT)
    each.decide(case, "hold")
    target = Location(tmp_path / "new", None if each.location.database else postgresql())
    with Station(Location(tmp_path / "backup")) as backup, Station(target) as restored:
        assert copy_station(each.station, backup) == copy_station(backup, restored) == 1
        assert verify(restored) == verify(each.station)
        with pytest.raises(StationError, match="already holds"):
            copy_station(backup, restored)


def test_a_backup_goes_on_past_photos_that_are_erased_meanwhile_or_were_lost(dock, tmp_path, monkeypatch):
    erased, _ = dock.scan(INTACT, DARK), dock.scan(DAMAGED)
    dock.decide(erased, "release")
    dock.station.photos.remove(sha256(DAMAGED))
    with Station(Location(tmp_path / "backup")) as backup:
        put = backup.photos.put

        def put_and_erase(*photo):
            put(*photo)
            retention.erase_photos(dock.station, "admin", erased["id"], "Asked.")

        monkeypatch.setattr(backup.photos, "put", put_and_erase)
        assert copy_station(dock.station, backup) == 2
        assert (result := verify(backup)) == verify(dock.station)
    assert [fault.split()[1] for fault in result.faults] == [sha256(DAMAGED)]
    assert list(tmp_path.glob("backup/photos/*/*")) == []


def test_an_interrupted_backup_neither_verifies_nor_restores_and_can_be_taken_again(dock, tmp_path):
    dock.scan(INTACT)
    with Station(Location(tmp_path / "backup")) as backup, Station(Location(tmp_path / "new")) as new:
        (in_the_way := tmp_path / "backup" / "photos" / sha256(INTACT)[:2]).touch()
        with pytest.raises(FileExistsError):
            copy_station(dock.station, backup)
        assert "did not finish" in verify(backup).faults[0]
        with pytest.raises(StationError, match="did not finish"):
            copy_station(backup, new)
        in_the_way.unlink()
        assert (copy_station(dock.station, backup), verify(backup).faults) == (1, [])


def test_a_new_database_that_another_station_is_opening_is_waited_for(tmp_path):
    with closing(sqlite3.connect(tmp_path / "station.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (done := threading.Timer(0.5, other.rollback)).start()
        with Station(Location(tmp_path)) as station, station.database.read() as db:
            assert db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        done.join()


def test_a_station_that_freezes_in_its_turn_does_not_hold_up_the_others(postgresql, tmp_path, monkeypatch):
    with Station(location := Location(tmp_path, postgresql())) as frozen, Station(location) as other:
        dock = Dock(other, location)

        def freeze():
            with monkeypatch.context() as patch:
                patch.setattr(database, "PATIENCE_S", 1)
                with frozen.database.write():
                    patch.undo()
                    dock.scan(INTACT)

        with pytest.raises(sa.exc.DBAPIError):
            freeze()
        assert len(dock.find()) == 1


def test_drafts_of_photos_that_a_killed_station_left_are_cleared(tmp_path):
    for name in ("old", "new"):
        (tmp_path / f"{photos.DRAFT}{name}").touch()
    os.utime(tmp_path / f"{photos.DRAFT}old", (0, 0))
    photos.open_photos(str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == [f"{photos.DRAFT}new"]


def test_photos_on_s3(s3, tmp_path):
    location = Location(tmp_path, photos="s3://store/photos")
    with pytest.raises(StationError, match="bucket store does not exist"):
        Station(location)
    s3.mkdir("store")
    with Station(location) as station:
        dock = Dock(station, location)
        dock.decide(case := dock.scan(INTACT), "release")
        assert (len(s3.find("store")), verify(station).faults) == (1, [])
        retention.erase_photos(station, "admin", case["id"], "Asked.")
        assert (s3.find("store"), verify(station).faults) == ([], [])
