import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from dock import Dock, require

from parcelscope.station.core import Location, Station


@pytest.fixture(scope="session")
def postgresql():
    """Our own server, in a temporary folder on loopback. Yields a function that gives the URL of an empty schema."""
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(require(initdb, "PostgreSQL")).resolve().parent
    owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], user=owner, cwd=folder, check=True)

        def new_database():
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE SCHEMA {(name := f'd{uuid.uuid4().hex}')}")
            return f"{server}/postgres?options=-csearch_path%3D{name}"

        server = f"postgresql://test@127.0.0.1:{port}"
        run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        yield new_database
        run("pg_ctl", "-m", "immediate", "stop")


def _dock(location):
    with Station(location) as station:
        dock = Dock(station, location)
        with dock.client:  # one event loop for all requests, as in a server
            yield dock


@pytest.fixture
def dock(tmp_path):
    yield from _dock(Location(tmp_path / "data"))


@pytest.fixture(params=["sqlite", "postgresql"])
def each(request, tmp_path):
    """A dock on each database."""
    database = request.getfixturevalue("postgresql")() if request.param == "postgresql" else None
    yield from _dock(Location(tmp_path / "data", database))
