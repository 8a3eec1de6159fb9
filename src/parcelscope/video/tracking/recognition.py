"""Running the model only where a track needs it."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from parcelscope.evidence import Sighting
from parcelscope.geometry import Box
from parcelscope.photo import Photo
from parcelscope.video.frames import SMALL_SIDE, Frame
from parcelscope.video.tracking.assignment import assign
from parcelscope.video.tracking.outline import Outline
from parcelscope.video.tracking.track import GOOD_MISMATCH, MOVED, Track
from parcelscope.video.tracking.tracker import Tracker

SHORTEST_PAUSE = 0.11  # seconds between looks
SURVEY_PAUSE = 1.0  # seconds between looks at a zone that changes where there is no track
SURVEY_AREA = 300  # pixels of such change
MIN_SIDE = 11  # pixels; a smaller patch is not worth a look
RETRY_DISTANCE = 0.2 * SMALL_SIDE  # an unrecognised thing gets another look each time that it has come this far
REFRESH_DISTANCE = 0.4 * SMALL_SIDE  # and a recognised parcel after this far
REFRESH_GROWTH = 1.6  # either one does when its side has grown or shrunk by this factor
CONTEXT = 3.5  # a look's size, over that of the thing that it is for


class Locator(Protocol):
    def locate(self, photo: Photo, window: Box) -> Sequence[Sighting]:
        """The parcels in one look at `window`, best first, faint ones included."""


class Recogniser:
    """Chooses when and where the model looks, and gives the tracks the outlines that it finds."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._last_look = self._last_survey = -math.inf

    def update(self, frame: Frame, model: Locator) -> None:
        """Call this after the tracker has been updated with `frame`."""
        window = self._next_window(frame.seconds)
        if window is None:
            return
        self._last_look = frame.seconds
        sightings = model.locate(Photo("frame", "", frame.pixels()), Box.around(window.corners * frame.scale))
        assign(sightings, self._tracker, frame, Outline(window.corners))
        for track in self._tracker.tracks:
            if self._shows_well(window, track):
                track.note_look()

    def _next_window(self, seconds: float) -> Box | None:
        tracker = self._tracker
        if seconds - self._last_look < SHORTEST_PAUSE:
            return None
        picture = Box(0, 0, *tracker.shape[1::-1])
        neediest = max(tracker.tracks, key=self._need, default=None)
        if neediest and self._need(neediest) >= 1:
            neediest.note_look()
            box = neediest.outline.box
            return picture.window(neediest.outline.centre, np.full(2, CONTEXT * max(box.width, box.height)))
        if seconds - self._last_survey >= SURVEY_PAUSE and tracker.unexplained_change() >= SURVEY_AREA:
            self._last_survey = seconds
            zone = tracker.zone.scaled(1.3).box
            return picture.window(tracker.zone.centre, (zone.width, zone.height))
        return None

    def _need(self, track: Track) -> float:
        """How much a track needs a look. From 1 up, it gets one."""
        if track.hidden or track.side < MIN_SIDE or track.travelled < MOVED:
            return 0
        cut = track.is_partly_out(self._tracker.shape)
        if track.looked_at is None:
            # A patch that is still coming in after a long way is probably a row of parcels that touch.
            return track.travelled / (2 * RETRY_DISTANCE) if cut else 2 + track.travelled / RETRY_DISTANCE
        position, side = track.looked_at
        distance = math.hypot(*(track.position - position))
        growth = abs(math.log(track.side / side, REFRESH_GROWTH))
        if cut:
            return 0 if track.recognised else distance / RETRY_DISTANCE
        if not track.recognised:
            return max(distance / RETRY_DISTANCE, growth)
        return max(distance / (RETRY_DISTANCE / 2 if track.mismatch > GOOD_MISMATCH else REFRESH_DISTANCE), growth)

    def _shows_well(self, window: Box, track: Track) -> bool:
        large = track.side >= max(window.width, window.height) / (2.5 * CONTEXT)
        inside = track.outline.share_inside(Outline(window.corners)) > 0.98
        return large and inside and not track.is_partly_out(self._tracker.shape)
