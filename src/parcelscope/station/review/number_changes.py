"""Adding and correcting the tracking numbers of a stored scan."""

import uuid

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from parcelscope.record import Frozen
from parcelscope.station.access.accounts import User
from parcelscope.station.deliveries import rates
from parcelscope.station.deliveries.matching import find_receipt, is_received
from parcelscope.station.errors import ConflictError, ForbiddenError, StationError
from parcelscope.station.events import webhooks
from parcelscope.station.parcels import linking
from parcelscope.station.parcels.cases import SET_ASIDE, Case, OtherScan, load_case
from parcelscope.station.parcels.documents import NumberChange
from parcelscope.station.parcels.identity import Identity
from parcelscope.station.parcels.indexing import identifier_rows, listing
from parcelscope.station.parcels.tracking_numbers import Tracking, match_key, parse_tracking
from parcelscope.station.review.reopening import announce_reopening
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now, tables, trail

MAX_NUMBERS = 10


class NewNumbers(Frozen):
    """`numbers` are all that the scan is to have. `replaces`, if given, are those that the sender saw on it."""

    model_config = ConfigDict(str_strip_whitespace=True)

    numbers: tuple[str, ...] = Field(max_length=MAX_NUMBERS)
    replaces: tuple[str, ...] | None = Field(default=None, max_length=MAX_NUMBERS)
    reason: str | None = Field(default=None, max_length=4000)


def change_numbers(station: Station, user: User, id: str, wanted: NewNumbers) -> Case:
    """Give a scan these numbers, and link it to its parcel again. The change is sealed in the audit trail.

    Raises:
        ConflictError: The scan was replaced, or its numbers are not those in `replaces`.
        ForbiddenError: Taking a number off could lift a hold, and the user is no reviewer.
        StationError: A text is no tracking number, or a reason is needed.
    """
    with station.database.write() as db:
        case = load_case(db, id)
        identity = Identity.of((_as_number(text, case) for text in wanted.numbers), case.intake.identity.possible)
        if identity.numbers == case.tracking_numbers:  # such as a retry
            return case
        _check(user, case, identity, wanted)
        parcels = linking.parcels_with(db, identity.certain_keys(), [case.id])
        with rates.recounting(db, parcels):
            _list_under(db, case, identity, parcels)
            _record(db, user.name, case, identity, wanted.reason)
            changed = load_case(db, id)
            db.execute(tables.cases.update().where(tables.cases.c.number == case.number), listing(changed))
        rates.remember_spellings(db, changed.attributes)
        webhooks.publish_inspection(db, "inspection.renumbered", changed)
        _announce_new_links(db, user.name, case, changed)
        return changed


def _as_number(text: str, case: Case) -> Tracking:
    """A number that the scan already has keeps its source and its raw scan."""
    kept = next((one for one in case.tracking_numbers if one.number == text), None)
    tracking = kept or parse_tracking(text)
    if tracking is None:
        raise StationError(f"{text!r} cannot identify a parcel. Use the number on the shipping label.", "placeholder")
    return next((one for one in case.tracking_numbers if one.number == tracking.number), tracking)


def _check(user: User, case: Case, identity: Identity, wanted: NewNumbers) -> None:
    if case.replaced_by:
        raise ConflictError(
            "A retake has replaced this scan. Change that one.", "replaced", replaced_by=case.replaced_by
        )
    current = {match_key(one.number) for one in case.tracking_numbers}
    if wanted.replaces is not None and set(map(match_key, wanted.replaces)) != current:
        raise ConflictError("Someone has changed this scan's numbers meanwhile. Look at them first.")
    takes_one_off = not current <= {match_key(one.number) for one in identity.numbers}
    statuses = {case.status, *(scan.status for scan in case.other_scans)}
    links_something_unreleased = bool(case.other_scans) and not statuses.isdisjoint(SET_ASIDE)
    if takes_one_off and (case.decision or case.blockers or links_something_unreleased):
        if not user.may("reviewer"):
            raise ForbiddenError("A decision or another scan depends on this number, so only a reviewer can remove it.")
        if not wanted.reason:
            raise StationError("A decision or another scan depends on this number, so give a reason.", "reason_needed")


def _list_under(db: sa.Connection, case: Case, identity: Identity, parcels: set[int]) -> None:
    db.execute(tables.identifiers.delete().where(tables.identifiers.c.number == case.number))
    for row in identifier_rows(case.number, identity, case.intake.view_group):
        db.execute(tables.identifiers.insert(), row)
    linking.regroup(db, parcels)


def _record(db: sa.Connection, actor: str, case: Case, identity: Identity, reason: str | None) -> None:
    receipt = None
    if is_received(case.attributes, case.receipt.delivery if case.receipt else None, case.intake.staged):
        receipt = find_receipt(db, identity, linking.parcels_with(db, (), [case.id]), continues=case)
    change = NumberChange(
        id=uuid.uuid4().hex,
        inspection_id=case.id,
        numbers=identity.numbers,
        reason=reason or None,
        changed_by=actor,
        changed_at=now(),
        receipt=receipt,
    )
    trail.keep(db, actor, "tracking_numbers.changed", change.id, change.model_dump_json(), inspection=case.number)


def _announce_new_links(db: sa.Connection, actor: str, before: Case, after: Case) -> None:
    """A new number can show that a parcel which was released has a scan that was not."""
    known = {scan.id for scan in before.other_scans}
    joined = [scan for scan in after.other_scans if scan.id not in known]
    scans: list[Case | OtherScan] = [after, *after.other_scans]
    unreleased = next((scan for scan in scans if scan.status in SET_ASIDE), None)
    if joined and unreleased:
        announce_reopening(db, actor, load_case(db, unreleased.id))
