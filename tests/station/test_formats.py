"""What version 1 stored must open for ever. Never write `stores/1` again: a change of format needs a migration.

`station.sql` is a dump of its database. `station.json` has its files in base64, and what its users were told.
"""

import base64
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from dock import INTACT
from fakes import ByColour
from fastapi.testclient import TestClient
from sites import INSPECTOR, run

from parcelscope.station.automation import approval
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.web import create_app

STORE = Path(__file__).with_name("stores") / "1"
KNOWN = json.loads((STORE / "station.json").read_text())


@pytest.fixture
def old(tmp_path):
    for name, content in KNOWN["files"].items():
        (path := tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(content))
    with closing(sqlite3.connect(tmp_path / "old" / "station.db")) as db:
        db.executescript((STORE / "station.sql").read_text(encoding="utf-8"))
    return tmp_path / "old"


def bearer(role):
    return {"authorization": f"Bearer {KNOWN['tokens'][role]}"}


def test_a_store_of_version_1_verifies_reads_and_goes_on(old):
    assert KNOWN["head"] in run("verify", "--data", old).stdout
    with Station(Location(old)) as station, TestClient(create_app(station), headers=bearer("admin")) as client:
        case = client.get(path := f"/api/inspections/{KNOWN['inspection']}").json()
        (parcel,), decision = case["photos"][0]["parcels"], case["decision"]
        assert (case["status"], case["intake"]["tracking"]["number"]) == ("held", "RR473124829GB")
        assert (parcel["box"], parcel["damage"][0]["kind"]) == ([20, 10, 120, 90], "crush")
        assert (decision["decided_by"], decision["reason"]) == ("reviewer", "Ecke eingedrückt.")
        assert (decision["finding"]["condition"], decision["labels"][0]["mask"]["size"]) == ("severe", [100, 200])
        assert "automation.miss_limit = 0.4" in client.get("/api/policy").json()["text"]
        assert client.get("/api/automation").json()["actions"] == ["release"]
        assert client.get("/api/webhooks").json()[0]["waiting"] == 1
        assert [model["name"] for model in client.get("/api/models").json()][:-1] == ["site-model"]
        with station.database.read() as db:
            assert [one.id for one in approval.filed(db)] == [approval.status(db).validation]
        for page in ("/search", "/automation", "/settings", f"{path}/evidence.zip"):
            client.get(page).raise_for_status()

        photo = client.get(f"{path}/photos/0/original").content
        fields = {"tracking_number": "RR473124829GB", "attributes": '{"service": "standard"}'}
        retry = bearer("operator") | {"idempotency-key": "scan-1"}
        assert client.post("/api/inspections", files={"photos": photo}, data=fields, headers=retry).json() == case
        verdict = {"action": "release", "reason": "Repacked.", "supersedes": decision["id"]}
        client.post(f"{path}/decisions", json=verdict).raise_for_status()
        client.post("/api/session", json={"name": "reviewer", "password": "an old test password"}).raise_for_status()
    assert run("verify", "--data", old, "--head", KNOWN["head"]).exit_code == 0


@pytest.mark.parametrize(
    ("model", "cause"), [("fake", "An upgrade changed a default setting of the policy"), ("newer", "The model or its")]
)
def test_automation_that_an_upgrade_has_outdated_ends_at_start_up_with_its_cause(old, monkeypatch, model, cause):
    """The stored policy leaves `damage_kinds` to the default, which did not have `tear` then."""
    inspector = replace(INSPECTOR, model=ByColour(version=model))
    monkeypatch.setattr("parcelscope.cli.station.serve.load_inspector", lambda *_: inspector)
    monkeypatch.setattr("parcelscope.station.server.listener.serve", lambda *_, **__: None)
    assert cause in run("serve", "--data", old).stderr
    status = run("automation", "status", "--data", old).stdout
    assert (status.startswith("Off."), cause in status) == (True, True)
    assert run("verify", "--data", old, "--head", KNOWN["head"]).exit_code == 0


def test_it_restores_into_postgresql(old, postgresql, tmp_path):
    assert KNOWN["head"] in run("restore", old, "--data", tmp_path / "new", "--database", postgresql()).stdout


def test_a_store_of_a_newer_version_is_refused_and_left_as_it_is(old, tmp_path):
    with closing(sqlite3.connect(old / "station.db", isolation_level=None)) as db:
        db.execute("UPDATE alembic_version SET version_num = '999'")
        before = list(db.iterdump())
        for command in (["verify", "--data", old], ["serve", "--data", old], ["restore", old, "--data", tmp_path]):
            result = run(*command)
            assert (result.exit_code, "written by a newer parcelscope" in result.stderr) == (2, True)
        assert list(db.iterdump()) == before


@pytest.mark.parametrize(
    ("stored", "scanned"),
    [
        ("9622001900001234567800794612385077", "7946 1238 5077"),
        ("%001234509981234567890101276", "09981234567890"),
        ("003401234500000007103302001250", "(00)340123450000000710"),
    ],
)
def test_a_hold_of_version_1_still_blocks_its_parcel(old, stored, scanned):
    with closing(sqlite3.connect(old / "station.db", isolation_level=None)) as db:
        db.execute("DROP TRIGGER records_no_update")
        db.execute("UPDATE records SET document = replace(document, 'RR473124829GB', ?)", [stored])
    with Station(Location(old)) as station, TestClient(create_app(station), headers=bearer("admin")) as client:
        station.take_up(INSPECTOR, "shipped")
        case = client.post("/api/inspections", files={"photos": INTACT}, data={"tracking_number": scanned}).json()
    assert (case["status"], case["blockers"][0]["inspection"]) == ("queued", KNOWN["inspection"])


def test_scans_of_version_1_are_searched_and_counted_by_carrier(old):
    with closing(sqlite3.connect(old / "station.db", isolation_level=None)) as db:
        db.execute("DROP TRIGGER records_no_update")
        db.execute("""UPDATE records SET document = replace(document, '"service":"standard"', '"Carrier":"GLS"')""")
        db.execute("UPDATE cases SET created_at = datetime('now')")
    with Station(Location(old)) as station, TestClient(create_app(station), headers=bearer("admin")) as client:
        assert [case["id"] for case in client.get("/api/inspections?carrier=gls").json()["items"]] == [
            KNOWN["inspection"]
        ]
        (rate,) = client.get("/api/damage-rates").json()
    assert (rate["name"], rate["damaged"], rate["parcels"]) == ("GLS", 1, 1)
