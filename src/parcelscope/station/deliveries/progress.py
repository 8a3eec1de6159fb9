"""How far a delivery has got, and its exceptions. Everything is counted in parcels, and not in scans."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.parcels.cases import Case, cases_alone
from parcelscope.station.parcels.labels import Finding
from parcelscope.station.store import tables

Kind = Literal["damaged", "missing", "unexpected", "queued", "held"]

BATCH = 200

_cases, _lines, _deliveries = tables.cases.c, tables.manifest_lines.c, tables.deliveries.c


class Counts(Frozen):
    """A delivery's parcels.

    Attributes:
        expected: On the manifest. `arrived` and `missing` add up to it.
        unexpected: Scanned, and not on the manifest. With no manifest, that is every parcel.
        waiting: With a scan that nobody has decided.
        damaged: Found minor or severe by a person.
    """

    expected: int
    arrived: int
    missing: int
    unexpected: int
    waiting: int
    damaged: int


class Exceptional(Frozen):
    """A parcel that the delivery's report lists. A missing one has only its number."""

    kind: Kind
    tracking_number: str | None
    inspection: str | None = None
    scanned_at: datetime | None = None
    finding: Finding | None = None


def count_parcels(db: sa.Connection, delivery: str, expected: int) -> Counts:
    parcels = _parcels(delivery).subquery()
    arrived = db.scalar(sa.select(sa.func.count(_cases.line.distinct())).where(*_scans_of(delivery))) or 0
    counts = (sa.func.count(parcels.c[kind]).label(kind) for kind in ("unexpected", "waiting", "damaged"))
    scanned = db.execute(sa.select(*counts)).one()._asdict()
    return Counts(expected=expected, arrived=arrived, missing=expected - arrived, **scanned)


def list_exceptions(db: sa.Connection, delivery: str, kind: Kind, limit: int | None = None) -> list[Exceptional]:
    """Missing parcels in the order of the manifest, and the others in the order of their scans."""
    if kind == "missing":
        return [
            Exceptional(kind=kind, tracking_number=line.tracking)
            for line in db.execute(missing_lines(delivery).limit(limit))
        ]
    return [
        Exceptional(
            kind=kind,
            tracking_number=case.tracking_number,
            inspection=case.id,
            scanned_at=case.created_at,
            finding=case.last_finding,
        )
        for case in _first_scans(db, delivery, kind, limit)
    ]


def _first_scans(db: sa.Connection, delivery: str, kind: Kind, limit: int | None = None) -> Iterator[Case]:
    """For each parcel of this kind, the first scan that makes it so."""
    scan = _parcels(delivery).subquery().c[kind]
    numbers = db.scalars(sa.select(scan).where(scan.is_not(None)).order_by(scan).limit(limit)).all()
    for start in range(0, len(numbers), BATCH):
        yield from cases_alone(db, numbers[start : start + BATCH])


def missing_lines(delivery: str) -> sa.Select[*tuple[Any, ...]]:
    """The query for the lines of the manifest that no scan has matched."""
    number = sa.select(_deliveries.number).where(_deliveries.id == delivery).scalar_subquery()
    scanned = sa.exists().where(*_scans_of(delivery), _cases.line == _lines.key)
    return tables.manifest_lines.select().where(_lines.delivery == number, ~scanned).order_by(_lines.row)


def _scans_of(delivery: str) -> tuple[sa.ColumnElement[bool], ...]:
    return _cases.delivery == delivery, _cases.status != "replaced"


def _parcels(delivery: str) -> sa.Select[*tuple[Any, ...]]:
    """A row for each parcel that was scanned. Each column has the first scan of that kind, or null."""

    def first(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[Any]:
        return sa.func.min(sa.case((condition, _cases.number)))

    columns = (
        sa.case((sa.func.count(_cases.line) == 0, sa.func.min(_cases.number))).label("unexpected"),
        first(_cases.status.in_(["queued", "unconfirmed"])).label("waiting"),
        first(_cases.status == "queued").label("queued"),
        first(_cases.damaged).label("damaged"),
        first(_cases.status.in_(["held", "closed"]) & ~_cases.damaged).label("held"),
    )
    return sa.select(*columns).where(*_scans_of(delivery)).group_by(_cases.parcel)
