"""One thing that is being followed."""

import math
from dataclasses import dataclass, field

import numpy as np

from parcelscope.video.frames import SMALL_SIDE, Array
from parcelscope.video.tracking.appearance import Appearance
from parcelscope.video.tracking.outline import EDGE, Outline

SURE_SCORE = 0.6  # with this score from the model, it is a parcel
MOVED = 0.03 * SMALL_SIDE  # pixels; less than this is jitter
PARCEL_DISTANCE = 0.08 * SMALL_SIDE  # a parcel that moves this far has passed
THING_DISTANCE, THING_FRAMES = 0.16 * SMALL_SIDE, 6  # anything else must move this far by itself, over so many frames
OFFSHOOT_FRAMES = 20  # what first appears against a parcel is most often its shadow, or a side that has come into view
COMPANY_DISTANCE = 0.35 * SMALL_SIDE
MARGIN = 0.1  # of a parcel's side: foreground this near it is its own blur, or the error in its outline
LOST_MISMATCH = 0.72  # a thing that matches worse than this is hidden
GOOD_MISMATCH = 0.45
INERTIA, HALF_SEEN_INERTIA = 0.12, 0.5  # where less of a parcel is seen, its speed counts for more
JOLT = 0.15  # when the mismatch rises by this in one step, it is searched for at every speed
TRUST = 0.6  # how far the velocity moves towards each good measurement
FASTEST = 2.0 * SMALL_SIDE  # pixels a second, which a thing of unknown speed is searched for at


@dataclass(eq=False)
class Track:
    """A track begins as a patch of foreground, and takes its shape from that patch in each frame.

    Once the model has outlined it as a parcel it is `recognised`: it keeps that outline, and so stays apart from
    whatever it touches.

    Attributes:
        outline: Where it is now.
        start, last_seen: Seconds.
        velocity: Pixels a second; None until it has been found again once.
        shift, position: Its latest move, and the sum of all. A change of shape does not move it.
        origin, travelled: Where its centre was at first, and the farthest that it has been from there.
        mismatch: How badly it matched in the latest frame, from 0 to 1.
        score, best_score: The model's confidence in the outline that it has now, or 0; and the highest so far.
        looked_at: Its position and side when the model last looked at it.
        seen_with: The numbers of the tracks that one look showed to be other parcels.
        distance_alone, frames_alone: How much of its way it was not lying against a larger parcel.
        distance_beside: How far it has ridden against a larger parcel, and been too large for a fringe of that one.
        frames_inside: For how many frames in a row it has ridden inside another track's outline.
        born_beside: Whether it first appeared against a parcel, and did not come in from outside the zone.
        splits: How many times it has turned out to be more than one thing.
        found_again: When it was last lost and then taken up by its place and size. It may be another parcel since.
        company: The unrecognised things that have ridden far against it.
        interrupted: Whether frames went missing while it was in view.
    """

    number: int
    outline: Outline
    appearance: Appearance
    start: float
    last_seen: float
    origin: Array
    velocity: Array | None = None
    position: Array = field(default_factory=lambda: np.zeros(2))
    shift: Array = field(default_factory=lambda: np.zeros(2))
    travelled: float = 0
    mismatch: float = 0
    hidden: bool = False
    score: float = 0
    best_score: float = 0
    looked_at: tuple[Array, float] | None = None
    seen_with: set[int] = field(default_factory=set)
    distance_alone: float = 0
    frames_alone: int = 0
    distance_beside: float = 0
    frames_inside: int = 0
    born_beside: bool = False
    splits: int = 0
    found_again: float | None = None
    company: set["Track"] = field(default_factory=set)
    interrupted: bool = False

    @property
    def is_passage(self) -> bool:
        """Whether it deserves a record: it is a parcel that moved, or something else that clearly moved through."""
        if self.best_score >= SURE_SCORE:
            # A tiny one that never leaves the side of a large one may be its flap. Both then go to a person as one.
            attached = self.distance_beside > COMPANY_DISTANCE and self.distance_alone < PARCEL_DISTANCE
            return not attached and self.travelled >= (MOVED if self.interrupted else PARCEL_DISTANCE)
        frames = OFFSHOOT_FRAMES if self.born_beside else THING_FRAMES
        return min(self.travelled, self.distance_alone) >= THING_DISTANCE and self.frames_alone >= frames

    @property
    def accompanied(self) -> bool:
        """Whether something rode against it that has no record of its own, and was not found to be a part of it."""
        return any(other.distance_beside > COMPANY_DISTANCE and not other.is_passage for other in self.company)

    @property
    def recognised(self) -> bool:
        return self.score > 0

    @property
    def side(self) -> float:
        return self.outline.side

    def is_partly_out(self, shape: tuple[int, ...]) -> bool:
        """Whether it is still coming into a picture of this shape, or has begun to leave."""
        return self.outline.is_cut(shape, self.position)

    def note_look(self) -> None:
        self.looked_at = (self.position, self.side)

    def follow(self, layers: Array, seconds: float) -> None:
        """Move to where it is, `seconds` later. If it cannot be found, it is taken to keep its speed."""
        if self.velocity is None:
            expected, reach = np.zeros(2), min(FASTEST * seconds, SMALL_SIDE / 4)
        else:
            expected = self.velocity * seconds
            reach = max(0.6 * math.hypot(*expected), 0.3 * self.side if self.hidden else 3)
        cut = self.is_partly_out(layers.shape)
        inertia = HALF_SEEN_INERTIA if self.recognised and (cut or self.mismatch > 0.3) else INERTIA
        match = self.appearance.find(layers, self.outline, expected, reach, inertia, exactly=self.recognised)
        if self.recognised and not self.hidden and match.mismatch > self.mismatch + JOLT:
            # A belt can start, stop or reverse from one frame to the next.
            anywhere = self.appearance.find(layers, self.outline, np.zeros(2), FASTEST * seconds, INERTIA)
            if anywhere.mismatch < min(self.mismatch + JOLT / 2, GOOD_MISMATCH):
                match, self.velocity = anywhere, None
        was_hidden, self.hidden, self.mismatch = self.hidden, match.mismatch > LOST_MISMATCH, match.mismatch
        shift = expected if self.hidden else match.shift
        self.outline = self.outline.shifted(shift)
        self.position, self.shift = self.position + shift, shift
        if self.hidden:
            return
        # A belt's pattern can shift inside an outline that stays, and an outline can change around what stays.
        distance = min(math.hypot(*self.position), math.hypot(*(self.outline.centre - self.origin)))
        self.travelled = max(self.travelled, distance)
        if self.velocity is None:
            self.velocity = shift / seconds
        elif not was_hidden:
            if match.mismatch < GOOD_MISMATCH and math.hypot(*(shift - expected)) > 1.5 * reach:
                self.velocity = shift / seconds  # it has stopped or reversed
            trust = TRUST if match.mismatch < GOOD_MISMATCH else TRUST / 3
            self.velocity = self.velocity + trust * (shift / seconds - self.velocity)
        if self.recognised:
            growth = 1 if cut else match.growth
            self.outline = self.outline.scaled(growth)
            self.appearance.adapt(layers, self.outline.centre, growth)

    def correct_motion(self, patch: Outline, shape: tuple[int, ...], seconds: float) -> None:
        """Correct the latest move, of so many `seconds`, by where the edges of its patch now are.

        While a plain thing is coming in, the part of it that is known fits anywhere on it. Only its front edge tells.
        """
        if self.velocity is None:
            return
        expected, found = (np.reshape(outline.box, (2, 2)) for outline in (self.outline, patch))  # low and high x, y
        errors = found - expected
        cut_low, cut_high = found[0] < EDGE, found[1] > np.array(shape[1::-1]) - EDGE
        front_error = np.where(cut_low, errors[1], errors[0]) * (cut_low != cut_high)
        # Where both edges show, only what they agree on is motion. The rest is a change of shape.
        shared_error = np.median([*errors, np.zeros(2)], axis=0)
        error = np.where(cut_low | cut_high, front_error, shared_error)
        if math.hypot(*(self.shift + error)) <= 1.2 * FASTEST * seconds:
            self.position, self.shift = self.position + error, self.shift + error
            self.velocity = self.velocity + TRUST * error / seconds

    def reshape(self, outline: Outline, pixels: Array, layers: Array, seconds: float) -> None:
        """Take a newly measured outline, and the look of its pixels."""
        self.outline, self.appearance = outline, Appearance.of(pixels, outline.centre, layers)
        self.hidden, self.mismatch, self.last_seen = False, 0, seconds
