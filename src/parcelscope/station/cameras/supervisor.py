"""Running the cameras that are this process's to run. Among processes that share a database, a lease decides that."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from parcelscope.station.cameras.runner import Runner
from parcelscope.station.cameras.settings import Camera, Row, describe, list_cameras, note_command_line_camera
from parcelscope.station.intake.scans import current_inspector
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now
from parcelscope.station.store.tables import cameras
from parcelscope.video.live import Source

LEASE = timedelta(seconds=10)  # if a process dies, another takes over its cameras after this long
RENEW_WITHIN = 0.7 * LEASE


class Supervisor:
    """Call `poll` every second or so, and `stop` at the end.

    Args:
        sources: The cameras of `serve --camera`. Only a process that was given one can run it.

    Attributes:
        known: Every camera, as of the last poll. It lets each page show faults without asking the database.
    """

    def __init__(self, station: Station, sources: Sequence[Source] = ()) -> None:
        self._station, self._name = station, secrets.token_hex(8)
        self._runners: dict[str, Runner] = {}
        self._given: dict[str, Source] = {}
        self.known: list[Camera] = []
        for source in sources:
            with station.database.write() as db:
                self._given[note_command_line_camera(db, source)] = source

    def poll(self) -> None:
        """Start, update and stop runners, to match the settings and the leases."""
        runnable = cameras.c.source.is_not(None) | cameras.c.id.in_(self._given)
        with self._station.database.read() as db:
            rows = db.execute(cameras.select().where(runnable)).all()
            self.known = list_cameras(db)
        if any(self._needs_lease(row) for row in rows):
            rows = self._take_leases(runnable)
        wanted = {row.id: row for row in rows if row.runner == self._name}

        for id, runner in list(self._runners.items()):
            if id not in wanted or wanted[id].source not in (None, runner.source.location):
                self._runners.pop(id).stop()
        inspector = current_inspector(self._station) if wanted else None
        for id, row in wanted.items():
            assert inspector is not None
            if id in self._runners:
                self._runners[id].camera, self._runners[id].inspector = describe(row), inspector
            else:
                self._set_connecting(id)
                source = self._given.get(id) or Source.restore(row.address, row.source)
                self._runners[id] = Runner(self._station, describe(row), source, inspector)

    def stop(self) -> None:
        """Stop every runner, and give up its lease, so that the next process need not wait."""
        if not self._runners:
            return
        while self._runners:
            self._runners.popitem()[1].stop()
        with self._station.database.write() as db:
            db.execute(cameras.update().where(cameras.c.runner == self._name).values(runner=None, lease_until=now()))

    def live_picture(self, id: str) -> bytes | None:
        """None if this process does not run the camera, or has no frame from it."""
        runner = self._runners.get(id)
        return runner.live_picture() if runner else None

    def _needs_lease(self, row: Row) -> bool:
        if row.runner is None:
            return True
        return bool(row.lease_until - now() < (RENEW_WITHIN if row.runner == self._name else timedelta(0)))

    def _take_leases(self, runnable: sa.ColumnElement[bool]) -> Sequence[Row]:
        free = cameras.c.runner.is_(None) | (cameras.c.runner == self._name) | (cameras.c.lease_until < now())
        with self._station.database.write() as db:
            db.execute(cameras.update().where(runnable, free).values(runner=self._name, lease_until=now() + LEASE))
            return db.execute(cameras.select().where(runnable)).all()

    def _set_connecting(self, id: str) -> None:
        with self._station.database.write() as db:
            db.execute(cameras.update().where(cameras.c.id == id).values(state="connecting", cause=None, since=now()))
