"""Frames in, and one inspection out for each parcel that passes."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from zxingcpp import Barcode

from parcelscope.decision.policy import Background
from parcelscope.geometry import Box
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection, Passage
from parcelscope.video.barcodes import codes_in
from parcelscope.video.frames import Array, Frame
from parcelscope.video.judging import ACCOMPANIED, INTERRUPTED, Examiner, Judge, JudgedFrame
from parcelscope.video.shots import Shot, Shots
from parcelscope.video.tracking import outlines
from parcelscope.video.tracking.recognition import Locator, Recogniser
from parcelscope.video.tracking.track import MOVED, Track, cut_on_its_way
from parcelscope.video.tracking.tracker import Tracker

WARM_UP_SECONDS, MOST_WARM_UP_FRAMES = 1.5, 48  # the first frames are held back, to learn the background from
IDLE_STEP = 0.4  # seconds between updates while nothing changes
SHOT_STEP = 0.07  # seconds between the frames that are considered as shots
SHORTEST_GAP = 0.5  # seconds; a gap is also at least `GAP_STEPS` times the usual time between frames
GAP_STEPS = 4
MOST_WAITING = 6  # parcels that have left and are not judged yet; beyond this, taking a frame waits


@runtime_checkable
class VideoModel(Locator, Examiner, Protocol):
    """What video needs of a model. `Model` has it."""


class Gap(NamedTuple):
    """A time with no frames. Whatever passed then has no record."""

    start_seconds: float
    end_seconds: float


class Position(NamedTuple):
    """A parcel's outline at one time, in shares of the frame's width and height."""

    seconds: float
    outline: Array


@dataclass(frozen=True)
class InspectedPassage:
    """One parcel's record, with the frames that it names and the codes that it lists.

    `number` counts a source's records from 1. `path` is empty unless it was asked for.
    """

    number: int
    inspection: Inspection
    frames: list[JudgedFrame]
    codes: list[Barcode]
    path: list[Position]


@dataclass
class _Case:
    """What has been gathered about one track."""

    judge: Judge
    shots: Shots = field(default_factory=Shots)
    path: list[Position] = field(default_factory=list)
    last_offer: float = -np.inf
    judging_began: bool = False


class PassageInspector:
    """Inspects what passes one fixed camera. Give it each frame in turn, from one thread, and then `finish`.

    Parcels are judged on a second thread, which begins as soon as one starts to leave. The results do not depend on
    the timing of the two.

    Args:
        inspector: The model and the policy.
        source: The name of the video or camera in records.
        zone: The part of the frame to watch, in shares of its width and height. The default is the policy's.
        live: Whether every jump in time is a gap. In a file, it is none if the picture simply carries on.
        keep_paths: Whether to keep every outline of each parcel, to draw them afterwards.
    """

    def __init__(
        self,
        inspector: Inspector,
        source: str,
        zone: Box | None = None,
        *,
        live: bool = False,
        keep_paths: bool = False,
    ) -> None:
        if not isinstance(inspector.model, VideoModel):
            raise ValueError("video needs a parcelscope model; another detector cannot follow parcels")
        self.inspector, self._model = inspector, inspector.model
        self.zone = zone or Box(*inspector.policy.background.zone or (0, 0, 1, 1))
        self._source, self._live, self._keep_paths = source, live, keep_paths
        self._held_back: list[Frame] = []
        self._following: tuple[Tracker, Recogniser] | None = None
        self._cases: dict[Track, _Case] = {}
        self._steps: deque[float] = deque(maxlen=15)
        self._last_frame = self._last_update = 0.0
        self._count = 0
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="judging")
        self._results: deque[Future[InspectedPassage]] = deque()
        self.gaps: deque[Gap] = deque()

    def feed(self, frame: Frame) -> None:
        """Take the next frame. Any gap before it is added to `gaps`, for the caller to take."""
        if self._following and self._following[0].shape != frame.small.shape:
            self.end_all(interrupted=True)
        if self._following:
            self._follow(frame, *self._following)
            return
        self._held_back.append(frame)
        waited = frame.seconds - self._held_back[0].seconds
        if waited >= WARM_UP_SECONDS or len(self._held_back) >= MOST_WARM_UP_FRAMES:
            self._begin()

    def ready(self) -> Iterator[InspectedPassage]:
        """The results that are ready, in the order in which the parcels left."""
        while self._results and (self._results[0].done() or len(self._results) > MOST_WAITING):
            yield self._results.popleft().result()

    def end_all(self, *, interrupted: bool) -> None:
        """End the passage of everything in view. The next frame starts afresh."""
        self._begin()
        for track in list(self._cases):
            track.interrupted |= interrupted
            self._end(track)
        self._following = None

    def finish(self, *, interrupted: bool = False) -> Iterator[InspectedPassage]:
        """The remaining results, including those of the parcels that are still in view."""
        self.end_all(interrupted=interrupted)
        while self._results:
            yield self._results.popleft().result()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def in_view(self) -> list[tuple[Array, bool]]:
        """The outline of each thing that is passing, in shares of the frame, and whether it is recognised."""
        if self._following is None:
            return []
        tracker = self._following[0]
        passing = [track for track in tracker.tracks if track.is_passage and not track.hidden]
        return [(track.outline / tracker.shape[1::-1], track.recognised) for track in passing]

    def _begin(self) -> None:
        frames, self._held_back = self._held_back, []
        if not frames:
            return
        alike = [frame.small for frame in frames if frame.small.shape == frames[0].small.shape]
        tracker = Tracker(alike[:: max(len(alike) // 12, 1)], self.zone)
        self._following = tracker, Recogniser(self._model, tracker)
        self._steps.extend(np.diff([frame.seconds for frame in frames]) if len(frames) > 1 else [IDLE_STEP])
        self._last_frame, self._last_update = frames[0].seconds - median(self._steps), -np.inf
        for frame in frames:
            self.feed(frame)

    def _follow(self, frame: Frame, tracker: Tracker, recogniser: Recogniser) -> None:
        step, usual_step = max(frame.seconds - self._last_frame, 1e-3), median(self._steps)
        unchanged = tracker.is_unchanged(frame.small)
        gap = step > max(SHORTEST_GAP, GAP_STEPS * usual_step)
        if gap and not self._live and (unchanged or tracker.continues(frame.small, usual_step)):
            gap, step = False, usual_step  # some recorders leave out the frames in which nothing moves
        if gap:
            self.gaps.append(Gap(self._last_frame, frame.seconds))
        self._steps.append(step)
        self._last_frame = frame.seconds
        if unchanged and not gap and frame.seconds - self._last_update < IDLE_STEP:
            return

        self._last_update = frame.seconds
        ended = tracker.update(frame.small, frame.seconds, step)
        if gap:
            for track in [*tracker.tracks, *ended]:
                track.interrupted = True
        for track in ended:
            self._end(track)
        if not unchanged:
            recogniser.update(frame)
        self._cases = {track: self._cases.get(track) or self._new_case() for track in tracker.tracks}
        parcels = [track for track in tracker.tracks if track.recognised and not track.hidden]
        for track, case in self._cases.items():
            if track.travelled >= MOVED:
                self._note(frame, track, case, tracker.zone, parcels)

    def _new_case(self) -> _Case:
        # The tracker has already applied the zone, and the record holds no parcel but the one that passed.
        assessor = self.inspector.assessor()
        policy = assessor.policy.model_copy(update={"background": Background()})
        return _Case(Judge(self._model, replace(assessor, policy=policy), self._source))

    def _note(self, frame: Frame, track: Track, case: _Case, zone: Array, parcels: list[Track]) -> None:
        """Keep the track's place and perhaps this frame, and begin judging it once it starts to leave."""
        if self._keep_paths:
            case.path.append(Position(frame.seconds, track.outline / frame.small.shape[1::-1]))
        if track.hidden or frame.seconds - case.last_offer < SHOT_STEP:
            return
        case.last_offer, shots = frame.seconds, case.shots.best_first()
        in_zone = outlines.shared_area(track.outline, zone) > 0.5 * min(track.side**2, outlines.area(zone))
        leaving = not in_zone or cut_on_its_way(track.outline, track.position, frame.small.shape)
        if not (leaving and shots and shots[0].usable):
            if in_zone or not shots:
                case.shots.offer(frame, track, parcels)
        elif track.is_passage and not case.judging_began:
            case.judging_began = True
            self._worker.submit(case.judge.frames, shots)

    def _end(self, track: Track) -> None:
        case = self._cases.pop(track, None)
        if case is None or not track.is_passage or not case.shots.best_first():
            return
        self._count += 1
        passage = Passage(
            source=self._source, start_seconds=round(track.start, 3), end_seconds=round(track.last_seen, 3)
        )
        doubts = [INTERRUPTED] * track.interrupted + [ACCOMPANIED] * track.accompanied
        work = (self._count, case, case.shots.best_first(), passage, doubts)
        self._results.append(self._worker.submit(self._conclude, *work))

    def _conclude(
        self, number: int, case: _Case, shots: list[Shot], passage: Passage, doubts: list[str]
    ) -> InspectedPassage:
        frames, codes = case.judge.frames(shots, doubts), codes_in(shots)
        passage = passage.model_copy(update={"barcodes": tuple(code.text for code in codes)})
        inspection = self.inspector.conclude([frame.record for frame in frames], case.judge.assessor, passage)
        return InspectedPassage(number, inspection, frames, codes, case.path)
