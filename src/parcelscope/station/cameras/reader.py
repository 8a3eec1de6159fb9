"""The thread that keeps one camera connected, and hands its frames on."""

import logging
import queue
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import cv2
import numpy as np

from parcelscope.station.cameras.settings import State
from parcelscope.station.store import now
from parcelscope.video.files import VideoError
from parcelscope.video.frames import Frame
from parcelscope.video.live import Source

MOST_WAITING = 75  # frames; with more than this waiting, all are dropped, so that the delay cannot grow
MOST_LAG_S = 3  # a stream that falls this far behind the clock is opened again
CLOCK_DRIFT = 0.002  # how much slower than ours a camera's clock may run
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 4
DARK_LEVEL, DARK_S = 30, 2  # dark: the brightest hundredth of the picture is under this level, for so long
FROZEN_S = 10  # a real sensor has noise, so its picture never stays exactly the same for this long
REOPEN_S = 60  # a camera that stays frozen or dark is opened again this often

TOO_SLOW = "the station could not keep up"

log = logging.getLogger(__name__)


class Captured(NamedTuple):
    """A frame, timed from when the camera was started, and the time of day at which it came."""

    frame: Frame
    at: datetime


class Change(NamedTuple):
    state: State
    cause: str | None = None


class Reader:
    """Puts frames and changes of state into `items`, in order. Dark frames are left out.

    Attributes:
        fell_behind: Whether frames were dropped because the station was too slow. Whoever reports that resets it.
    """

    def __init__(self, source: Source, stopping: threading.Event) -> None:
        self._source, self._stopping = source, stopping
        self._started, self._state = time.monotonic(), Change("connecting")
        self._last_seconds = -1.0
        self._last_light = self._last_change = 0.0
        self.items: queue.Queue[Captured | Change] = queue.Queue()
        self._latest: Frame | None = None
        self.fell_behind = False

    def run(self) -> None:
        """Read until stopped, or until a file ends."""
        pause = FIRST_RETRY_S
        while not self._stopping.is_set():
            opened = time.monotonic()
            try:
                if self._source.kind == "file":
                    self._play()
                else:
                    self._watch()
            except VideoError as error:
                self._change("lost", error.cause)
            except Exception:  # a camera must come back from anything
                log.exception("Reading the camera %s failed", self._source.shown)
                self._change("lost", "reading it failed; the station's log has the cause")
            if self._source.kind == "file":
                return
            pause = (
                FIRST_RETRY_S if time.monotonic() - opened > 2 * LONGEST_RETRY_S else min(2 * pause, LONGEST_RETRY_S)
            )
            self._stopping.wait(pause)

    def _play(self) -> None:
        """A file plays at its own speed. It waits for a slow station, and so loses nothing."""
        start = time.monotonic()
        with closing(self._source.frames()) as frames:
            for frame in frames:
                while self.items.qsize() > MOST_WAITING // 3 and not self._stopping.wait(0.05):
                    start = time.monotonic() - frame.seconds
                if self._stopping.wait(start + frame.seconds - time.monotonic()):
                    return
                self._hand_on(frame, now(), can_freeze=False)
        self._change("ended")

    def _watch(self) -> None:
        """One connection. Returns when it should be made again."""
        with closing(self._source.frames()) as frames:
            first = next(frames)
            opened = last_arrival = time.monotonic()
            zero = opened - first.seconds  # the clock's reading at the stream's time 0, if the stream had no delay
            offset = max(opened - self._started, self._last_seconds + 1e-3) if self._last_seconds >= 0 else 0
            was_frozen = self._state.state == "frozen"
            self._hand_on(replace(first, seconds=offset + first.seconds), now())
            for frame in frames:
                arrival = time.monotonic()
                zero = min(zero + CLOCK_DRIFT * (arrival - last_arrival), arrival - frame.seconds)
                lag, last_arrival = arrival - frame.seconds - zero, arrival
                if self.items.qsize() > MOST_WAITING or lag > MOST_LAG_S:
                    self._drop_waiting_frames()
                if lag > MOST_LAG_S or self._stopping.is_set():
                    return
                self._hand_on(replace(frame, seconds=offset + frame.seconds), now() - timedelta(seconds=lag))
                frozen = self._state.state == "frozen"
                if (frozen and not was_frozen) or (self._state.state != "live" and arrival - opened > REOPEN_S):
                    return
                was_frozen = frozen

    def _hand_on(self, frame: Frame, at: datetime, *, can_freeze: bool = True) -> None:
        previous, self._latest, self._last_seconds = self._latest, frame, frame.seconds
        if previous is None or not frame.is_same_picture(previous):
            self._last_change = frame.seconds
        if _is_dark(frame):
            if frame.seconds - self._last_light >= DARK_S:
                self._change("dark", "its picture is too dark to judge")
            return
        self._last_light = frame.seconds
        if can_freeze and frame.seconds - self._last_change >= FROZEN_S:
            self._change("frozen", "its picture does not change at all")
        else:
            self._change("live")
        self.items.put(Captured(frame, at))

    def _drop_waiting_frames(self) -> None:
        self.fell_behind, waiting = True, []
        with suppress(queue.Empty):
            while True:
                waiting.append(self.items.get_nowait())
        for item in waiting:
            if isinstance(item, Change):
                self.items.put(item)

    def _change(self, state: State, cause: str | None = None) -> None:
        if state != self._state.state or cause != self._state.cause:
            self._state = Change(state, cause)
            self.items.put(self._state)


def _is_dark(frame: Frame) -> bool:
    grey = cv2.cvtColor(frame.small, cv2.COLOR_RGB2GRAY)
    return int(np.count_nonzero(grey > DARK_LEVEL)) < grey.size // 100
