"""Finding entries in the audit trail: for its page, and to tell whether a form is out of date."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, Field, model_validator

from parcelscope.station.errors import ConflictError
from parcelscope.station.store import tables, trail

_entry = tables.trail.c

Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2999, 12, 31))]


class TrailSearch(BaseModel, frozen=True, str_strip_whitespace=True):
    """`before` is an entry's number. `since` and `until` are the station's local days, both included."""

    actor: str | None = None
    event: str | None = None
    subject: str | None = None
    since: Day | None = None
    until: Day | None = None
    before: int | None = Field(default=None, ge=1, lt=2**31)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}


def find_entries(db: sa.Connection, search: TrailSearch, limit: int) -> list[trail.Entry]:
    """The newest `limit` entries that match, newest first."""
    exact = search.model_dump(include={"actor", "event", "subject"}, exclude_none=True)
    conditions = [_entry[name] == value for name, value in exact.items()]
    if search.since:
        conditions.append(_entry.at >= datetime.combine(search.since, time()).astimezone())
    if search.until:
        conditions.append(_entry.at < datetime.combine(search.until + timedelta(days=1), time()).astimezone())
    if search.before:
        conditions.append(_entry.number < search.before)
    return trail.entries(db, *conditions, limit=limit)


def values_in_use(db: sa.Connection, column: str) -> list[str]:
    """Every `actor` or every `event` in the trail, sorted. It hops along an index, so a long trail costs no more."""
    values = [""]
    while following := db.scalar(sa.select(sa.func.min(_entry[column])).where(_entry[column] > values[-1])):
        values.append(following)
    return values[1:]


def last_entry(db: sa.Connection, *events: str, subject: str | None = None) -> trail.Entry | None:
    """The newest entry of any of `events`, and about `subject` if one is given."""
    about = [] if subject is None else [_entry.subject == subject]
    return next(iter(trail.entries(db, _entry.event.in_(events), *about, limit=1)), None)


def current_revision(db: sa.Connection) -> int:
    """The number of the trail's last entry. A form carries it, to show which changes its user could have seen."""
    return trail.last_link(db, tables.trail).number


def require_unchanged(change: trail.Entry | None, revision: int | None, what: str) -> None:
    """Raise `ConflictError` if `change`, the last change to `what`, came after `revision`. None skips the check."""
    if change and revision is not None and change.number > revision:
        raise ConflictError(
            f"{change.actor} changed {what} at {change.at.astimezone():%H:%M on %Y-%m-%d}, after you opened this form. "
            "Nothing was saved. Load the page again to see their change."
        )
