"""From one parcel's shots to the frames that its record rests on.

A frame that cannot be judged is passed over. Damage that is clear in one good frame counts. A frame that is only
borderline counts too, unless more frames of the same parcel are clean.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from parcelscope.decision import Assessor
from parcelscope.evidence import Perception
from parcelscope.geometry import Box, Mask
from parcelscope.perception.doubts import MAYBE_TORN
from parcelscope.photo import Photo
from parcelscope.record import ParcelRecord, PhotoRecord
from parcelscope.video.shots import Shot

FRAMES_FOR_RELEASE, FRAMES_FOR_DAMAGE = 3, 2
MOST_FRAMES = 4
GOOD_QUALITY = 0.6  # of the best shot's: a poorer one is judged only while no frame has given an answer
MIN_COVER = 0.6  # the share of what moved that the judged parcel must cover
UNRECOGNISED_SCORE = 0.1

NOT_RECOGNISED = "Something moved through that was not recognised as a parcel. Inspect it by hand."
PARTLY_JUDGED = "Only a part of what moved here was recognised as a parcel. Inspect it by hand."
NEVER_WHOLE = "No frame shows the whole parcel. Inspect it by hand, or give the camera a wider view."
DAMAGED_FRAME = "Data was lost from the frames that show this parcel. Inspect it by hand."
INTERRUPTED = "Frames went missing while this parcel was in view. Inspect it by hand."
LOST_SIGHT = "This parcel was lost from sight, and no later frame shows it well. Inspect it by hand."
ACCOMPANIED = "Something that was not recognised moved along with this parcel. Inspect both by hand."


class Examiner(Protocol):
    def examine(self, photo: Photo, boxes: Sequence[tuple[Box, float]]) -> Perception:
        """One sighting for each box, from close up."""


@dataclass(frozen=True)
class JudgedFrame:
    """A frame as a JPEG file and as a photo, with what the model saw of the parcel and what follows from that."""

    seconds: float
    photo: Photo
    jpeg: bytes
    seen: Perception
    record: PhotoRecord

    @property
    def parcel(self) -> ParcelRecord:
        return self.record.parcels[0]

    @property
    def assessed(self) -> bool:
        return not self.record.doubts and not self.parcel.doubts

    @property
    def clean(self) -> bool:
        return self.assessed and self.parcel.action == "release"

    @property
    def clearly_damaged(self) -> bool:
        parcel = self.parcel
        signs = bool(parcel.damage) or parcel.action == "hold" or parcel.damage_score >= 0.5
        return self.assessed and not self.clean and signs

    @property
    def suspect(self) -> bool:
        """Whether it speaks against release, clearly or not."""
        parcel = self.parcel
        signs = bool(parcel.damage) or parcel.damage_score > 0.5 or MAYBE_TORN in parcel.doubts
        return not self.clean and (self.assessed or signs)


@dataclass
class Judge:
    """Judges one parcel. It remembers each shot's result, so it can begin before the parcel has left."""

    model: Examiner
    assessor: Assessor
    source: str
    _judged: dict[Shot, JudgedFrame] = field(default_factory=dict)

    def frames(
        self, shots: Sequence[Shot], doubts: Sequence[str] = (), found_again: float | None = None
    ) -> list[JudgedFrame]:
        """The frames that count, in order of time.

        Args:
            shots: The best first.
            doubts: About the whole passage.
            found_again: When the parcel was last lost and found. Only a frame since then is sure to show what left.
        """
        needed = max(FRAMES_FOR_RELEASE, self.assessor.policy.min_views_for_release)
        judged = list(self._judged.values())
        for shot in _spread_out(shots):
            answers = sum(frame.assessed for frame in judged)
            enough = FRAMES_FOR_DAMAGE if any(frame.clearly_damaged for frame in judged) else needed
            if answers >= enough or len(judged) >= max(MOST_FRAMES, needed):
                break
            good = shot.usable and shot.quality >= GOOD_QUALITY * shots[0].quality
            if shot not in self._judged and (good or not judged or (shot.usable and not answers)):
                self._judged[shot] = self._judge(shot)
                judged.append(self._judged[shot])

        counted = _those_that_count(judged)
        if found_again is not None and all(frame.clean and frame.seconds < found_again for frame in counted):
            later = [shot for shot in shots if shot.usable and shot.frame.seconds >= found_again]
            counted += [self._judged.get(shot) or self._judge(shot) for shot in later[:1]]
            doubts = doubts if later else [*doubts, LOST_SIGHT]
        if doubts and not any(frame.parcel.action == "hold" for frame in counted):
            counted[0] = self._doubted(counted[0], doubts)
        return sorted(counted, key=lambda frame: frame.seconds)

    def _judge(self, shot: Shot) -> JudgedFrame:
        photo, jpeg = shot.frame.as_evidence(f"{self.source} at {shot.frame.seconds:.2f} s.jpg")
        seen = self.model.examine(photo, [(shot.box, shot.score or UNRECOGNISED_SCORE)])
        parcel = seen.parcels[0]
        seen = replace(seen, parcels=(replace(parcel, box=parcel.mask.box or parcel.box),))
        frame = JudgedFrame(shot.frame.seconds, photo, jpeg, seen, self.assessor.assess_photo(photo, seen))

        moved = Mask.from_polygons([shot.outline.points], photo.width, photo.height)
        if shot.frame.damaged:
            return self._doubted(frame, [DAMAGED_FRAME])
        if frame.assessed and frame.parcel.action == "hold":
            return frame
        if not shot.whole:
            return self._doubted(frame, [NEVER_WHOLE])
        if not shot.score and not frame.assessed:
            return self._doubted(frame, [NOT_RECOGNISED])
        if frame.clean and (moved & parcel.mask).area < MIN_COVER * moved.area:
            return self._doubted(frame, [PARTLY_JUDGED])
        return frame

    def _doubted(self, frame: JudgedFrame, doubts: Sequence[str]) -> JudgedFrame:
        seen = replace(frame.seen, doubts=tuple(doubts))
        return replace(frame, seen=seen, record=self.assessor.assess_photo(frame.photo, seen))


def _spread_out(shots: Sequence[Shot]) -> list[Shot]:
    """The best shot, then the first and last good ones, which show other sides of the parcel; then the rest."""
    good = [shot for shot in shots if shot.usable and shot.quality >= GOOD_QUALITY * shots[0].quality]
    in_time = sorted(good, key=lambda shot: shot.frame.seconds)
    return list(dict.fromkeys([shots[0], *in_time[:1], *in_time[-1:], *shots]))


def _those_that_count(judged: list[JudgedFrame]) -> list[JudgedFrame]:
    assessed = [frame for frame in judged if frame.assessed]
    clean = [frame for frame in judged if frame.clean]
    suspect = [frame for frame in judged if frame.suspect]
    if any(frame.clearly_damaged for frame in judged):
        return assessed
    if len(clean) > len(suspect):
        return clean
    return clean + suspect or judged[:2]
