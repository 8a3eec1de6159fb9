"""The probability of severe damage, for each parcel and for the scan."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ConfigDict, Field

from parcelscope.decision.calibration import Calibration
from parcelscope.decision.policy import Policy
from parcelscope.decision.recommendation import obstacles, parcel_action
from parcelscope.decision.subjects import background_reasons
from parcelscope.evidence import Perception, Sighting
from parcelscope.photo import Photo
from parcelscope.record import Assessment, DamageRecord, Frozen, ParcelRecord, PhotoRecord, Probability

INCOMPLETE = "One parcel looks badly damaged, so the rest of the photo was not searched. Inspect it by hand."


class SuppliedProbability(Frozen):
    """A caller's own probability of severe damage for a scan, and where it comes from.

    It replaces the model's probability. The policy's other rules still apply.

    >>> SuppliedProbability(p_severe=0.3, source="X-ray").p_severe
    0.3
    """

    model_config = ConfigDict(str_strip_whitespace=True)

    p_severe: Probability
    source: str = Field(min_length=1)


@dataclass(frozen=True, slots=True)
class Assessor:
    """Gives probabilities to sightings. `calibration` must be the one fitted for the model that made them."""

    policy: Policy
    calibration: Calibration | None
    supplied: SuppliedProbability | None = None

    def assess_photo(self, photo: Photo, seen: Perception) -> PhotoRecord:
        record = self._assess_photo(photo, seen, (*photo.doubts, *seen.doubts))
        # A supplied probability or a lenient calibration can release even the parcel at which the search stopped.
        if not seen.complete and {parcel.action for parcel in record.subjects} == {"release"}:
            return self._assess_photo(photo, seen, (INCOMPLETE,))
        return record

    def assess_scan(self, photos: Sequence[PhotoRecord]) -> Assessment:
        """The highest probability among the subjects, if every view and every subject could be assessed."""
        known = [parcel.p_severe for photo in photos for parcel in photo.subjects if parcel.p_severe is not None]
        if known and not obstacles(photos):
            if self.supplied:
                return Assessment(p_severe=max(known), source="supplied", measured_on=self.supplied.source)
            if self.calibration:
                measured_on, rate = self.calibration.measured_on, self.policy.base_rate
                return Assessment(p_severe=max(known), source="calibration", measured_on=measured_on, base_rate=rate)
        return Assessment()

    def _assess_photo(self, photo: Photo, seen: Perception, doubts: tuple[str, ...]) -> PhotoRecord:
        backgrounds = background_reasons(seen.parcels, photo.box, self.policy.background, self._looks_damaged)
        return PhotoRecord(
            name=photo.name,
            sha256=photo.sha256,
            width=photo.width,
            height=photo.height,
            orientation=photo.orientation,
            transforms=seen.transforms,
            doubts=doubts,
            parcels=tuple(
                self._assess_parcel(parcel, background, usable=not doubts)
                for parcel, background in zip(seen.parcels, backgrounds, strict=True)
            ),
        )

    def _assess_parcel(self, parcel: Sighting, background: str | None, *, usable: bool) -> ParcelRecord:
        p_severe = None
        if usable and not parcel.doubts and not background:
            p_severe = self.supplied.p_severe if self.supplied else self._calibrated(parcel)
        return ParcelRecord(
            box=parcel.box,
            score=parcel.score,
            mask=parcel.mask,
            packaging=parcel.packaging,
            damage_score=parcel.damage_score,
            damage=tuple(DamageRecord.model_validate(region, from_attributes=True) for region in parcel.damage),
            doubts=parcel.doubts,
            background=background,
            p_severe=p_severe,
            action=None if background else parcel_action(self.policy, p_severe, [r.kind for r in parcel.damage]),
        )

    def _calibrated(self, parcel: Sighting) -> float | None:
        return self.calibration.probability(parcel.damage_score, self.policy.base_rate) if self.calibration else None

    def _looks_damaged(self, parcel: Sighting) -> bool:
        """Any one sign is enough: a marked region, the severity head's own verdict, or the calibrated one."""
        return bool(parcel.damage) or parcel.damage_score >= 0.5 or (self._calibrated(parcel) or 0) >= 0.5
