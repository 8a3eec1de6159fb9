"""Inspecting what one camera sees."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from functools import partial

import cv2
import sqlalchemy as sa

from parcelscope.geometry import Box
from parcelscope.pipeline import Inspector
from parcelscope.station.cameras import recording
from parcelscope.station.cameras.reader import TOO_SLOW, Captured, Change, Reader
from parcelscope.station.cameras.settings import Camera
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now
from parcelscope.video.drawing import draw_in_view
from parcelscope.video.frames import Frame
from parcelscope.video.live import Source
from parcelscope.video.passages import InspectedPassage, InView, PassageInspector

LIVE_SIDE = 960
PATIENCE_S = 0.02  # for the next frame, before looking for results again
RETRY_S = 2
MOST_UNSTORED = 100  # while storage is down; older parcels are then dropped, and have no record and no release
NO_FRAMES = "no usable frames came"

log = logging.getLogger(__name__)


class Runner:
    """One thread reads the camera, and another follows and stores its parcels.

    `camera` and `inspector` may be replaced at any time, and take effect from the next frame.
    """

    def __init__(self, station: Station, camera: Camera, source: Source, inspector: Inspector) -> None:
        self.camera, self.source, self.inspector = camera, source, inspector
        self._station, self._stopping = station, threading.Event()
        self._reader = Reader(source, self._stopping)
        self._passages = PassageInspector(inspector, camera.name, live=True)
        self._shown: tuple[Frame, list[InView]] | None = None
        self._time_zero = now()  # the time of day at the frames' time 0
        self._blind_since: datetime | None = None
        self._last_seen, self._fault = now(), NO_FRAMES
        self._unstored: deque[Callable[[], None]] = deque(maxlen=MOST_UNSTORED)
        self._next_try = 0.0
        self._worker = threading.Thread(target=self._work, name=f"Camera {camera.id}", daemon=True)
        threading.Thread(target=self._reader.run, name=f"Reading camera {camera.id}", daemon=True).start()
        self._worker.start()

    def stop(self) -> None:
        """The parcels in view get their records, and are not released."""
        self._stopping.set()
        self._worker.join()

    def live_picture(self) -> bytes | None:
        """The frame last inspected as a JPEG, with the outlines of what is passing. None if no frames are coming."""
        shown = self._shown
        if shown is None:
            return None
        frame, in_view = shown
        pixels = frame.pixels(LIVE_SIDE)
        draw_in_view(pixels, in_view)
        return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 75])[
            1
        ].tobytes()

    def _work(self) -> None:
        with closing(self._passages):
            while not self._stopping.is_set():
                self._guarded(self._step)
            self._guarded(partial(self._keep, self._passages.finish(interrupted=True)))
            self._next_try = 0
            self._guarded(self._store)

    def _guarded(self, work: Callable[[], None]) -> None:
        """A fault with one parcel must not end the camera. What was in view is forgotten, and reported as a gap."""
        try:
            work()
        except Exception:
            log.exception("Inspecting for the camera %s failed", self.camera.name)
            self._passages.forget()
            self._blind_since = self._blind_since or self._last_seen
            self._fault = "inspecting failed; the station's log has the cause"
            self._stopping.wait(RETRY_S)

    def _step(self) -> None:
        with suppress(queue.Empty):
            match self._reader.items.get(timeout=PATIENCE_S):
                case Captured() as captured:
                    self._take_frame(captured)
                case Change() as change:
                    self._take_change(change)
        self._keep(self._passages.ready())
        self._store()

    def _take_frame(self, captured: Captured) -> None:
        self._time_zero = captured.at - timedelta(seconds=captured.frame.seconds)
        if self._blind_since:
            self._note_gap(self._blind_since, captured.at)
        self._blind_since, self._last_seen = None, captured.at

        camera = self.camera
        self._passages.configure(self.inspector, camera.name, Box(*camera.zone) if camera.zone else None)
        self._passages.feed(captured.frame)
        self._shown = captured.frame, self._passages.in_view()
        while self._passages.gaps:
            self._note_gap(*map(self._time_of_day, self._passages.gaps.popleft()))

    def _take_change(self, change: Change) -> None:
        if change.state != "live":
            self._passages.end_all(interrupted=change.state != "ended")
        if change.state in ("lost", "dark") and self._shown:
            self._shown = None
            self._blind_since, self._fault = self._last_seen, change.cause or NO_FRAMES
        if change.state == "ended":
            self._keep(self._passages.finish())
        self._unstored.append(partial(recording.record_state, self._station, self.camera, *change))

    def _note_gap(self, start: datetime, end: datetime) -> None:
        cause = TOO_SLOW if self._reader.fell_behind else self._fault
        self._reader.fell_behind, self._fault = False, NO_FRAMES
        self._unstored.append(partial(recording.record_gap, self._station, self.camera, start, end, cause))

    def _keep(self, results: Iterable[InspectedPassage]) -> None:
        for result in results:
            assert result.inspection.passage is not None
            ended_at = self._time_of_day(result.inspection.passage.end_seconds)
            self._unstored.append(partial(recording.record_passage, self._station, self.camera, result, ended_at))

    def _store(self) -> None:
        """Write what is waiting, in order. If storage is down, it is tried again a little later."""
        while self._unstored and time.monotonic() >= self._next_try:
            write = self._unstored.popleft()
            try:
                write()
            except (sa.exc.SQLAlchemyError, OSError) as error:
                log.error("The camera %s must wait for storage: %s", self.camera.name, getattr(error, "orig", error))
                self._unstored.appendleft(write)
                self._next_try = time.monotonic() + RETRY_S

    def _time_of_day(self, seconds: float) -> datetime:
        return self._time_zero + timedelta(seconds=seconds)
