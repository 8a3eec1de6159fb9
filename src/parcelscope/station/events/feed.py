"""Every event in the order in which it happened, for systems that poll or follow it."""

import json
from collections.abc import Collection
from datetime import timedelta
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.errors import ErasedError
from parcelscope.station.store import Database, next_number, now, tables

EventType = Literal[
    "inspection.recorded",
    "inspection.renumbered",
    "decision.made",
    "parcel.reopened",
    "delivery.closed",
    "camera.live",
    "camera.lost",
    "camera.frozen",
    "camera.dark",
    "camera.ended",
    "camera.gap",
]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
DECISION_EVENTS: tuple[EventType, ...] = ("decision.made", "parcel.reopened")  # the second puts a release in doubt

KEPT = timedelta(days=30)

_events = tables.events.c


class Event(NamedTuple):
    """`payload` is the message's JSON text."""

    number: int
    type: str
    payload: str


class Change(Frozen):
    """What a webhook gets, with the event's place in the feed."""

    cursor: int
    type: EventType
    timestamp: str
    data: dict[str, Any]


class Changes(Frozen):
    """`cursor` is where to go on from, even if there were no events."""

    events: tuple[Change, ...]
    cursor: int


def append(db: sa.Connection, event_type: EventType, payload: str) -> None:
    """Writers take turns, so no event ever appears behind a cursor that has been handed out."""
    row = {"number": next_number(db, tables.events), "at": now(), "type": event_type, "payload": payload}
    db.execute(tables.events.insert(), row)


def last_number(db: sa.Connection) -> int:
    return next_number(db, tables.events) - 1


def read_after(db: sa.Connection, number: int, limit: int, types: Collection[EventType] = EVENT_TYPES) -> list[Event]:
    """The first events whose numbers are above `number`."""
    later = sa.select(_events.number, _events.type, _events.payload).where(_events.number > number)
    return [
        Event(*row) for row in db.execute(later.where(_events.type.in_(types)).order_by(_events.number).limit(limit))
    ]


def changes_after(db: sa.Connection, cursor: int, limit: int, types: Collection[EventType]) -> Changes:
    """A cursor of 0 starts at the oldest event that is kept.

    Raises:
        ErasedError: Events after the cursor are no longer kept, or a restored backup does not have the cursor.
    """
    oldest, last = db.scalar(sa.select(sa.func.min(_events.number))) or 1, last_number(db)
    if cursor and not oldest - 1 <= cursor <= last:
        message = f"The feed cannot go on from this cursor. It keeps {KEPT.days} days. Start again from 0."
        raise ErasedError(message, "cursor_expired")
    events = read_after(db, cursor, limit, types)
    changes = tuple(Change(cursor=event.number, **json.loads(event.payload)) for event in events)
    return Changes(events=changes, cursor=events[-1].number if len(events) == limit else last)


def forget_old_events(database: Database) -> None:
    """The last event always stays, so that no number is used twice."""
    with database.write() as db:
        db.execute(tables.events.delete().where(_events.at < now() - KEPT, _events.number < last_number(db)))
