"""Frames in, and one inspection out for each parcel that passes."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple, Protocol, cast

import numpy as np

from parcelscope.decision.policy import Background
from parcelscope.geometry import Box
from parcelscope.photo.barcodes import Code
from parcelscope.pipeline import Inspector
from parcelscope.record import BY_CAUTION, Action, Inspection, Passage
from parcelscope.video.barcodes import codes_in
from parcelscope.video.frames import Array, Frame
from parcelscope.video.judging import ACCOMPANIED, INTERRUPTED, Examiner, Judge, JudgedFrame
from parcelscope.video.shots import Shot, Shots
from parcelscope.video.tracking.outline import Outline
from parcelscope.video.tracking.recognition import Locator, Recogniser
from parcelscope.video.tracking.track import MOVED, Track
from parcelscope.video.tracking.tracker import Tracker

WARM_UP_SECONDS, MOST_WARM_UP_FRAMES = 1.5, 48  # the first frames are held back, to learn the background from
IDLE_STEP = 0.4  # seconds between updates while nothing changes
SHOT_STEP = 0.07  # seconds between the frames that are considered as shots
SHORTEST_GAP = 0.5  # seconds; a gap is also at least `GAP_STEPS` times the usual time between frames
GAP_STEPS = 4
MOST_WAITING = 6  # parcels that have left and are not judged yet; beyond this, taking a frame waits


class VideoModel(Locator, Examiner, Protocol):
    """What video needs of a model. `Model` has it."""


class Gap(NamedTuple):
    """A time with no frames. Whatever passed then has no record."""

    start_seconds: float
    end_seconds: float

    @property
    def message(self) -> str:
        return (
            f"there is a gap from {self.start_seconds:.1f} to {self.end_seconds:.1f} s; what passed then has no record"
        )


class Position(NamedTuple):
    """A parcel's outline at one time, in shares of the frame's width and height."""

    seconds: float
    outline: Array


@dataclass(frozen=True)
class InspectedPassage:
    """One parcel's record, with the frames that it names, the codes that it lists and the inspector that made it.

    `number` counts a source's records from 1. `path` is empty unless it was asked for.
    """

    number: int
    inspection: Inspection
    frames: list[JudgedFrame]
    codes: list[Code]
    inspector: Inspector
    path: list[Position]


class InView(NamedTuple):
    """Something that is passing now. `outline` is in shares of the frame. `action` is known once it starts to leave."""

    outline: Array
    recognised: bool
    action: Action | None


@dataclass
class _Case:
    """What has been gathered about one track. Only the judging thread calls its methods."""

    inspector: Inspector
    judge: Judge
    splits: int
    shots: Shots = field(default_factory=Shots)
    path: list[Position] = field(default_factory=list)
    codes: dict[Shot, list[Code]] = field(default_factory=dict)
    last_offer: float = -np.inf
    judging_began: bool = False
    accompanied: bool = False
    likely_action: Action | None = None

    def prepare(self, shots: list[Shot]) -> None:
        """Do the slow work, so that little is left for when the parcel has gone."""
        actions = [frame.parcel.action for frame in self.judge.frames(shots) if frame.parcel.action]
        self.likely_action = max(actions, key=BY_CAUTION.index)
        self._read_codes(shots)

    def conclude(self, number: int, shots: list[Shot], track: Track) -> InspectedPassage:
        doubts = [INTERRUPTED] * track.interrupted + [ACCOMPANIED] * self.accompanied
        frames, codes = self.judge.frames(shots, doubts, track.found_again), self._read_codes(shots)
        passage = Passage(
            source=self.judge.source,
            start_seconds=round(track.start, 3),
            end_seconds=round(track.last_seen, 3),
            barcodes=tuple(dict.fromkeys(code.text for code in codes)),
        )
        inspection = self.inspector.conclude([frame.record for frame in frames], self.judge.assessor, passage)
        return InspectedPassage(number, inspection, frames, codes, self.inspector, self.path)

    def _read_codes(self, shots: list[Shot]) -> list[Code]:
        outlined = [shot for shot in shots if shot.score]  # a mere patch may take in a neighbour's label
        self.codes |= {shot: codes_in(shot) for shot in outlined or shots if shot not in self.codes}
        return list(dict.fromkeys(code for codes in self.codes.values() for code in codes))


class PassageInspector:
    """Inspects what passes one fixed camera. Give it each frame in turn, from one thread, and then `finish`.

    Parcels are judged on a second thread, which begins as soon as one starts to leave. The results do not depend on
    the timing of the two.

    Args:
        inspector: The model and the policy.
        source: The name of the video or camera in records.
        live: Whether every jump in time is a gap. In a file, it is none if the picture simply carries on. A frozen
            picture, after which the parcels are not where they were, is always a gap.
        keep_paths: Whether to keep every outline of each parcel, to draw them afterwards.
    """

    def __init__(self, inspector: Inspector, source: str, *, live: bool = False, keep_paths: bool = False) -> None:
        self._live, self._keep_paths = live, keep_paths
        self._held_back: list[Frame] = []
        self._following: tuple[Tracker, Recogniser] | None = None
        self._cases: dict[Track, _Case] = {}
        self._steps: deque[float] = deque(maxlen=15)
        self._last_frame = self._last_update = self._last_new_picture = 0.0
        self._previous: Frame | None = None
        self._count = 0
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="judging")
        self._results: deque[Future[InspectedPassage]] = deque()
        self.gaps: deque[Gap] = deque()
        self._zone: Box | None = None
        self.configure(inspector, source)

    def configure(self, inspector: Inspector, source: str, zone: Box | None = None) -> None:
        """Use these for the parcels that come from now on. A new zone ends the passage of those in view.

        `zone` is the part of the frame to watch, in shares of its width and height. The default is the policy's.
        """
        zone = zone or Box(*inspector.policy.background.zone or (0, 0, 1, 1))
        if zone != self._zone:
            self.end_all(interrupted=True)
        self._inspector, self._source, self._zone = inspector, source, zone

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

    def forget(self) -> None:
        """Start afresh, and make no record of what is in view."""
        self._held_back, self._cases, self._following = [], {}, None

    def finish(self, *, interrupted: bool = False) -> Iterator[InspectedPassage]:
        """The remaining results, including those of the parcels that are still in view."""
        self.end_all(interrupted=interrupted)
        while self._results:
            yield self._results.popleft().result()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def in_view(self) -> list[InView]:
        if self._following is None:
            return []
        size = self._following[0].shape[1::-1]
        passing = [(track, case) for track, case in self._cases.items() if track.is_passage and not track.hidden]
        return [InView(track.outline.points / size, track.recognised, case.likely_action) for track, case in passing]

    @property
    def _model(self) -> VideoModel:
        return cast(VideoModel, self._inspector.model)

    def _begin(self) -> None:
        frames, self._held_back = self._held_back, []
        if not frames:
            return
        alike = [frame.small for frame in frames if frame.small.shape == frames[0].small.shape]
        assert self._zone is not None
        tracker = Tracker(alike[:: max(len(alike) // 12, 1)], self._zone)
        self._following = tracker, Recogniser(tracker)
        self._steps.extend(np.diff([frame.seconds for frame in frames]) if len(frames) > 1 else [IDLE_STEP])
        self._last_frame, self._last_update = frames[0].seconds - median(self._steps), -np.inf
        self._last_new_picture = self._last_frame
        for frame in frames:
            self.feed(frame)

    def _follow(self, frame: Frame, tracker: Tracker, recogniser: Recogniser) -> None:
        unchanged = tracker.is_unchanged(frame.small)
        step, gap = self._time_since_last(frame, tracker, unchanged)
        if gap:
            self.gaps.append(gap)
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
            recogniser.update(frame, self._model)
        self._cases = {track: self._case_of(track) for track in tracker.tracks}
        parcels = [track for track in tracker.tracks if track.recognised and not track.hidden]
        for track, case in self._cases.items():
            if track.travelled >= MOVED or track.recognised:
                self._note(frame, track, case, tracker.zone, parcels)

    def _time_since_last(self, frame: Frame, tracker: Tracker, unchanged: bool) -> tuple[float, Gap | None]:
        """The seconds to move the tracks on by, and the gap before this frame if there is one."""
        last, last_new, usual_step = self._last_frame, self._last_new_picture, median(self._steps)
        step, longest = max(frame.seconds - last, 1e-3), max(SHORTEST_GAP, GAP_STEPS * usual_step)
        repeated = self._previous is not None and frame.is_same_picture(self._previous)
        self._steps.append(step)
        self._last_frame, self._previous = frame.seconds, frame
        if not repeated:
            self._last_new_picture = frame.seconds

        if step > longest:
            # Some recorders leave out the frames in which nothing moves.
            if not self._live and (unchanged or tracker.continues(frame.small, usual_step)):
                return usual_step, None
            return step, Gap(last, frame.seconds)
        was_frozen = not unchanged and frame.seconds - last_new > longest
        if was_frozen and tracker.continues(frame.small, usual_step) is False:
            return step, Gap(last_new, frame.seconds)
        return step, None

    def _case_of(self, track: Track) -> _Case:
        """A track that was more than one thing starts a new case, because its shots so far may show another parcel."""
        case = self._cases.get(track)
        if case and case.splits == track.splits:
            return case
        # The tracker has already applied the zone, and the record holds no parcel but the one that passed.
        assessor = self._inspector.assessor()
        policy = assessor.policy.model_copy(update={"background": Background()})
        judge = Judge(self._model, replace(assessor, policy=policy), self._source)
        return _Case(self._inspector, judge, track.splits, path=case.path if case and track.recognised else [])

    def _note(self, frame: Frame, track: Track, case: _Case, zone: Outline, parcels: list[Track]) -> None:
        """Keep the track's place and perhaps this frame, and begin judging it once it starts to leave."""
        if self._keep_paths:
            case.path.append(Position(frame.seconds, track.outline.points / frame.small.shape[1::-1]))
        if track.hidden or frame.seconds - case.last_offer < SHOT_STEP:
            return
        case.last_offer, shots = frame.seconds, case.shots.best_first()
        in_zone = track.outline.overlap(zone) > 0.5
        leaving = not in_zone or track.is_partly_out(frame.small.shape)
        if not (leaving and shots and shots[0].usable):
            if in_zone or not shots:
                case.shots.offer(frame, track, parcels)
        elif track.is_passage and not case.judging_began:
            case.judging_began = True
            self._worker.submit(case.prepare, shots)

    def _end(self, track: Track) -> None:
        case = self._cases.pop(track, None)
        if case is None or not track.is_passage or not case.shots.best_first():
            return
        self._count += 1
        case.accompanied = track.accompanied  # it is read here, because the company may still be moving
        self._results.append(self._worker.submit(case.conclude, self._count, case.shots.best_first(), track))
