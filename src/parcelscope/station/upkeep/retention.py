"""Erasing photos. Records and hashes stay, so the trail stays valid.

A photo is marked in one transaction and removed in the next: a crash between them loses nothing that should be kept.
"""

from datetime import timedelta
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError
from parcelscope.station.parcels.cases import OPEN, load_case
from parcelscope.station.runtime.instance import SYSTEM, Station
from parcelscope.station.store import now, tables, trail

BATCH = 100  # inspections in one transaction, so that uploads are not kept waiting
Days = Annotated[int, Field(ge=1, le=36500)]

_photos, _cases = tables.photos.c, tables.cases.c


class Retention(Frozen):
    """Days from the inspection for which photos are kept, by outcome. None is for ever. Open cases are always kept."""

    released: Days | None = None
    closed: Days | None = None


def retention_in_force(db: sa.Connection) -> Retention:
    return Retention(**{rule.status: rule.days for rule in db.execute(tables.retention.select())})


def set_retention(db: sa.Connection, actor: str, rule: Retention) -> None:
    db.execute(tables.retention.delete())
    for status, days in rule.model_dump(exclude_none=True).items():
        db.execute(tables.retention.insert(), {"status": status, "days": days})
    trail.append(db, actor, "retention.changed", "retention", **rule.model_dump())


def erase_photos(station: Station, actor: str, id: str, reason: str) -> None:
    with station.database.write() as db:
        case = load_case(db, id)
        if case.status in OPEN:
            raise ConflictError("The photos of an open inspection cannot be erased. Release or close it first.")
        _mark(db, actor, case.number, case.id, reason)
    _remove_marked(station)


def apply_retention(station: Station) -> None:
    _remove_marked(station)
    with station.database.read() as db:
        rules = db.execute(tables.retention.select()).all()
    for status, days in rules:
        kept = sa.exists().where(_photos.number == _cases.number, _photos.state == "kept")
        expired = sa.select(_cases.number, tables.records.c.id).join_from(tables.cases, tables.records)
        expired = expired.where(_cases.status == status, _cases.created_at < now() - timedelta(days=days), kept)
        with station.database.read() as db:  # the long search keeps no writer waiting
            numbers = db.scalars(expired).all()
        for start in range(0, len(numbers), BATCH):
            with station.database.write() as db:
                for number, id in db.execute(expired.where(_cases.number.in_(numbers[start : start + BATCH]))).all():
                    _mark(db, SYSTEM, number, id, f"{status.capitalize()}, and older than {days} days")
            _remove_marked(station)


def _mark(db: sa.Connection, actor: str, number: int, id: str, reason: str) -> None:
    if db.execute(
        tables.photos.update().where(_photos.number == number, _photos.state == "kept"), {"state": "erasing"}
    ).rowcount:
        trail.append(db, actor, "photos.erased", id, reason=reason)


def _remove_marked(station: Station) -> None:
    with station.database.write() as db:
        finishing = tables.photos.update().where(_photos.state == "erasing").values(state="erased")
        for sha256 in set(db.scalars(finishing.returning(_photos.sha256))):
            if not db.scalar(sa.select(sa.exists().where(_photos.sha256 == sha256, _photos.state == "kept"))):
                station.photos.remove(sha256)  # no other inspection has the same file
