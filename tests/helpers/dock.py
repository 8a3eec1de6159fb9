"""A station with users, driven through its API as a dock would."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from fakes import IDENTITY, ByColour, encoded, picture
from fastapi.testclient import TestClient
from PIL import Image

from parcelscope.pipeline import Inspector
from parcelscope.station.access import accounts, credentials
from parcelscope.station.store import tables
from parcelscope.station.web import create_app

INTACT, DAMAGED = encoded(picture()), encoded(picture(damaged=True))  # recommended: release, and hold
DARK = encoded(Image.new("RGB", (200, 100)))  # the fallback: review
INSPECTOR = Inspector(ByColour(), IDENTITY)
SHARED = Path(__file__).parents[3] / "shared"


class Dock:
    """Each user is named after their role."""

    def __init__(self, station, location):
        self.station, self.location, self.tokens = station, location, {}
        station.use(INSPECTOR)
        with station.database.write() as db:
            for role in accounts.ROLES:
                accounts.add_user(db, "test", role, role)
                self.tokens[role] = credentials.grant(db, "test", "token", role)
        self.app = create_app(station)
        self.client = TestClient(self.app, follow_redirects=False)

    def call(self, method, path, role="admin", key=None, **options):
        headers = {"authorization": f"Bearer {self.tokens[role]}"} | ({"idempotency-key": key} if key else {})
        return self.client.request(method, path, headers=headers, **options)

    def get(self, path, **params):
        return self.call("GET", path, params=params).raise_for_status()

    def upload(self, *photos, name="a.png", key=None, **fields):
        files = [("photos", (name, photo)) for photo in photos]
        return self.call("POST", "/api/inspections", "operator", key, files=files, data=fields)

    def scan(self, *photos, **fields):
        return self.upload(*photos, **fields).raise_for_status().json()

    def decide(self, case, action, role="reviewer", key=None, **fields):
        return self.call(
            "POST", f"/api/inspections/{case['id']}/decisions", role, key, json={"action": action, **fields}
        )

    def confirm(self, *cases):
        return self.call("POST", "/api/releases", "reviewer", json={"ids": [case["id"] for case in cases]}).json()

    def retake(self, case, *photos, views=(), key=None):
        files, path = [("photos", ("new.png", photo)) for photo in photos], f"/api/inspections/{case['id']}/retakes"
        return self.call("POST", path, "operator", key, files=files, data={"views": list(views)})

    def renumber(self, case, *numbers, role="operator", **fields):
        path = f"/api/inspections/{case['id']}/tracking-numbers"
        return self.call("PUT", path, role, json={"numbers": numbers, **fields})

    def deliver(self, manifest=None, reference="Truck 7", key=None, **fields):
        """Open a delivery from the text or bytes of a manifest, and return the reply."""
        files = {"manifest": ("manifest", manifest)} if manifest is not None else {}
        files["reference"] = None, reference
        return self.call("POST", "/api/deliveries", "operator", key, files=files, data=fields)

    def messages(self):
        """The webhook messages that wait to be sent, oldest first."""
        with self.station.database.read() as db:
            waiting = db.execute(tables.outbox.select().order_by(tables.outbox.c.due_at))
            return [json.loads(row.payload) for row in waiting]

    def again(self, case):
        return self.get(f"/api/inspections/{case['id']}").json()

    def find(self, **params):
        return self.get("/api/inspections", **params).json()["items"]

    def set_policy(self, text):
        self.call("PUT", "/api/policy", json={"text": text}).raise_for_status()


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("PARCELSCOPE_REQUIRE_SERVICES") else pytest.skip)(f"{what} is not installed")
    return found


def wait_for(condition, seconds=30, every=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(every)
    return result


@contextmanager
def listening(app):
    """`app` on a free loopback port; yields its address."""
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None, timeout_graceful_shutdown=2))
    (thread := threading.Thread(target=server.run)).start()
    try:
        wait_for(lambda: server.started)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def command(*arguments):
    """`parcelscope` in a process of its own, with the stand-in for the model."""
    program = (
        "import dock, parcelscope.cli as cli; cli.station.serve.load_inspector = lambda *_: dock.INSPECTOR; cli.main()"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    line = [sys.executable, "-c", program, *map(str, arguments)]
    with subprocess.Popen(line, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
