"""The dashboard's figures. They are tallied by local day as things happen, so reading them never scans the cases."""

import math
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import accumulate

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.parcels.cases import Filed, Ruling, Status
from parcelscope.station.parcels.search import open_counts
from parcelscope.station.store import tables


class Figures(Frozen):
    """Of a day or a period. The actions are recommended ones; what is decided counts once, at the first decision."""

    inspections: int
    release: int
    review: int
    hold: int
    fallbacks: int
    confirmed: int
    reviewed: int
    automatic: int
    overrides: int
    median_delay_s: int | None
    p95_delay_s: int | None


class Dashboard(Frozen):
    open: dict[Status, int]
    total: Figures
    days: dict[date, Figures]


def count_inspection(db: sa.Connection, filed: Filed) -> None:
    _tally(db, filed.created_at, filed.recommendation.action)
    if filed.assessment.p_severe is None:
        _tally(db, filed.created_at, "fallbacks")


def count_first_decision(db: sa.Connection, filed: Filed, ruling: Ruling) -> None:
    if ruling.validation:  # no person's work, and its delay of nothing would flatter theirs
        _tally(db, ruling.decided_at, "automatic")
        return
    _tally(db, ruling.decided_at, "confirmed" if ruling.in_batch else "reviewed")
    _tally(db, ruling.decided_at, "delay", delay_bucket((ruling.decided_at - filed.created_at).total_seconds()))
    if ruling.override:
        _tally(db, ruling.decided_at, "overrides")


def delay_bucket(seconds: float) -> int:
    """Whole seconds, rounded up to two significant figures: a day's delays take a few hundred rows."""
    whole = max(math.ceil(seconds), 1)
    step: int = 10 ** max(len(str(whole)) - 2, 0)
    return math.ceil(whole / step) * step


def dashboard(db: sa.Connection, days: int) -> Dashboard:
    period = [date.today() - timedelta(days=back) for back in reversed(range(days))]
    rows = db.execute(_PERIOD, {"first": period[0], "last": period[-1]}).all()
    counts: defaultdict[date, Counter[str]] = defaultdict(Counter)
    delays: defaultdict[date, Counter[int]] = defaultdict(Counter)
    all_counts, all_delays = Counter[str](), Counter[int]()
    for day, name, bucket, total in rows:
        if name == "delay":
            delays[day][bucket] = total
            all_delays[bucket] += total
        else:
            counts[day][name] = total
            all_counts[name] += total
    return Dashboard(
        open=open_counts(db),
        total=_figures(all_counts, all_delays),
        days={day: _figures(counts[day], delays[day]) for day in period},
    )


def _figures(counts: Counter[str], delays: Counter[int]) -> Figures:
    return Figures(
        inspections=counts["release"] + counts["review"] + counts["hold"],
        **{
            name: counts[name]
            for name in ("release", "review", "hold", "fallbacks", "confirmed", "reviewed", "automatic", "overrides")
        },
        median_delay_s=_percentile(delays, 50),
        p95_delay_s=_percentile(delays, 95),
    )


def _percentile(delays: Counter[int], percent: int) -> int | None:
    """By nearest rank."""
    buckets, needed = sorted(delays), percent * delays.total()
    below = accumulate(delays[bucket] for bucket in buckets)
    return next((bucket for bucket, count in zip(buckets, below, strict=True) if 100 * count >= needed), None)


def _tally(db: sa.Connection, at: datetime, name: str, bucket: int = 0) -> None:
    day = at.astimezone().date()
    if not db.execute(_ADD_ONE, {"on": day, "of": name, "within": bucket}).rowcount:
        db.execute(tables.tallies.insert(), {"day": day, "name": name, "bucket": bucket, "total": 1})


_tallies = tables.tallies.c
_PERIOD = tables.tallies.select().where(_tallies.day.between(sa.bindparam("first"), sa.bindparam("last")))
_ADD_ONE = (
    tables.tallies.update()
    .where(
        _tallies.day == sa.bindparam("on"),
        _tallies.name == sa.bindparam("of"),
        _tallies.bucket == sa.bindparam("within"),
    )
    .values(total=_tallies.total + 1)
)
