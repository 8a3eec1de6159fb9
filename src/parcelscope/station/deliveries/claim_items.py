"""The parcels of a claim: which can be claimed for, and what is known of each now."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.deliveries.progress import missing_lines
from parcelscope.station.deliveries.records import Delivery
from parcelscope.station.errors import ConflictError, StationError
from parcelscope.station.parcels.cases import Case, cases_alone, load_case
from parcelscope.station.parcels.documents import attribute
from parcelscope.station.parcels.labels import Finding
from parcelscope.station.parcels.tracking_numbers import match_key, parse_tracking
from parcelscope.station.store import tables

MAX_ITEMS = 500

_items, _claims, _cases, _lines = tables.claim_items.c, tables.claims.c, tables.cases.c, tables.manifest_lines.c


class Item(Frozen):
    """A parcel in a claim, as it stands now. One that was claimed as missing has an `inspection` once it turns up."""

    kind: Literal["damaged", "missing"]
    tracking_number: str | None
    inspection: str | None = None
    scanned_at: datetime | None = None
    finding: Finding | None = None
    found_by: str | None = None
    found_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A parcel that is to be claimed for. `day` is when it was scanned, or should have come."""

    tracking: str | None
    carrier: str | None
    delivery: str | None
    day: date
    case: Case | None = None
    line: str | None = None

    def row(self, claim: int, place: int) -> dict[str, object]:
        which = {"inspection": self.case.number if self.case else None, "delivery": self.delivery, "line": self.line}
        return {"claim": claim, "place": place, "tracking": self.tracking, **which}


def choose_items(
    db: sa.Connection, delivery: Delivery | None, inspections: Sequence[str], missing: Sequence[str]
) -> list[Candidate]:
    """The parcels that are named, each once. If none is, all of the delivery's that can be claimed for."""
    if delivery and not inspections and not missing:
        return claimable(db, delivery)
    cases = {case.parcel: case for case in (load_case(db, id) for id in inspections)}
    chosen = [_damaged(case) for case in cases.values()]
    chosen += {one.line: one for one in (_named_missing(db, delivery, number) for number in missing)}.values()
    if taken := next((one for one in chosen if _is_claimed(db, one)), None):
        raise ConflictError(f"{taken.tracking or 'A parcel with no number'} is in another claim.", "already_claimed")
    return chosen


def claimable(db: sa.Connection, delivery: Delivery) -> list[Candidate]:
    """The delivery's damaged and missing parcels that are in no claim, as many as one claim can hold."""
    damaged = db.scalars(_unclaimed_damage(delivery).limit(MAX_ITEMS)).all()
    absent = db.execute(_unclaimed_lines(delivery).limit(MAX_ITEMS - len(damaged)))
    cases = list(cases_alone(db, damaged))
    return [*map(_damaged, cases), *(_missing(delivery, line) for line in absent)]


def count_claimable(db: sa.Connection, delivery: Delivery) -> int:
    queries = _unclaimed_damage(delivery), _unclaimed_lines(delivery)
    counts = (db.scalar(sa.select(sa.func.count()).select_from(query.limit(MAX_ITEMS).subquery())) for query in queries)
    return min(sum(filter(None, counts)), MAX_ITEMS)


def _unclaimed_damage(delivery: Delivery) -> sa.Select[Any]:
    first = sa.func.min(_cases.number)
    damaged = sa.select(first).where(_cases.delivery == delivery.id, _cases.damaged)
    return (
        damaged.where(_cases.parcel.not_in(parcels_in_claims(_claims.state != "withdrawn")))
        .group_by(_cases.parcel)
        .order_by(first)
    )


def _unclaimed_lines(delivery: Delivery) -> sa.Select[*tuple[Any, ...]]:
    return missing_lines(delivery.id).where(~_line_is_claimed(delivery.id))


def parcels_in_claims(which: sa.ColumnElement[bool]) -> sa.Select[Any]:
    """The query for the damaged parcels of the claims that meet a condition."""
    scans = tables.cases.alias()
    claimed = sa.select(scans.c.parcel).join_from(tables.claims, tables.claim_items)
    return claimed.join(scans, scans.c.number == _items.inspection).where(which)


def items_of(db: sa.Connection, claim: int) -> tuple[Item, ...]:
    turned_up = sa.select(sa.func.min(_cases.number)).where(
        _cases.delivery == _items.delivery, _cases.line == _items.line, _cases.status != "replaced"
    )
    scan = sa.func.coalesce(_items.inspection, turned_up.scalar_subquery()).label("scan")
    rows = db.execute(sa.select(tables.claim_items, scan).where(_items.claim == claim).order_by(_items.place)).all()
    cases = list(cases_alone(db, [row.scan for row in rows if row.scan]))
    by_number = {case.number: case for case in cases}
    return tuple(_item(row, by_number.get(row.scan)) for row in rows)


def claim_of_parcel(db: sa.Connection, case: Case) -> str | None:
    """The id of the claim for this parcel's damage, unless that was withdrawn."""
    claims = sa.select(_claims.id).join_from(tables.cases, tables.claim_items, _items.inspection == _cases.number)
    claims = claims.join(tables.claims, _claims.number == _items.claim)
    id: str | None = db.scalar(claims.where(_cases.parcel == case.parcel, _claims.state != "withdrawn").limit(1))
    return id


def _item(row: sa.Row[*tuple[Any, ...]], case: Case | None) -> Item:
    if case is None:
        return Item(kind="missing", tracking_number=row.tracking)
    ruling = next((ruling for ruling in reversed(case.decisions) if ruling.finding), None)
    return Item(
        kind="missing" if row.line else "damaged",
        tracking_number=case.tracking_number,
        inspection=case.id,
        scanned_at=case.created_at,
        finding=case.last_finding,
        found_by=ruling.decided_by if ruling else None,
        found_at=ruling.decided_at if ruling else None,
    )


def _damaged(case: Case) -> Candidate:
    name = case.tracking_number or f"Scan {case.number}"
    if case.intake.staged:
        raise StationError(f"{name} was damaged on purpose, for a trial.", "not_damaged")
    if not case.damaged:
        raise StationError(f"No person has found {name} damaged. Record a finding on it first.", "not_damaged")
    delivery = case.receipt.delivery if case.receipt else None
    return Candidate(
        case.tracking_number, attribute(case.attributes, "carrier"), delivery, case.created_at.astimezone().date(), case
    )


def _missing(delivery: Delivery, line: sa.Row[*tuple[Any, ...]]) -> Candidate:
    carrier = json.loads(line.attributes).get("carrier", delivery.carrier)
    return Candidate(line.tracking, carrier, delivery.id, delivery.opened_at.astimezone().date(), line=line.key)


def _named_missing(db: sa.Connection, delivery: Delivery | None, text: str) -> Candidate:
    if delivery is None:
        raise StationError("Name the delivery that the parcels are missing from.")
    tracking = parse_tracking(text)
    line = tracking and db.execute(missing_lines(delivery.id).where(_lines.key == match_key(tracking.number))).first()
    if not line:
        raise StationError(f"{text} is not missing from the delivery {delivery.reference}.", "not_missing")
    return _missing(delivery, line)


def _line_is_claimed(delivery: str | None, line: str | sa.Column[str] | None = _lines.key) -> sa.Exists:
    standing = (_claims.number == _items.claim) & (_claims.state != "withdrawn")
    return sa.exists().where(_items.delivery == delivery, _items.line == line, standing)


def _is_claimed(db: sa.Connection, candidate: Candidate) -> bool:
    if candidate.case:
        return claim_of_parcel(db, candidate.case) is not None
    return bool(db.scalar(sa.select(_line_is_claimed(candidate.delivery, candidate.line))))
