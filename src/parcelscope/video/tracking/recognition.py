"""Where the model should look, and which track each parcel that it outlines belongs to."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from parcelscope.evidence import Sighting
from parcelscope.geometry import Box
from parcelscope.photo import Photo
from parcelscope.video.frames import SMALL_SIDE, Array, Frame
from parcelscope.video.tracking import outlines
from parcelscope.video.tracking.track import GOOD_MISMATCH, MOVED, SURE_SCORE, Track, cut_on_its_way
from parcelscope.video.tracking.tracker import MIN_BLOB_AREA, Tracker

SHORTEST_PAUSE = 0.11  # seconds between looks
SURVEY_PAUSE = 1.0  # seconds between looks at a zone that changes where there is no track
MIN_SIDE = 11  # pixels; a smaller patch is not worth a look
RETRY_DISTANCE = 0.2 * SMALL_SIDE  # an unrecognised thing gets another look each time that it has come this far
REFRESH_DISTANCE = 0.4 * SMALL_SIDE  # and a recognised parcel after this far
REFRESH_GROWTH = 1.6  # either one does when its side has grown or shrunk by this factor
CONTEXT = 3.5  # a look's size, over that of the thing that it is for
MIN_SCORE = 0.25
SAME_IOU = 0.35


class Locator(Protocol):
    def locate(self, photo: Photo, window: Box) -> Sequence[Sighting]:
        """The parcels in one look at `window`, best first, faint ones included."""


class _Find(NamedTuple):
    outline: Array
    pixels: Array
    score: float


class Recogniser:
    """Runs the model only when a track needs it, and gives the tracks the outlines that it finds."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._last_look = self._last_survey = -np.inf

    def update(self, frame: Frame, model: Locator) -> None:
        """Call this after the tracker has been updated with `frame`."""
        window = self._next_window(frame.seconds)
        if window is None:
            return
        self._last_look = frame.seconds
        photo = Photo("frame", "", frame.pixels())
        sightings = model.locate(photo, Box.around(window.corners * frame.scale))
        finds = [find for sighting in sightings if (find := self._moving_find(sighting, frame))]
        parcels = [track for track in self._tracker.tracks if track.recognised]
        pairs = zip(finds, _pair_up(finds, parcels, window), strict=True)
        outlined = [track for find, known in pairs if (track := self._assign(find, known, frame.seconds))]
        for track in outlined:
            track.seen_with = {other.number for other in outlined if other.score >= SURE_SCORE}
        self._tracker.explain_foreground()
        for track in self._tracker.tracks:
            if self._shows_well(window, track):
                track.looked_at = (track.position, track.side)

    def _next_window(self, seconds: float) -> Box | None:
        tracker = self._tracker
        if seconds - self._last_look < SHORTEST_PAUSE:
            return None
        picture = Box(0, 0, *tracker.shape[1::-1])
        need, track = max(((self._need(track), track) for track in tracker.tracks), key=_first, default=(0, None))
        if track and need >= 1:
            track.looked_at = (track.position, track.side)
            length = CONTEXT * np.ptp(track.outline, axis=0).max()
            return picture.window(outlines.centre(track.outline), (length, length))
        if seconds - self._last_survey >= SURVEY_PAUSE and tracker.unexplained_change() >= 10 * MIN_BLOB_AREA:
            self._last_survey = seconds
            zone = Box.around(tracker.zone)
            return picture.window(outlines.centre(tracker.zone), (1.3 * zone.width, 1.3 * zone.height))
        return None

    def _need(self, track: Track) -> float:
        """How much a track needs a look. From 1 up, it gets one."""
        if track.hidden or track.side < MIN_SIDE or track.travelled < MOVED:
            return 0
        cut = cut_on_its_way(track.outline, track.position, self._tracker.shape)
        if track.looked_at is None:
            return track.travelled / (2 * RETRY_DISTANCE) if cut else 2 + track.travelled / RETRY_DISTANCE
        position, side = track.looked_at
        distance = float(np.linalg.norm(track.position - position))
        growth = abs(np.log(track.side / side) / np.log(REFRESH_GROWTH))
        if not track.recognised:
            return float(distance / RETRY_DISTANCE if cut else max(distance / RETRY_DISTANCE, growth))
        if cut:
            return 0
        poorly_matched = track.mismatch > GOOD_MISMATCH
        return float(max(distance / (RETRY_DISTANCE / 2 if poorly_matched else REFRESH_DISTANCE), growth))

    def _shows_well(self, window: Box, track: Track) -> bool:
        large = track.side >= max(window.width, window.height) / (2.5 * CONTEXT)
        whole = not cut_on_its_way(track.outline, track.position, self._tracker.shape)
        return large and whole and outlines.share_inside(track.outline, window.corners) > 0.98

    def _moving_find(self, sighting: Sighting, frame: Frame) -> _Find | None:
        """The sighting in the tracker's pixels, unless it is outside the zone or part of the scene."""
        tracker = self._tracker
        height, width = tracker.shape[:2]
        columns, rows = (
            (np.arange(count) + 0.5) * scale for count, scale in zip((width, height), frame.scale, strict=True)
        )
        mask = sighting.mask.sample(rows.astype(int), columns.astype(int)).astype(np.uint8, order="C")
        if sighting.score < MIN_SCORE or cv2.countNonZero(mask) < MIN_BLOB_AREA:
            return None
        pixels = cv2.findNonZero(mask).reshape(-1, 2)
        outline = outlines.around_pixels(pixels)
        foreground, changed = cv2.mean(tracker.foreground, mask)[0], cv2.mean(tracker.changed, mask)[0]
        moves = foreground > 0.6 or (sighting.score >= SURE_SCORE and (foreground > 0.25 or changed > 0.1))
        in_zone = outlines.shared_area(outline, tracker.zone) > 0.25 * min(len(pixels), outlines.area(tracker.zone))
        return _Find(outline, pixels, sighting.score) if moves and in_zone else None

    def _assign(self, find: _Find, track: Track | None, seconds: float) -> Track | None:
        """Give the find's outline to `track`, or to a new one. Returns None if the find is better left unused."""
        tracker = self._tracker
        if track and track not in tracker.tracks:
            track = None  # it turned out to be part of a parcel that this look found first
        parcels = [track for track in tracker.tracks if track.recognised]
        patches = [track for track in tracker.tracks if not track.recognised]
        patch = max(patches, key=lambda track: outlines.shared_area(track.outline, find.outline), default=None)
        if patch and outlines.shared_area(patch.outline, find.outline) < 0.2 * min(patch.side**2, len(find.pixels)):
            patch = None

        inside = [track for track in parcels if outlines.share_inside(track.outline, find.outline) > 0.7]
        if sum(not track.hidden and track.score >= SURE_SCORE for track in inside) > 1:
            return None  # parcels that were clearly seen apart now touch
        heading = next((known.position for known in (track, patch) if known), np.zeros(2))
        if cut_on_its_way(find.outline, heading, tracker.shape):
            return None  # the outline of a part would not fit the whole
        if track is None:
            hosts = (one for one in parcels if not one.hidden)
            if find.score < SURE_SCORE and any(outlines.share_inside(find.outline, one.outline) > 0.7 for one in hosts):
                return None  # a label or a flap
            track = self._new_parcel(find, patch, seconds)
        elif self._has_better_outline(track, find):
            return None
        track.reshape(find.outline, find.pixels, tracker.layers, seconds)
        track.score, track.best_score = find.score, max(track.best_score, find.score)
        track.looked_at = (track.position, track.side)
        for other in list(tracker.tracks):
            unsure = other is not track and other.score < SURE_SCORE
            if unsure and outlines.share_inside(other.outline, find.outline) > 0.7:
                other.distance_beside = 0  # it was a part of this parcel
                tracker.tracks.remove(other)
        return track

    def _new_parcel(self, find: _Find, patch: Track | None, seconds: float) -> Track:
        """A parcel takes over the past of the patch that it was found in. What is left of the patch goes on alone."""
        if patch and outlines.share_inside(patch.outline, find.outline) > 0.6:
            track = patch
        else:
            track = self._tracker.begin(find.outline, find.pixels)
        if patch:
            track.velocity, track.position, track.travelled = patch.velocity, patch.position, patch.travelled
            track.start, track.interrupted = patch.start, patch.interrupted
            track.origin = patch.origin
            if patch.shares_start and patch.velocity is not None:
                track.start = max(patch.start, seconds - self._seconds_in_view(find.outline, patch.velocity))
            track.distance_alone, track.frames_alone = patch.distance_alone, patch.frames_alone
            patch.shares_start = True
            if track is not patch:
                patch.travelled = patch.distance_alone = patch.distance_beside = patch.frames_alone = 0
                patch.origin = self._centre_of_rest(patch, find)
        return track

    def _centre_of_rest(self, patch: Track, find: _Find) -> Array:
        shape = self._tracker.shape
        rest = outlines.painted([patch.outline], shape) > outlines.painted([find.outline], shape, margin=0.1)
        return np.asarray(np.argwhere(rest).mean(axis=0)[::-1]) if rest.any() else outlines.centre(patch.outline)

    def _has_better_outline(self, track: Track, find: _Find) -> bool:
        """Whether the find is fainter than the track, or is smaller because something still covers the rest."""
        if find.score < min(SURE_SCORE, track.score) and track.mismatch < GOOD_MISMATCH:
            return True
        if track.score < SURE_SCORE or outlines.side(find.outline) > 0.87 * track.side:
            return False
        moving = outlines.share_marked(track.outline, self._tracker.foreground)
        return moving < 0.75 and outlines.share_inside(find.outline, track.outline) > 0.85

    def _seconds_in_view(self, outline: Array, velocity: Array) -> float:
        """How long ago an outline's leading edge entered the zone, if it has kept this velocity."""
        axis = int(np.argmax(np.abs(velocity)))
        leading = (outline[:, axis] * np.sign(velocity[axis])).max()
        entry = (self._tracker.zone[:, axis] * np.sign(velocity[axis])).min()
        return float((leading - entry) / max(abs(velocity[axis]), 1e-6))


def _pair_up(finds: list[_Find], parcels: list[Track], window: Box) -> list[Track | None]:
    """For each find, the recognised track that it is, if any. The likeliest pairs are made first."""
    pairs = [(_likeness(find, track, window), number, track) for number, find in enumerate(finds) for track in parcels]
    paired: list[Track | None] = [None] * len(finds)
    for likeness, number, track in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness > 0 and paired[number] is None and track not in paired:
            paired[number] = track
    return paired


def _likeness(find: _Find, track: Track, window: Box) -> float:
    overlap = outlines.iou(find.outline, track.outline)
    if overlap >= SAME_IOU:
        return overlap
    if outlines.share_inside(track.outline, find.outline) > 0.6 and outlines.side(find.outline) < 2.5 * track.side:
        return 0.1 + overlap / 2  # only a part of it had been found
    in_window = outlines.share_inside(track.outline, window.corners) > 0.95
    if in_window and find.score >= SURE_SCORE and outlines.share_inside(find.outline, track.outline) > 0.6:
        return 0.1 + overlap / 2  # two had been taken for one
    side = outlines.side(find.outline)
    near = np.linalg.norm(outlines.centre(track.outline) - outlines.centre(find.outline)) < side
    return 0.05 if track.mismatch > GOOD_MISMATCH and near and 0.6 < track.side / side < 1.5 else 0  # it was hidden


def _first(pair: tuple[float, Track]) -> float:
    return pair[0]
