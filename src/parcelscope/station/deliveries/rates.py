"""Whose parcels arrive damaged. The counts are tallied as things happen, so reading them never scans the cases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.spelling import folded
from parcelscope.station.parcels.documents import OUTBOUND, attribute
from parcelscope.station.store import tables

Grouping = Literal["carrier", "supplier", "delivery"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)

CONFIDENCE = 0.95

_cases, _tallies = tables.cases.c, tables.damage_tallies.c


class Tally(NamedTuple):
    """What a parcel counts towards."""

    grouping: str
    day: date
    name: str
    damaged: bool


class Rate(Frozen):
    """The share of scanned parcels that a person found damaged, with its exact 95% interval (Clopper-Pearson).

    `key` is what a search takes. For a delivery, it is the id and `name` is the reference.
    """

    key: str
    name: str
    parcels: int
    damaged: int
    rate: float
    interval: tuple[float, float]


def damage_rates(db: sa.Connection, grouping: Grouping, days: int, limit: int | None = None) -> list[Rate]:
    """For the parcels first scanned in the last `days` days. Those with the most damaged parcels come first."""
    from scipy.special import betaincinv

    parcels, damaged = sa.func.sum(_tallies.total), sa.func.sum(sa.case((_tallies.damaged, _tallies.total), else_=0))
    in_period = _tallies.grouping == grouping, _tallies.day > date.today() - timedelta(days=days)
    totals = sa.select(_tallies.name, parcels, damaged).where(*in_period).group_by(_tallies.name).having(parcels > 0)
    rows = db.execute(totals.order_by(damaged.desc(), parcels.desc(), _tallies.name).limit(limit)).all()
    key, name = (
        (tables.deliveries.c.id, tables.deliveries.c.reference) if grouping == "delivery" else tables.spellings.c
    )
    names = dict(db.execute(sa.select(key, name).where(key.in_([row.name for row in rows]))).all())
    tail = (1 - CONFIDENCE) / 2
    return [
        Rate(
            key=key,
            name=names.get(key, key),
            parcels=total,
            damaged=hits,
            rate=hits / total,
            interval=(
                betaincinv(hits, total - hits + 1, tail) if hits else 0,
                betaincinv(hits + 1, total - hits, 1 - tail) if hits < total else 1,
            ),
        )
        for key, total, hits in rows
    ]


def remember_spellings(db: sa.Connection, attributes: Mapping[str, str]) -> None:
    """Carriers and suppliers are compared without regard to case, and shown as they were first written."""
    for name in filter(None, (attribute(attributes, "carrier"), attribute(attributes, "supplier"))):
        if not db.scalar(sa.select(sa.exists().where(tables.spellings.c.key == folded(name)))):
            db.execute(tables.spellings.insert(), {"key": folded(name), "name": name})


@contextmanager
def recounting(db: sa.Connection, parcels: Collection[int]) -> Iterator[list[int]]:
    """Keep the tallies right through a change to these parcels. Add a new scan's number to the list that is given."""
    scans = db.execute(SCANS.where(_cases.parcel.in_(parcels))).all() if parcels else []
    numbers = [scan.number for scan in scans]
    yield numbers
    change = count_scans(db.execute(SCANS.where(_cases.number.in_(numbers))))
    change.subtract(count_scans(scans))
    for tally, step in change.items():
        this = [_tallies[column] == value for column, value in tally._asdict().items()]
        if (
            step
            and not db.execute(tables.damage_tallies.update().where(*this).values(total=_tallies.total + step)).rowcount
        ):
            db.execute(tables.damage_tallies.insert(), tally._asdict() | {"total": step})


def count_scans(scans: Iterable[sa.Row[*tuple[Any, ...]]]) -> Counter[Tally]:
    """The tallies of whole parcels, from their rows of `SCANS`.

    A parcel counts once for each delivery that brought it, or once if none did. It arrived damaged if a person found
    so at the checkpoint where it was first scanned.
    """
    arrivals: defaultdict[tuple[int, str | None], list[sa.Row[*tuple[Any, ...]]]] = defaultdict(list)
    for scan in scans:
        if scan.status != "replaced" and scan.checkpoint != OUTBOUND:
            arrivals[scan.parcel, scan.delivery].append(scan)
    delivered = {parcel for parcel, delivery in arrivals if delivery}
    tallies = Counter[Tally]()
    for (parcel, delivery), own in arrivals.items():
        if delivery is None and parcel in delivered:
            continue
        day = own[0].created_at.astimezone().date()
        damaged = any(scan.damaged for scan in own if scan.checkpoint == own[0].checkpoint)
        for grouping in GROUPINGS:
            if name := next(filter(None, (getattr(scan, grouping) for scan in own)), None):
                tallies[Tally(grouping, day, name, damaged)] += 1
    return tallies


SCANS = sa.select(
    *_cases["number", "parcel", "created_at", "status", "checkpoint", "damaged", *GROUPINGS],
).order_by(_cases.number)
