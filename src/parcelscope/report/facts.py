"""A record, reduced to what a report may say. The template, the prompt and the checker all start here.

Every fact has an id, such as `probability` or `photo-1.parcel-2.share`; docs/reports.md lists them.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Self

from parcelscope.record import Assessment, Decision, Findings, ParcelRecord, PhotoRecord, Recommendation
from parcelscope.report.wording import quoted


def damage_share(parcel: ParcelRecord, kinds: Collection[str] = ()) -> float | None:
    """The share of a parcel's visible surface that is marked as damage, counting only `kinds` if given.

    None if nothing is marked.
    """
    masks = [region.mask for region in parcel.damage if not kinds or region.kind in kinds]
    surface = parcel.mask.area if masks else 0
    return (reduce(or_, masks) & parcel.mask).area / surface if surface else None


@dataclass(frozen=True, eq=False)
class ParcelFacts:
    id: str
    number: int
    record: ParcelRecord

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(region.kind for region in self.record.damage))

    @cached_property
    def share(self) -> float | None:
        return damage_share(self.record)

    def may_be(self, packaging: str) -> bool:
        """Whether the parcel may be called this. With no packaging in the record, "carton" just means a parcel."""
        return packaging == (self.record.packaging or "carton")


@dataclass(frozen=True, eq=False)
class PhotoFacts:
    id: str
    number: int
    record: PhotoRecord
    parcels: tuple[ParcelFacts, ...]

    @classmethod
    def of(cls, number: int, photo: PhotoRecord) -> Self:
        parcels = (ParcelFacts(f"photo-{number}.parcel-{n}", n, parcel) for n, parcel in enumerate(photo.parcels, 1))
        return cls(f"photo-{number}", number, photo, tuple(parcels))


@dataclass(frozen=True, eq=False)
class Facts:
    """The facts of one record. `identifiers` pairs each id or version with what it identifies, such as "model"."""

    photos: tuple[PhotoFacts, ...]
    assessment: Assessment
    recommendation: Recommendation
    identifiers: tuple[tuple[str, str], ...]
    decision: Decision | None

    @classmethod
    def of(cls, findings: Findings, decision: Decision | None = None) -> Self:
        """Raises `ValueError` if the decision is about another inspection."""
        if decision and decision.inspection_id != findings.id:
            raise ValueError(f"the decision is about inspection {decision.inspection_id}, not {findings.id}")
        made = findings.provenance
        named = (
            ("report", findings.id),
            ("model", made.model),
            ("software", made.parcelscope),
            ("calibration", made.calibration),
            ("policy", made.policy),
            ("policy", made.policy_name),
            ("person", decision and decision.decided_by),
        )
        photos = tuple(PhotoFacts.of(*numbered) for numbered in enumerate(findings.photos, start=1))
        identifiers = tuple((thing, name) for thing, name in named if name)
        return cls(photos, findings.assessment, findings.recommendation, identifiers, decision)

    @cached_property
    def kinds_needing_a_person(self) -> frozenset[str]:
        """The kinds of damage that the policy sent to a person, read from the reason that it gave.

        The record holds only the policy's digest, and not its rules.
        """
        pattern = r"Predicted damage \((.+)\) requires a person, whatever the probability\."
        matches = (re.fullmatch(pattern, reason) for reason in self.recommendation.reasons)
        return frozenset(kind for match in matches if match for kind in match[1].split(", "))

    @property
    def reasons(self) -> list[str]:
        """The policy's reasons. One that opens with a file's name has it quoted, so that it cannot read as prose."""
        reasons = list(self.recommendation.reasons)
        for name in {photo.record.name for photo in self.photos} if len(self.photos) > 1 else ():
            reasons = [quoted(name) + one[len(name) :] if one.startswith(f"{name}: ") else one for one in reasons]
        return [" ".join(reason.split()) for reason in reasons]

    def required(self) -> dict[str, str]:
        """The facts that no report may leave out, each with its description."""
        needed = {}
        for photo in self.photos:
            if photo.record.refused:
                needed[f"{photo.id}.refused"] = f"that photo {photo.record.name} could not be read"
            for parcel in photo.parcels:
                if parcel.kinds and not parcel.record.background:
                    needed[f"{parcel.id}.damage"] = (
                        f"the damage predicted on parcel {parcel.number} in {photo.record.name}"
                    )
        assessed = self.assessment.p_severe is not None
        needed["probability"] = "the probability of severe damage" if assessed else "that there is no probability"
        needed["recommendation"] = "the recommended action"
        return needed | ({"decision": "the decision"} if self.decision else {})
