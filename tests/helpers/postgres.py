"""A PostgreSQL server of our own, in a temporary folder on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from dock import require


class Server:
    def __init__(self, folder):
        self._psycopg = pytest.importorskip("psycopg")
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        self._programs, self._folder = Path(require(initdb, "PostgreSQL")).resolve().parent, folder
        self._owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._owner:
            shutil.chown(folder, self._owner)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")

    def start(self):
        self._run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k {self._folder} -F", "start")

    def restart(self, mode):
        """`immediate` is a crash, from which it recovers."""
        self._run("pg_ctl", "-l", "log", "-m", mode, "restart")

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        """The URL of an empty schema."""
        url, name = f"postgresql://test@127.0.0.1:{self._port}/postgres", f"d{uuid.uuid4().hex}"
        with self._psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}?options=-csearch_path%3D{name}"

    def _run(self, program, *arguments):
        line = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(line, user=self._owner, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder:
        (server := Server(folder)).start()
        try:
            yield server
        finally:
            server.stop()
