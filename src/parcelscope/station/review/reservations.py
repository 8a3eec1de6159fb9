"""Who is looking at which parcel, so that two reviewers are not handed the same one.

A reservation only saves work. It stops nobody from deciding, and ends by itself unless the page renews it.
"""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.access.accounts import User
from parcelscope.station.parcels.cases import OPEN, load_case
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.parcels.search import Search, matching
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now, tables

RESERVED_FOR = timedelta(seconds=90)
SKIPPED_FOR = timedelta(hours=1)

_reserved, _cases = tables.reservations.c, tables.cases.c


class Reservation(Frozen):
    """`reviewer` is another person who has the parcel open. `decision` is the one that stands now."""

    reviewer: str | None
    decision: Ruling | None


def reserve(station: Station, user: User, id: str) -> Reservation:
    """Reserve an inspection's parcel for `user`, unless someone else has."""
    with station.database.write() as db:
        case = load_case(db, id)
        _drop_expired(db)
        other = db.scalar(_by_others(user, _reserved.reviewer).where(_cases.parcel == case.parcel))
        if other is None:
            _note(db, user, case.number, skipped=False)
        return Reservation(reviewer=other, decision=case.decision)


def next_for(station: Station, user: User, skip: str | None = None) -> str | None:
    """Reserve the most urgent queued inspection that nobody else has and `user` has not skipped, and return its id.

    When there is none, the user's skips are forgotten, so that the next round offers those again.
    """
    own = _reserved.reviewer == user.name
    with station.database.write() as db:
        _drop_expired(db)
        db.execute(tables.reservations.delete().where(own, ~_reserved.skipped))
        if skip:
            _note(db, user, load_case(db, skip).number, skipped=True)
        skipped = db.scalars(sa.select(_reserved.number).where(own)).all()
        taken = db.scalars(_by_others(user, _cases.parcel)).all()
        queue = matching(Search(status="queued", order="urgent"))
        number = db.scalar(queue.where(_cases.number.not_in(skipped), _cases.parcel.not_in(taken)).limit(1))
        if number is None:
            db.execute(tables.reservations.delete().where(own))
            return None
        _note(db, user, number, skipped=False)
        return str(db.scalar(sa.select(tables.records.c.id).where(tables.records.c.number == number)))


def _by_others(user: User, column: sa.Column[Any]) -> sa.Select[Any]:
    reserved = sa.select(column).join_from(tables.reservations, tables.cases, _cases.number == _reserved.number)
    return reserved.where(_reserved.reviewer != user.name, ~_reserved.skipped, _cases.status.in_(OPEN))


def _note(db: sa.Connection, user: User, number: int, skipped: bool) -> None:
    db.execute(tables.reservations.delete().where(_reserved.number == number, _reserved.reviewer == user.name))
    expires_at = now() + (SKIPPED_FOR if skipped else RESERVED_FOR)
    row = {"number": number, "reviewer": user.name, "skipped": skipped, "expires_at": expires_at}
    db.execute(tables.reservations.insert(), row)


def _drop_expired(db: sa.Connection) -> None:
    db.execute(tables.reservations.delete().where(_reserved.expires_at < now()))
