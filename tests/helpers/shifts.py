"""A shift at a dock: real station processes, clients that retry, a camera, a warehouse, and the books at the end."""

import multiprocessing
import os
import re
import threading
import uuid
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import httpx2
from dock import DAMAGED, INSPECTOR, INTACT, Dock, wait_for
from standardwebhooks.webhooks import Webhook

from parcelscope import cli
from parcelscope.station.events import webhook_sender
from parcelscope.station.intake import watched_folder
from parcelscope.station.parcels.search import Search, find_all
from parcelscope.station.runtime.instance import Station
from parcelscope.station.server import background_tasks
from parcelscope.station.upkeep.verification import verify

PATIENCE = 180

# Each station is forked from a process that has done the imports, which are most of a start.
FORKS = multiprocessing.get_context("forkserver")
PRELOADED = [
    "parcelscope.cli",
    "parcelscope.station.server.listener",
    "pytest",
    "fastapi.testclient",
    "psycopg",
    "segno",
]


def _serve(arguments, log, stand_in, together):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    if stand_in:
        cli.station.serve.load_inspector = lambda *_: INSPECTOR
        webhook_sender.LEASE, webhook_sender.LONGEST_WAIT_S = timedelta(seconds=1), 1
        background_tasks.PAUSE_AFTER_FAILURE_S = watched_folder.RETRY_S = 0.2
    if together:
        together.wait(PATIENCE)
    cli.app(["serve", "--port=0", *map(str, arguments)])


class Served:
    """`parcelscope serve`, ended with SIGKILL. With the stand-in model, its pauses after a failure are short."""

    def __init__(self, location, *arguments, logs, stand_in=True, together=None):
        database = ["--database", location.database] if location.database else []
        (log := logs / f"{uuid.uuid4().hex}.log").touch()
        FORKS.set_forkserver_preload(PRELOADED)
        line = ["--data", location.folder, *database, *arguments]
        self.log, self.process = log, FORKS.Process(target=_serve, args=(line, log, stand_in, together))
        self.process.start()
        self.killed = False

    @property
    def url(self):
        def announced():
            assert self.process.is_alive(), self.log.read_text()
            return re.search(r"is at (\S+) ", self.log.read_text())

        return wait_for(announced, PATIENCE)[1]

    def kill(self):
        self.killed = True
        self.process.kill()
        self.process.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Warehouse(ThreadingHTTPServer):
    """Receives webhooks. Its port refuses connections until `open`; `answer` gives a status, or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler, bind_and_activate=False)
        self.server_bind()
        self.url, self.secret = f"http://127.0.0.1:{self.server_port}/", None
        self.accepted, self.answer = Counter(), lambda: 204

    @contextmanager
    def open(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        try:
            yield
        finally:
            self.shutdown()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(length := int(self.headers["content-length"]))
            if len(body) == length and (status := self.server.answer()):
                if status == 204:
                    data = Webhook(self.server.secret).verify(body, dict(self.headers))["data"]
                    self.server.accepted[data["id"]] += 1
                with suppress(ConnectionError):
                    self.send_response_only(status)
                    self.end_headers()


class Shift:
    """Each parcel is uploaded and then decided. A request that failed is sent again with its key; no other is."""

    def __init__(self, location, folder, warehouse):
        self.location, self.warehouse, self._folder = location, warehouse, folder
        (camera := folder / "camera").mkdir()
        self.camera, self._serial, self._unfinished = camera, count(), deque()
        self.inspections, self.decisions, self.dropped = {}, {}, []  # all that was acknowledged, by tracking number
        self.failures, self.before = [], lambda step: None
        with Station(location) as station:
            dock = Dock(station, location)
            warehouse.secret = dock.call("POST", "/api/webhooks", json={"url": warehouse.url}).json()["secret"]
        self.client = httpx2.Client(headers={"authorization": f"Bearer {dock.tokens['admin']}"}, timeout=PATIENCE)

    def station(self, **options):
        watch = ["--watch", self.camera, "--pattern", "{tracking}_{view}", "--settle", 0.1]
        return Served(self.location, *watch, logs=self._folder, **options)

    def drop(self, scans, photo=INTACT):
        """Each scan's two views appear at once, in a folder that is renamed into place."""
        (draft := self.camera / ".draft").mkdir()
        for tracking in (f"W{next(self._serial)}" for _ in range(scans)):
            for view in ("top", "side"):
                (draft / f"{tracking}_{view}.png").write_bytes(photo + f"{tracking}{view}".encode())
            self.dropped.append(tracking)
        draft.rename(self.camera / uuid.uuid4().hex)

    def waiting_files(self):
        return len(list(self.camera.glob("*/W*.png")))

    def handle(self, url, photo=DAMAGED):
        """One parcel, or the rest of one. Returns its inspection's id, or None after a failure."""
        try:
            tracking = self._unfinished.popleft()
        except IndexError:
            tracking = f"U{next(self._serial)}"
        try:
            if tracking not in self.inspections:
                upload = {"files": {"photos": photo + tracking.encode()}, "data": {"tracking_number": tracking}}
                self.inspections[tracking] = self._post(url, "upload", tracking, "/api/inspections", **upload)
            path = f"/api/inspections/{self.inspections[tracking]}/decisions"
            verdict = {"action": "hold", "reason": "Seen."}
            self.decisions[tracking] = self._post(url, "decision", tracking, path, json=verdict)
            return self.inspections[tracking]
        except httpx2.HTTPError as error:
            self.failures.append(error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else "cut")
            self._unfinished.append(tracking)

    def _post(self, url, step, tracking, path, **content):
        self.before(step)
        reply = self.client.post(url + path, headers={"idempotency-key": f"{step} {tracking}"}, **content)
        return reply.raise_for_status().json()["id"]

    @contextmanager
    def busy(self, station, clients=3):
        url, done = station.url, threading.Event()

        def work():
            while not done.is_set() and not station.killed:
                if self.handle(url) is None:
                    done.wait(0.1)

        with ThreadPoolExecutor(clients) as pool:
            working = [pool.submit(work) for _ in range(clients)]
            try:
                yield
            finally:
                done.set()
        for one in working:
            one.result()

    def wait_for_more(self, books, number=1):
        enough = len(books) + number
        wait_for(lambda: len(books) >= enough, PATIENCE)

    def finish(self, station):
        """Let a sound station catch up, and then hold the store to the books."""
        while self._unfinished:
            assert self.handle(station.url), self.failures[-1]
        hooks = f"{station.url}/api/webhooks"
        wait_for(lambda: not self.waiting_files() and not self.client.get(hooks).json()[0]["waiting"], PATIENCE, 0.2)
        station.kill()
        stored = read_back(self.location)
        assert set(stored) == {*self.inspections, *self.dropped}
        for tracking, id in self.inspections.items():
            assert stored[tracking] == [(id, 1, [self.decisions[tracking]])]
        assert [[views for _, views, _ in stored[tracking]] for tracking in self.dropped] == [[2]] * len(self.dropped)
        assert len(list(self.camera.glob("inspected/*/*"))) == 2 * len(self.dropped)
        assert set(self.warehouse.accepted) == set(self.decisions.values())
        repeated = self.warehouse.accepted.total() - len(self.decisions)
        print(
            f"Uploaded and decided: {len(self.decisions)}. Watched: {len(self.dropped)}. "
            f"Requests that failed: {dict(Counter(self.failures))}. Webhooks that came again: {repeated}."
        )


def read_back(location):
    """Verify a station, and list under each tracking number its inspections' ids, views and decisions."""
    stored = defaultdict(list)
    with Station(location) as station:
        assert verify(station).faults == []
        for case in find_all(station.database, Search()):
            stored[case.tracking_number].append((case.id, len(case.photos), [one.id for one in case.decisions]))
    return stored


@contextmanager
def shift_at(location, folder):
    with Warehouse() as warehouse, (shift := Shift(location, folder, warehouse)).client:
        yield shift
