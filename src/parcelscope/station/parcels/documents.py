"""The documents that the station stores about a scan. Each is sealed in the audit trail, and never changes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from parcelscope.evidence import DamageKind
from parcelscope.record import Action, Decision, Frozen, Inspection, Probability
from parcelscope.spelling import folded
from parcelscope.station.parcels.identity import Identity, identity_of_old_record
from parcelscope.station.parcels.labels import Finding, Label
from parcelscope.station.parcels.tracking_numbers import Tracking

INBOUND, OUTBOUND = "inbound", "outbound"  # the usual checkpoints

Arrival = Literal["expected", "repeat", "unexpected"]


class Receipt(Frozen):
    """A scan's place in a delivery.

    Attributes:
        named: The sender named the delivery. Otherwise the scan's number found it.
        line: The match key of its number on the manifest, or None if it is not there.
        attributes: What the delivery and its manifest say about the shipment.
    """

    delivery: str
    reference: str
    named: bool
    has_manifest: bool
    arrival: Arrival
    line: str | None
    attributes: dict[str, str]


def combined_attributes(sent: Mapping[str, str], receipt: Receipt | None) -> dict[str, str]:
    """The delivery's attributes, and those that came with the scan in place of any of the same name."""
    given = {folded(name) for name, value in sent.items() if value.strip()}
    announced = receipt.attributes.items() if receipt else ()
    return dict(sent) | {name: value for name, value in announced if name not in given}


def attribute(attributes: Mapping[str, str], name: str) -> str | None:
    """An attribute's value, however its name is capitalised. None if it is absent or blank."""
    return {folded(key): value for key, value in attributes.items()}.get(name, "").strip() or None


def checkpoint_of(attributes: Mapping[str, str], receipt: Receipt | None) -> str | None:
    return folded(attribute(attributes, "checkpoint") or "") or (INBOUND if receipt else None)


class Intake(Frozen):
    """How a scan came in.

    Attributes:
        tracking: The main number at that time. `numbers` has all of them, and is None in the first release's records.
        review_chance: The chance that the scan would enter the queue: 1, or the policy's sample rate.
        sample_rate: That rate, or None if every scan went to the queue at that time.
        drawn_from: The action that a scan of the random sample would otherwise have had.
        validation: The validation that stood for its model, calibration and policy.
        retake_of: The id of the scan that this one replaces.
        late_view_of: The id of the scan whose other views these are, if they came after it was taken or decided.
        view_group: Is the same for files of a watched folder whose names make them one scan.
        staged: The site damaged this parcel on purpose, for a trial. It is in no rate, delivery or claim.
        in_trial: A trial was running, so every scan went to a person.
    """

    submitted_by: str
    tracking: Tracking | None
    barcodes: tuple[str, ...]
    attributes: dict[str, str]
    review_chance: Probability
    sampled: bool
    sample_rate: Probability | None
    drawn_from: Action | None
    validation: str | None
    numbers: tuple[Tracking, ...] | None = None
    possible_numbers: tuple[str, ...] = ()
    retake_of: str | None = None
    late_view_of: str | None = None
    view_group: str | None = None
    staged: bool = False
    in_trial: bool = False
    receipt: Receipt | None = None

    @property
    def sent_attributes(self) -> dict[str, str]:
        """Without those that its delivery added."""
        announced = self.receipt.attributes if self.receipt else {}
        return {name: value for name, value in self.attributes.items() if announced.get(name) != value}

    @property
    def needs_finding(self) -> bool:
        return self.sampled or self.staged or self.in_trial

    @property
    def sent_to_a_person(self) -> bool:
        return self.sampled or self.review_chance == 1

    @property
    def identity(self) -> Identity:
        if self.numbers is None:
            return identity_of_old_record(self.tracking, self.barcodes)
        return Identity(self.numbers, self.possible_numbers, self.barcodes)


class Filed(Inspection):
    """An inspection, with how it came in."""

    intake: Intake

    @property
    def hashes(self) -> list[str]:
        """The SHA-256 of each photo that was stored, without repeats."""
        return sorted({photo.sha256 for photo in self.photos if photo.sha256 and not photo.refused})

    @property
    def looks_fine(self) -> bool:
        """Every view could be assessed, and none gives a cause to stop the parcel."""
        actions = {parcel.action for photo in self.photos for parcel in photo.subjects}
        return self.assessment.p_severe is not None and actions == {"release"}

    @property
    def kinds(self) -> list[DamageKind]:
        """The kinds of damage that were predicted on any subject."""
        return sorted({region.kind for photo in self.photos for parcel in photo.subjects for region in parcel.damage})


class Ruling(Decision):
    """A decision as the station keeps it.

    Attributes:
        labels: None unless the reviewer went over the shapes.
        validation: What allowed an automatic decision. None for a person's.
        despite: The ids of the blockers that the reviewer was shown, and released the scan in spite of.
    """

    supersedes: str | None = None
    closes_hold: bool = False
    override: bool = False
    in_batch: bool = False
    finding: Finding | None = None
    labels: tuple[Label, ...] | None = None
    validation: str | None = None
    despite: tuple[str, ...] = ()


class NumberChange(Frozen):
    """A person's correction of a scan's tracking numbers. `numbers` and `receipt` are what it has from then on."""

    id: str
    inspection_id: str
    numbers: tuple[Tracking, ...]
    reason: str | None
    changed_by: str
    changed_at: datetime
    receipt: Receipt | None = None
