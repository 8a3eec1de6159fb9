"""A case: an inspection's record, how it came in, and what has been decided about it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

import sqlalchemy as sa

from parcelscope.evidence import DamageKind
from parcelscope.record import Action, Decision, Frozen, Inspection, PhotoRecord, Probability
from parcelscope.station.errors import NotFoundError
from parcelscope.station.parcels.labels import Finding, Label
from parcelscope.station.parcels.tracking_numbers import Tracking
from parcelscope.station.store import tables

Status = Literal["unconfirmed", "queued", "held", "released", "closed"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN: tuple[Status, ...] = ("unconfirmed", "queued", "held")


class Intake(Frozen):
    """`review_chance` is the chance that the scan would enter the queue: 1, or the policy's sample rate.

    `sample_rate` is that rate, or None if every scan went to the queue then. `drawn_from` is what a scan of the sample
    would have had otherwise. `validation` is the one that stood for its model, calibration and policy.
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

    @property
    def sent_to_a_person(self) -> bool:
        return self.sampled or self.review_chance == 1


class Filed(Inspection):
    """The document that is stored and sealed."""

    intake: Intake

    @property
    def tracking_number(self) -> str | None:
        return self.intake.tracking.number if self.intake.tracking else None

    @property
    def hashes(self) -> list[str]:
        """Of the photos that were stored, each once."""
        return sorted({photo.sha256 for photo in self.photos if photo.sha256 and not photo.refused})

    @property
    def kinds(self) -> list[DamageKind]:
        """Predicted on any subject."""
        return sorted({region.kind for photo in self.photos for parcel in photo.subjects for region in parcel.damage})


class Ruling(Decision):
    """A decision as the station keeps it. `labels` is None unless the reviewer went over the shapes.

    An automatic one names the `validation` that allowed it.
    """

    supersedes: str | None = None
    closes_hold: bool = False
    override: bool = False
    in_batch: bool = False
    finding: Finding | None = None
    labels: tuple[Label, ...] | None = None
    validation: str | None = None


class OtherScan(Frozen):
    id: str
    status: Status
    recommended: Action
    earlier: bool


class Case(Filed):
    """`decision` is the last of `decisions`. `other_scans` have the same tracking number."""

    number: int
    status: Status
    decision: Ruling | None
    decisions: tuple[Ruling, ...]
    other_scans: tuple[OtherScan, ...]
    erased_photos: tuple[str, ...]

    @property
    def finding(self) -> Finding | None:
        """The last that was recorded: closing a hold does not undo what was found."""
        return next((ruling.finding for ruling in reversed(self.decisions) if ruling.finding), None)

    @property
    def labels(self) -> tuple[Label, ...] | None:
        return next((ruling.labels for ruling in reversed(self.decisions) if ruling.labels is not None), None)

    def can_show(self, photo: PhotoRecord) -> bool:
        return not photo.refused and photo.sha256 not in self.erased_photos


def status_of(recommended: Action, decision: Ruling | None) -> Status:
    if decision is None:
        return "unconfirmed" if recommended == "release" else "queued"
    if decision.action == "hold":
        return "closed" if decision.closes_hold else "held"
    return "released" if decision.action == "release" else "queued"


def load_case(db: sa.Connection, id: str) -> Case:
    number = db.scalar(sa.select(tables.records.c.number).where(tables.records.c.id == id))
    if number is None:
        raise NotFoundError("There is no such inspection.")
    return load_cases(db, [number])[0]


def load_cases(db: sa.Connection, numbers: Sequence[int]) -> list[Case]:
    """In the order of `numbers`, with four queries however many there are."""
    wanted = {"numbers": numbers}
    filed = {number: Filed.model_validate_json(document) for number, document in db.execute(_RECORDS, wanted)}
    rulings: defaultdict[int, list[Ruling]] = defaultdict(list)
    for number, document in db.execute(_DECISIONS, wanted):
        rulings[number].append(Ruling.model_validate_json(document))
    erased = db.execute(_ERASED, wanted).all()
    scans = db.execute(_SCANS, {"trackings": [one.tracking_number for one in filed.values()]}).all()

    def case(number: int) -> Case:
        record, decision = filed[number], rulings[number][-1] if rulings[number] else None
        return Case(
            **dict(record),
            number=number,
            status=status_of(record.recommendation.action, decision),
            decision=decision,
            decisions=tuple(rulings[number]),
            other_scans=tuple(
                OtherScan(id=scan.id, status=scan.status, recommended=scan.recommended, earlier=scan.number < number)
                for scan in scans
                if scan.tracking == record.tracking_number and scan.number != number
            ),
            erased_photos=tuple(photo.sha256 for photo in erased if photo.number == number),
        )

    return [case(number) for number in numbers]


_records, _decisions, _photos, _cases = tables.records.c, tables.decisions.c, tables.photos.c, tables.cases.c
_NUMBERS: sa.BindParameter[Sequence[int]] = sa.bindparam("numbers", expanding=True)
_RECORDS = sa.select(_records.number, _records.document).where(_records.number.in_(_NUMBERS))
_DECISIONS = (
    sa.select(_decisions.inspection, _decisions.document)
    .where(_decisions.inspection.in_(_NUMBERS))
    .order_by(_decisions.number)
)
_ERASED = tables.photos.select().where(_photos.number.in_(_NUMBERS), _photos.state != "kept")
_SCANS = (
    sa.select(tables.cases, _records.id)
    .join_from(tables.cases, tables.records)
    .where(_cases.tracking.in_(sa.bindparam("trackings", expanding=True)))
    .order_by(_cases.number)
)
