import shutil
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from dock import DAMAGED, DARK, INTACT, Dock

from parcelscope.station import retention
from parcelscope.station.backup import copy_station
from parcelscope.station.core import Location, Station
from parcelscope.station.errors import StationError
from parcelscope.station.store import now, tables
from parcelscope.station.store.trail import sha256
from parcelscope.station.verification import verify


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
        ("UPDATE cases SET status = 'released'", "not its own"),
    ],
)
def test_verify_finds_tampering(dock, tampering, fault):
    dock.decide(dock.scan(DAMAGED), "hold")
    assert verify(dock.station).faults == []
    with dock.station.database.write() as db:
        for (name,) in db.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'trigger'").all():
            db.exec_driver_sql(f"DROP TRIGGER {name}")
        db.exec_driver_sql(tampering)
    assert fault in " ".join(verify(dock.station).faults)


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


def test_an_interrupted_backup_cannot_be_restored(dock, tmp_path):
    dock.scan(INTACT)
    shutil.rmtree(dock.location.folder / "photos")
    with Station(Location(tmp_path / "backup")) as backup, Station(Location(tmp_path / "new")) as new:
        with pytest.raises(StationError, match="is missing"):
            copy_station(dock.station, backup)
        with pytest.raises(StationError, match="did not finish"):
            copy_station(backup, new)


def test_photos_on_s3(tmp_path, monkeypatch):
    s3fs, moto = pytest.importorskip("s3fs"), pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    try:
        location = Location(tmp_path, photos="s3://dock/photos")
        with pytest.raises(StationError, match="bucket dock does not exist"):
            Station(location)
        (files := s3fs.S3FileSystem(skip_instance_cache=True)).mkdir("dock")
        with Station(location) as station:
            dock = Dock(station, location)
            dock.decide(case := dock.scan(INTACT), "release")
            assert (len(files.find("dock")), verify(station).faults) == (1, [])
            retention.erase_photos(station, "admin", case["id"], "Asked.")
            assert (files.find("dock"), verify(station).faults) == ([], [])
    finally:
        server.stop()
