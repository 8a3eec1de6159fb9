import sqlite3
from contextlib import closing

import pytest

from parcelscope.station.upkeep.verification import verify


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ("UPDATE users SET role = 'admin' WHERE name = 'operator'", "role or state of user operator"),
        ("UPDATE users SET password_hash = 'x' WHERE name = 'admin'", "password of user admin"),
        ("INSERT INTO users VALUES ('guest', 'admin', NULL, 1)", "User guest has no entry"),
        ("UPDATE credentials SET owner = 'admin' WHERE owner = 'operator'", "not one that the audit trail grants"),
        ("DELETE FROM credentials WHERE owner = 'operator'", "removed with no entry"),
        ("UPDATE webhooks SET url = 'https://warehouse.example/other'", "address, secret or state of webhook"),
        ("INSERT INTO retention VALUES ('queued', 1)", "retention rule is not the one"),
    ],
)
def test_verify_finds_a_setting_that_was_edited_in_the_database(dock, edit, fault):
    dock.call("POST", "/api/webhooks", json={"url": "https://warehouse.example/"}).raise_for_status()
    dock.call("PUT", "/api/retention", json={"released": 30}).raise_for_status()
    assert verify(dock.station).faults == []
    with closing(sqlite3.connect(dock.location.folder / "station.db", isolation_level=None)) as db:
        db.execute(edit)
    (found,) = verify(dock.station).faults
    assert fault in found
