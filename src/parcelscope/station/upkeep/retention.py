"""Erasing photos, by the retention rule or on request. Records and hashes stay, so the audit trail stays valid.

A photo is first marked as erased, together with its audit entry. Its file is removed afterwards. If the station stops
in between, the next sweep removes the file.
"""

from datetime import datetime, timedelta
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from parcelscope.record import Frozen
from parcelscope.station.deliveries.claims import claimed_parcels
from parcelscope.station.errors import ConflictError
from parcelscope.station.parcels.cases import OPEN, load_case
from parcelscope.station.runtime.instance import SYSTEM, Station
from parcelscope.station.store import now, tables, trail
from parcelscope.station.store.erasure import marked_files, remove_file
from parcelscope.station.store.trail_search import last_entry, require_unchanged

BATCH = 100  # inspections in one transaction, so that uploads are not kept waiting
LOOK_AHEAD_DAYS = 30
EXAMPLES = 5

Days = Annotated[int, Field(ge=1, le=36500)]

_photos, _cases, _entry = tables.photos.c, tables.cases.c, tables.trail.c


class Retention(Frozen):
    """For how many days after its last decision an inspection keeps its photos, by status. None is for ever."""

    released: Days | None = None
    closed: Days | None = None


class Expiring(Frozen):
    """An inspection whose photos a rule erases."""

    id: str
    tracking_number: str | None
    created_at: datetime


class Forecast(Frozen):
    """What a rule does to the inspections of one status.

    The next sweep erases `photos` photos, of the `inspections` that were last decided before `decided_before`.
    `newest` are the latest of those. `photos_soon` more follow within `LOOK_AHEAD_DAYS`.
    """

    status: str
    days: int
    decided_before: datetime
    inspections: int
    photos: int
    photos_soon: int
    newest: tuple[Expiring, ...]


def retention_in_force(db: sa.Connection) -> Retention:
    """The rule in the latest audit entry about it. So a rule that was slipped into the database erases nothing."""
    change = last_entry(db, "retention.changed")
    return Retention(**change.values) if change else Retention()


def set_retention(db: sa.Connection, actor: str, rule: Retention, revision: int | None = None) -> None:
    """Put `rule` in force from the next sweep. Raises `ConflictError` if it was changed after `revision`."""
    require_unchanged(last_entry(db, "retention.changed"), revision, "how long photos are kept")
    db.execute(tables.retention.delete())
    for status, days in rule.model_dump(exclude_none=True).items():
        db.execute(tables.retention.insert(), {"status": status, "days": days})
    trail.append(db, actor, "retention.changed", "retention", **rule.model_dump())


def forecast(db: sa.Connection, rule: Retention) -> list[Forecast]:
    """What `rule` would erase, for each status that it sets a limit for. Nothing is changed."""
    return [_forecast(db, status, days) for status, days in rule.model_dump(exclude_none=True).items()]


def erase_photos(station: Station, actor: str, id: str, reason: str) -> None:
    """Erase one inspection's photos now. Raises `ConflictError` if it is open, and `OSError` if the store fails."""
    with station.database.write() as db:
        case = load_case(db, id)
        if case.status in OPEN:
            raise ConflictError("The photos of an open inspection cannot be erased. Release or close it first.")
        if case.replaced_by:
            raise ConflictError("A retake has replaced this scan. Erase that one's photos, and these go with them.")
        if db.scalar(sa.select(sa.literal(case.parcel).in_(claimed_parcels()))):
            raise ConflictError(
                "This parcel is in an open claim, so its photos cannot be erased. Settle the claim first."
            )
        numbers = _mark(db, actor, case.number, case.id, reason)
    _remove_marked(station, _photos.number.in_(numbers))


def apply_retention(station: Station) -> None:
    """One sweep: erase what the rule in force no longer keeps, and finish earlier erasures that were interrupted."""
    with station.database.read() as db:
        rule = retention_in_force(db)
    for status, days in rule.model_dump(exclude_none=True).items():
        expired = _decided_before(status, now() - timedelta(days=days))
        reason = f"{status.capitalize()} more than {days} days ago"
        with station.database.read() as db:  # the long search keeps no writer waiting
            numbers = db.scalars(expired).all()
        for start in range(0, len(numbers), BATCH):
            with station.database.write() as db:
                if retention_in_force(db) != rule:  # an admin has changed it during this sweep
                    break
                for row in db.execute(expired.where(_cases.number.in_(numbers[start : start + BATCH]))).all():
                    _mark(db, SYSTEM, row.number, row.id, reason)
    _remove_marked(station)


def _decided_before(status: str, moment: datetime) -> sa.Select[*tuple[Any, ...]]:
    """The inspections of `status` that still have photos, and no decision since `moment`.

    One is left out while another scan of its parcel is open, or the parcel is in an open claim, because its photos
    are then evidence.
    """
    decisions, other = tables.decisions.c, tables.cases.alias().c
    has_photos = sa.exists().where(_photos.number == _cases.number, _photos.state == "kept").correlate(tables.cases)
    decided_at = sa.select(sa.func.max(_entry.at)).where(
        decisions.inspection == _cases.number, _entry.subject == decisions.id
    )
    parcel_is_open = sa.exists().where(other.parcel == _cases.parcel, other.status.in_(OPEN))
    return (
        sa.select(_cases.number, tables.records.c.id, _cases.tracking, _cases.created_at)
        .join_from(tables.cases, tables.records)
        .where(_cases.status == status, _cases.created_at < moment, has_photos)
        .where(decided_at.scalar_subquery() < moment, ~parcel_is_open, _cases.parcel.not_in(claimed_parcels()))
    )


def _forecast(db: sa.Connection, status: str, days: int) -> Forecast:
    def count_before(moment: datetime) -> tuple[int, int]:
        numbers = _decided_before(status, moment).subquery()
        counts = sa.select(sa.func.count(_photos.number.distinct()), sa.func.count())
        inspections, photos = db.execute(counts.where(_photos.number.in_(sa.select(numbers.c.number)))).one()
        return inspections, photos

    limit = now() - timedelta(days=days)
    inspections, photos = count_before(limit)
    _, photos_by_then = count_before(limit + timedelta(days=LOOK_AHEAD_DAYS))
    newest = db.execute(_decided_before(status, limit).order_by(_cases.created_at.desc()).limit(EXAMPLES))
    return Forecast(
        status=status,
        days=days,
        decided_before=limit,
        inspections=inspections,
        photos=photos,
        photos_soon=photos_by_then - photos,
        newest=tuple(Expiring(id=row.id, tracking_number=row.tracking, created_at=row.created_at) for row in newest),
    )


def _mark(db: sa.Connection, actor: str, number: int, id: str, reason: str) -> list[int]:
    """Mark the photos of a scan and of those that it replaced as a retake, and return the numbers of these scans."""
    marking = tables.photos.update().where(_photos.number == number, _photos.state == "kept").values(state="erasing")
    if db.execute(marking).rowcount:
        trail.append(db, actor, "photos.erased", id, reason=reason)
    retake_of = sa.select(_cases.retake_of).where(_cases.number == number).scalar_subquery()
    records = tables.records.c
    replaced = db.execute(sa.select(records.number, records.id).where(records.id == retake_of)).first()
    return [number, *(_mark(db, actor, replaced.number, replaced.id, reason) if replaced else [])]


def _remove_marked(station: Station, *where: sa.ColumnElement[bool]) -> None:
    with station.database.read() as db:
        hashes = marked_files(db, *where)
    for sha256 in hashes:
        remove_file(station.database, station.photos, sha256)
