"""The dashboard's figures. They are tallied by local day as things happen, so reading them never scans the cases."""

import math
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import accumulate

import sqlalchemy as sa

from parcelscope.record import BY_CAUTION, Action, Frozen
from parcelscope.station.parcels.cases import OPEN, Case, Status
from parcelscope.station.parcels.documents import Filed, Ruling
from parcelscope.station.parcels.search import open_counts
from parcelscope.station.store import now, tables

OUTCOMES: tuple[Action, ...] = ("release", "hold")  # a decision to review only sends a parcel to the queue
CORRECTED = "_corrected"


class Figures(Frozen):
    """What came in on a day or in a period, and the work that it took.

    `release`, `review` and `hold` count recommendations. `confirmed`, `reviewed`, `automatic` and the delays count each
    inspection's first decision. `overrides` counts the inspections that were ever decided against their recommendation.
    """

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


class Decided(Frozen):
    """The decisions of a day or a period that still stand. One that was corrected counts only as its correction.

    `by_people[recommended][decided]` leaves out automatic decisions. `corrections` changed a release or a hold.
    """

    released: int
    held: int
    corrections: int
    by_people: dict[Action, dict[Action, int]]


class Waiting(Frozen):
    """The open inspections of one status, by the time since their scan."""

    over_an_hour: int
    over_a_day: int
    longest_s: int | None


class Dashboard(Frozen):
    open: dict[Status, int]
    waiting: dict[Status, Waiting]
    total: Figures
    days: dict[date, Figures]
    decided: Decided
    decided_by_day: dict[date, Decided]


def count_inspection(db: sa.Connection, filed: Filed) -> None:
    """Add a new inspection to the tallies. Staged parcels are in none of them."""
    if filed.intake.staged:
        return
    _tally(db, filed.created_at, filed.recommendation.action)
    if filed.assessment.p_severe is None:
        _tally(db, filed.created_at, "fallbacks")


def count_decision(db: sa.Connection, case: Case, ruling: Ruling) -> None:
    """Add a new decision to the tallies. `case` is as it was before that decision."""
    if case.intake.staged:
        return
    if case.decision is None:
        _count_first_decision(db, case, ruling)
    if ruling.override and not any(earlier.override for earlier in case.decisions):
        _tally(db, ruling.decided_at, "overrides")

    standing = _first_of_standing_action(case)
    if standing and standing.action == ruling.action:  # such as closing a hold
        return
    if standing and standing.action in OUTCOMES:
        # Tallies only ever go up, because Prometheus reads them as counters.
        _tally(db, standing.decided_at, _outcome(case, standing) + CORRECTED)
        _tally(db, ruling.decided_at, "corrections")
    if ruling.action in OUTCOMES:
        _tally(db, ruling.decided_at, _outcome(case, ruling))


def _count_first_decision(db: sa.Connection, filed: Filed, ruling: Ruling) -> None:
    if ruling.validation:  # it has no delay, and counting that would make the reviewers' delays look shorter
        _tally(db, ruling.decided_at, "automatic")
        return
    _tally(db, ruling.decided_at, "confirmed" if ruling.in_batch else "reviewed")
    _tally(db, ruling.decided_at, "delay", delay_bucket((ruling.decided_at - filed.created_at).total_seconds()))


def _first_of_standing_action(case: Case) -> Ruling | None:
    """The decision that brought in the action which now stands."""
    first = None
    for ruling in case.decisions:
        if first is None or ruling.action != first.action:
            first = ruling
    return first


def _outcome(case: Case, ruling: Ruling) -> str:
    """The name of a decision's tally, such as `review_to_hold` or `automatic_release`."""
    if ruling.validation:
        return f"automatic_{ruling.action}"
    return f"{case.recommendation.action}_to_{ruling.action}"


def delay_bucket(seconds: float) -> int:
    """Whole seconds, rounded up to two significant figures, so that a day's delays need only a few hundred rows."""
    whole = max(math.ceil(seconds), 1)
    step: int = 10 ** max(len(str(whole)) - 2, 0)
    return math.ceil(whole / step) * step


def dashboard(db: sa.Connection, days: int) -> Dashboard:
    """The figures for the last `days` days, today included."""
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
        waiting={status: _waiting(db, status) for status in OPEN},
        total=_figures(all_counts, all_delays),
        days={day: _figures(counts[day], delays[day]) for day in period},
        decided=_decided(all_counts),
        decided_by_day={day: _decided(counts[day]) for day in period},
    )


def _waiting(db: sa.Connection, status: Status) -> Waiting:
    cases = tables.cases.c

    def older_than(age: timedelta) -> int:
        return db.scalar(sa.select(sa.func.count()).where(cases.status == status, cases.created_at < now() - age)) or 0

    oldest = db.scalar(sa.select(sa.func.min(cases.created_at)).where(cases.status == status))
    return Waiting(
        over_an_hour=older_than(timedelta(hours=1)),
        over_a_day=older_than(timedelta(days=1)),
        longest_s=int((now() - oldest).total_seconds()) if oldest else None,
    )


def _decided(counts: Counter[str]) -> Decided:
    def standing(name: str) -> int:
        return counts[name] - counts[name + CORRECTED]

    def total(action: Action) -> int:
        return standing(f"automatic_{action}") + sum(row[action] for row in by_people.values())

    by_people = {advice: {action: standing(f"{advice}_to_{action}") for action in OUTCOMES} for advice in BY_CAUTION}
    return Decided(
        released=total("release"), held=total("hold"), corrections=counts["corrections"], by_people=by_people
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
    """The nearest-rank percentile, or None if there are no delays."""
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
