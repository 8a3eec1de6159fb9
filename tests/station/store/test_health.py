import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from dock import DAMAGED, INTACT, Dock

from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.upkeep.verification import verify


def zero_a_page(dock, name):
    dock.station.database.close()
    with closing(sqlite3.connect(path := dock.location.folder / "station.db")) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))


@pytest.mark.parametrize("name", ["cases_by_urgency", "identifiers_by_key", "tallies"])
def test_a_zeroed_page_fails_health_and_verify(dock, name):
    dock.scan(DAMAGED, tracking_number="T1")
    assert dock.client.get("/health").status_code == 200
    zero_a_page(dock, name)
    reply = dock.client.get("/health")
    assert (reply.status_code, reply.json()["code"]) == (503, "database_damaged")
    assert "database is damaged" in verify(dock.station).faults[0]


def test_damage_that_a_request_meets_in_a_large_database_fails_health(dock, monkeypatch):
    monkeypatch.setattr("parcelscope.station.store.database.QUICK_CHECK_PAGES", 0)
    dock.scan(DAMAGED)
    zero_a_page(dock, "cases_by_urgency")
    assert [dock.upload(INTACT).status_code, dock.client.get("/health").status_code] == [503, 503]


def test_a_read_only_postgresql_gives_503_until_it_is_writable_again(postgresql, tmp_path):
    with Station(location := Location(tmp_path, postgresql())) as station:
        dock = Dock(station, location)
        case = dock.scan(DAMAGED)

        def read_only(db):
            db.connection.execute("SET TRANSACTION READ ONLY")

        sa.event.listen(station.database.engine, "begin", read_only)
        replies = [dock.upload(INTACT), dock.decide(case, "hold"), dock.client.get("/health")]
        assert [(reply.status_code, reply.json()["code"]) for reply in replies] == [(503, "database_read_only")] * 3
        sa.event.remove(station.database.engine, "begin", read_only)
        assert (dock.client.get("/health").status_code, dock.decide(case, "hold").status_code) == (200, 201)
