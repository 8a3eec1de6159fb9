"""Lists of cases, a page at a time. Pages are read from an index by cursor, so a late page is as quick as the first."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field, model_validator

from parcelscope.evidence import DamageKind
from parcelscope.record import Frozen
from parcelscope.spelling import folded
from parcelscope.station.parcels import linking
from parcelscope.station.parcels.cases import OPEN, Case, Status, cases_alone, load_cases
from parcelscope.station.parcels.tracking_numbers import match_key, parse_tracking
from parcelscope.station.store import Database, tables

MAX_PAGE = 200
Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2999, 12, 31))]


class Search(BaseModel, frozen=True, extra="forbid"):
    """Days are the station's local days, both included.

    `kind` is a predicted kind of damage. `delivery` is an id or a reference.
    """

    tracking: str | None = None
    since: Day | None = None
    until: Day | None = None
    status: Status | None = None
    kind: DamageKind | None = None
    carrier: str | None = None
    supplier: str | None = None
    delivery: str | None = None
    checkpoint: str | None = None
    order: Literal["newest", "oldest", "urgent"] = "newest"
    cursor: int | None = Field(default=None, ge=1, lt=2**31)
    limit: int = Field(default=50, ge=1, le=MAX_PAGE)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if str(value).strip()}  # as a form sends an empty field

    @model_validator(mode="after")
    def _days_are_in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"The first day, {self.since}, is after the last day, {self.until}.")
        return self


class Page(Frozen):
    """`next_cursor` is None on the last page."""

    items: tuple[Case, ...]
    next_cursor: int | None


def find(db: sa.Connection, search: Search) -> Page:
    numbers, next_cursor = _page(db, search)
    return Page(items=tuple(load_cases(db, numbers)), next_cursor=next_cursor)


def _page(db: sa.Connection, search: Search) -> tuple[Sequence[int], int | None]:
    """The numbers of one page's cases, and the cursor of the next page."""
    numbers = db.scalars(matching(search).limit(search.limit + 1)).all()
    shown = numbers[: search.limit]
    return shown, shown[-1] if len(numbers) > len(shown) else None


def own_scans(db: sa.Connection, user: str, limit: int = 10) -> Page:
    """The latest scans that a user sent, without those that a retake has replaced."""
    cases = tables.cases.c
    own = sa.select(cases.number).where(cases.submitted_by == user, cases.status != "replaced")
    numbers = db.scalars(own.order_by(cases.number.desc()).limit(limit)).all()
    return Page(items=tuple(load_cases(db, numbers)), next_cursor=None)


def find_all(database: Database, search: Search) -> Iterator[Case]:
    """Every match, in flat memory, with no transaction open while the caller works.

    The cases have no other scans or blockers. The first page is read at once, so that a refusal comes before a download
    has begun.
    """

    def page_after(cursor: int | None) -> tuple[Iterator[Case], int | None]:
        with database.read() as db:
            numbers, next_cursor = _page(db, search.model_copy(update={"limit": MAX_PAGE, "cursor": cursor}))
            return cases_alone(db, numbers), next_cursor

    def onwards(cases: Iterator[Case], cursor: int | None) -> Iterator[Case]:
        yield from cases
        while cursor is not None:
            cases, cursor = page_after(cursor)
            yield from cases

    return onwards(*page_after(search.cursor))


def open_counts(db: sa.Connection) -> dict[Status, int]:
    count = sa.select(sa.func.count()).where(tables.cases.c.status == sa.bindparam("status"))
    return {status: db.scalar(count, {"status": status}) or 0 for status in OPEN}


def matching(search: Search) -> sa.Select[Any]:
    """The query for the numbers of all matches, in order."""
    cases, damage = tables.cases, tables.damage
    origin = list(_origin(search))
    # `damage` repeats the time and the status, so that a search by kind is one walk of one index.
    table = damage if search.kind and not (search.tracking or origin) and search.order != "urgent" else cases
    query = sa.select(table.c.number).where(*origin)
    if search.tracking:
        query = query.where(table.c.number.in_(_scans_known_by(search.tracking)))
    if search.kind:
        marked = damage.c.kind == search.kind
        query = query.where(marked if table is damage else sa.exists().where(marked, damage.c.number == cases.c.number))
    if search.status:
        query = query.where(table.c.status == search.status)
    if search.since:
        query = query.where(table.c.created_at >= _midnight(search.since))
    if search.until:
        query = query.where(table.c.created_at < _midnight(search.until + timedelta(days=1)))

    first = "rank" if search.order == "urgent" else "created_at"
    keys, descending = (table.c[first], table.c.number), search.order == "newest"
    if search.cursor:
        seen = cases.alias()
        place = sa.select(seen.c[first]).where(seen.c.number == search.cursor).scalar_subquery()
        here, last = sa.tuple_(*keys), sa.tuple_(place, sa.literal(search.cursor))
        query = query.where(here < last if descending else here > last)
    return query.order_by(*(key.desc() if descending else key for key in keys))


def _origin(search: Search) -> Iterator[sa.ColumnElement[bool]]:
    cases, deliveries = tables.cases.c, tables.deliveries.c
    for name, value in search.model_dump(include={"carrier", "supplier", "checkpoint"}, exclude_none=True).items():
        yield cases[name] == folded(value)
    if text := search.delivery:
        named = (deliveries.id == text) | (sa.func.lower(deliveries.reference) == sa.func.lower(text.strip()))
        yield cases.delivery.in_(sa.select(deliveries.id).where(named))


def _scans_known_by(text: str) -> sa.Select[Any]:
    """Every scan of the parcels with this number. As a list of numbers, or SQLite prefers the index of the order."""
    tracking, scans = parse_tracking(text), tables.cases.alias()
    found = scans.c.parcel.in_(linking.parcels_known_by(match_key(tracking.number))) if tracking else sa.false()
    return sa.select(scans.c.number).where(found)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone(UTC)
