"""A case: an inspection's record, how it came in, what has been decided, and the state of the rest of its parcel."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, get_args

import sqlalchemy as sa

from parcelscope.decision.recommendation import obstacles
from parcelscope.record import Action, Frozen, PhotoRecord
from parcelscope.station.errors import NotFoundError
from parcelscope.station.parcels import linking
from parcelscope.station.parcels.documents import (
    Filed,
    NumberChange,
    Receipt,
    Ruling,
    checkpoint_of,
    combined_attributes,
)
from parcelscope.station.parcels.identity import Identity
from parcelscope.station.parcels.labels import Finding, Label
from parcelscope.station.parcels.tracking_numbers import Tracking
from parcelscope.station.store import tables

Status = Literal["unconfirmed", "queued", "held", "released", "closed", "replaced"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN: tuple[Status, ...] = ("unconfirmed", "queued", "held")
SET_ASIDE: tuple[Status, ...] = ("queued", "held", "closed")

MAX_OTHER_SCANS = 20


class OtherScan(Frozen):
    id: str
    status: Status
    recommended: Action
    earlier: bool
    created_at: datetime


class Blocker(Frozen):
    """Something about the rest of the parcel that stands in the way of a scan's release.

    `id` changes with the other scan's status, so a reviewer who saw it queued has not seen it held.
    `inspection` is the other scan's id, or None for a file that has not been inspected yet.
    """

    id: str
    inspection: str | None
    message: str


class Case(Filed):
    """A stored scan as it stands now.

    Attributes:
        parcel: Is the same for all scans of one parcel. It can change when a number is corrected.
        receipt: Its place in a delivery. This and `attributes` follow its numbers when those are corrected.
        decision: The last of `decisions`.
        other_scans: Of the same parcel. If there are many, the most urgent ones are listed.
        replaced_by: The id of its retake.
    """

    number: int
    parcel: int
    status: Status
    tracking_numbers: tuple[Tracking, ...]
    possible_numbers: tuple[str, ...]
    number_changes: tuple[NumberChange, ...]
    receipt: Receipt | None
    attributes: dict[str, str]
    checkpoint: str | None
    decision: Ruling | None
    decisions: tuple[Ruling, ...]
    other_scans: tuple[OtherScan, ...]
    other_scan_count: int
    blockers: tuple[Blocker, ...]
    replaced_by: str | None
    erased_photos: tuple[str, ...]

    @property
    def identity(self) -> Identity:
        return Identity(self.tracking_numbers, self.possible_numbers, self.intake.barcodes)

    @property
    def tracking_number(self) -> str | None:
        return self.identity.main_number

    @property
    def last_finding(self) -> Finding | None:
        """The last that was recorded, whatever was decided afterwards."""
        return next((ruling.finding for ruling in reversed(self.decisions) if ruling.finding), None)

    @property
    def damaged(self) -> bool:
        """Whether a person last found it damaged. It stays so if it is then released, as after repacking."""
        return self.last_finding is not None and self.last_finding.condition != "intact"

    @property
    def finding(self) -> Finding | None:
        return standing_finding(self.decisions)

    @property
    def labels(self) -> tuple[Label, ...] | None:
        """The last that were recorded. Those that show no damage lapse if a release then becomes a hold."""
        labels, released = None, False
        for ruling in self.decisions:
            if ruling.labels is not None:
                labels, released = ruling.labels, ruling.action != "hold"
            elif released and ruling.action == "hold" and all(label.kind == "parcel" for label in labels or ()):
                labels = None
        return labels

    @property
    def views_to_retake(self) -> list[int]:
        """The indexes of the photos that could not be assessed."""
        return [index for index, photo in enumerate(self.photos) if obstacles([photo])]

    def can_show(self, photo: PhotoRecord) -> bool:
        return not photo.refused and photo.sha256 not in self.erased_photos


def standing_finding(decisions: Sequence[Ruling]) -> Finding | None:
    """The last finding, unless a later decision goes against it and records no new one. It is then unknown."""
    found = None
    for ruling in decisions:
        if ruling.finding:
            found = ruling
        elif found and found.finding and ruling.action != found.action:
            opposed_by = "release" if found.finding.condition == "severe" else "hold"
            if ruling.action == opposed_by:
                found = None
    return found.finding if found else None


def status_of(recommended: Action, decision: Ruling | None) -> Status:
    """The status of a scan that has not been replaced."""
    if decision is None:
        return "unconfirmed" if recommended == "release" else "queued"
    if decision.action == "hold":
        return "closed" if decision.closes_hold else "held"
    return "released" if decision.action == "release" else "queued"


def load_case(db: sa.Connection, id: str) -> Case:
    """Raises `NotFoundError` if there is no such inspection."""
    number = db.scalar(sa.select(_records.number).where(_records.id == id))
    if number is None:
        raise NotFoundError("There is no such inspection.")
    return load_cases(db, [number])[0]


def load_cases(db: sa.Connection, numbers: Sequence[int]) -> list[Case]:
    """The cases in the order of `numbers`, with the same few queries however many there are."""
    return list(_cases(db, numbers, with_other_scans=True))


def cases_alone(db: sa.Connection, numbers: Sequence[int]) -> Iterator[Case]:
    """As `load_cases`, but with no other scans and so no blockers: these are for exports, and never for a decision.

    The queries run at once. Each case is made only when it is taken, because keeping hundreds alive doubles the cost:
    the garbage collector walks through them again and again.
    """
    return _cases(db, numbers, with_other_scans=False)


def _cases(db: sa.Connection, numbers: Sequence[int], *, with_other_scans: bool) -> Iterator[Case]:
    wanted = {"numbers": numbers}
    rows = {row.number: row for row in db.execute(_RECORDS, wanted)}
    decisions, number_changes = (_documents(db, query, numbers) for query in (_DECISIONS, _NUMBER_CHANGES))
    erased = db.execute(_ERASED, wanted).all()
    parcels = {row.parcel for row in rows.values() if with_other_scans and row.parcel}
    related, arriving = linking.related_scans(db, parcels, MAX_OTHER_SCANS + 1), linking.arriving_files(db, parcels)

    def case(row: linking.Row) -> Case:
        filed, scans = Filed.model_validate_json(row.document), related[row.parcel]
        others = [_other_scan(scan, row.number) for scan in scans if scan.number != row.number]
        rulings = [Ruling.model_validate_json(text) for text in decisions[row.number]]
        changes = [NumberChange.model_validate_json(text) for text in number_changes[row.number]]
        own = assemble_case(filed, row.number, row.parcel or row.number, rulings, changes)
        around: dict[str, object] = {
            "other_scans": tuple(others),
            "other_scan_count": scans[0].total - (not row.replaced_by) if scans else 0,
            "erased_photos": tuple(photo.sha256 for photo in erased if photo.number == row.number),
        }
        if row.replaced_by:
            return own.model_copy(update=around | {"status": "replaced", "replaced_by": row.replaced_by})
        return own.model_copy(update=around | {"blockers": tuple(_blockers(filed, others, arriving[row.parcel]))})

    return (case(rows[number]) for number in numbers)


def assemble_case(
    filed: Filed, number: int, parcel: int, rulings: Sequence[Ruling] = (), changes: Sequence[NumberChange] = ()
) -> Case:
    """A case as its own documents give it, with nothing of other scans or of erasures."""
    decision = rulings[-1] if rulings else None
    identity, receipt, attributes = filed.intake.identity, filed.intake.receipt, filed.intake.attributes
    if changes:
        identity, receipt = Identity.of(changes[-1].numbers, identity.possible), changes[-1].receipt
        attributes = combined_attributes(filed.intake.sent_attributes, receipt)
    return Case(
        **vars(filed),
        number=number,
        parcel=parcel,
        status=status_of(filed.recommendation.action, decision),
        tracking_numbers=identity.numbers,
        possible_numbers=identity.possible,
        number_changes=tuple(changes),
        receipt=receipt,
        attributes=attributes,
        checkpoint=checkpoint_of(attributes, receipt),
        decision=decision,
        decisions=tuple(rulings),
        other_scans=(),
        other_scan_count=0,
        blockers=(),
        replaced_by=None,
        erased_photos=(),
    )


def set_status(db: sa.Connection, number: int, status: Status) -> None:
    """List a case under its new status."""
    for table in (tables.cases, tables.damage):
        db.execute(table.update().where(table.c.number == number), {"status": status})


def _documents(db: sa.Connection, query: sa.Select[int, str], numbers: Sequence[int]) -> defaultdict[int, list[str]]:
    by_inspection: defaultdict[int, list[str]] = defaultdict(list)
    for number, document in db.execute(query, {"numbers": numbers}):
        by_inspection[number].append(document)
    return by_inspection


def _other_scan(scan: linking.Row, own_number: int) -> OtherScan:
    return OtherScan(
        id=scan.id,
        status=scan.status,
        recommended=scan.recommended,
        earlier=scan.number < own_number,
        created_at=scan.created_at,
    )


def _blockers(filed: Filed, others: Sequence[OtherScan], arriving: Sequence[str]) -> Iterator[Blocker]:
    states = {"held": "is on hold", "queued": "is waiting for a reviewer"}
    if filed.recommendation.action == "release":  # any other scan gets a review of its own, which shows the closed hold
        states["closed"] = "was held, and closed without a release"
    for status, state in states.items():
        for scan in others:
            if scan.status == status:
                message = f"{'An earlier' if scan.earlier else 'A later'} scan of this parcel {state}."
                yield Blocker(id=f"{scan.id}:{status}", inspection=scan.id, message=message)
    for name in arriving[:MAX_OTHER_SCANS]:
        message = f"Another view of this parcel, {name}, is in the watched folder and has not been inspected yet."
        yield Blocker(id=f"file:{name}", inspection=None, message=message)


_records, _photos = tables.records.c, tables.photos.c
_NUMBERS: sa.BindParameter[Sequence[int]] = sa.bindparam("numbers", expanding=True)
_retakes, _retake_records = tables.cases.alias(), tables.records.alias()
_RECORDS = (
    sa.select(_records.number, _records.document, tables.cases.c.parcel, _retake_records.c.id.label("replaced_by"))
    .outerjoin_from(tables.records, tables.cases)
    .outerjoin(_retakes, _retakes.c.retake_of == _records.id)
    .outerjoin(_retake_records, _retake_records.c.number == _retakes.c.number)
    .where(_records.number.in_(_NUMBERS))
)
_DECISIONS, _NUMBER_CHANGES = (
    sa.select(table.c.inspection, table.c.document).where(table.c.inspection.in_(_NUMBERS)).order_by(table.c.number)
    for table in (tables.decisions, tables.number_changes)
)
_ERASED = tables.photos.select().where(_photos.number.in_(_NUMBERS), _photos.state != "kept")
