"""How far a trial has come, what it still needs, and about when it will have that."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import sqlalchemy as sa

from parcelscope.decision import Policy
from parcelscope.evaluation.validation.bounds import trial_goal
from parcelscope.evaluation.validation.calibrating import LEAST_CASES
from parcelscope.evaluation.validation.promises import count_promise
from parcelscope.evaluation.validation.record import Misses, Releases
from parcelscope.record import Frozen
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.runtime.trial_state import TrialState
from parcelscope.station.store import now
from parcelscope.station.trial.evidence import Entry, Evidence, gather

HOPELESS_MISSES = 5  # with this many, and a rate over the limit, more parcels will not help
FEWEST_FOR_A_PACE = 3
LONGEST_FORECAST = timedelta(days=3650)


class Goal(Frozen):
    """`expected_at` is when it will be met at the pace so far. It is None if it is met, or if there is no pace yet."""

    name: str
    have: int
    need: int
    can_be_staged: bool = False
    expected_at: datetime | None = None

    @property
    def met(self) -> bool:
        return self.have >= self.need


class Progress(Frozen):
    """The running stage of a trial.

    Attributes:
        goals: What this stage needs.
        later_goals: While calibrating, what the proof will need, and when it would have that.
        promise: While proving, the counts so far.
        waiting: How many scans have no finding yet. `first_waiting` is the id of the one to look at first.
        left_out: Scans that do not count, by cause.
        ready: The station has all that it needs for this stage, and is calibrating or writing the report.
    """

    goals: list[Goal]
    later_goals: list[Goal]
    promise: Misses | Releases | None
    waiting: int
    first_waiting: str | None
    left_out: dict[str, int]
    ready: bool


def progress(db: sa.Connection, trial: TrialState) -> Progress:
    policy = policy_in_force(db)
    return progress_of(gather(db, trial, policy), trial, policy)


def progress_of(evidence: Evidence, trial: TrialState, policy: Policy) -> Progress:
    counted, elapsed = evidence.counted, now() - trial.since
    promise = count_promise([entry.checked for entry in counted], policy)
    severe = _parcels(entry for entry in counted if entry.severe and entry.assessable)
    others = _parcels(entry for entry in counted if not entry.severe and entry.assessable)
    if trial.stage == "calibrating":
        goals = [
            Goal(name="Severe parcels", have=severe, need=LEAST_CASES, can_be_staged=True),
            Goal(name="Other parcels", have=others, need=LEAST_CASES),
        ]
        goals = [_with_forecast(goal, goal.have, elapsed, now()) for goal in goals]
        start = max((goal.expected_at for goal in goals if goal.expected_at), default=now())
        paces = _proof_goals(promise, trial)
        later = _proof_goals(count_promise([], policy), trial)
        if all(goal.met or goal.expected_at for goal in goals):
            later = [_with_forecast(goal, pace.have, elapsed, start) for goal, pace in zip(later, paces, strict=True)]
        ready = all(goal.met for goal in goals)
    else:
        goals, later = [_with_forecast(goal, goal.have, elapsed, now()) for goal in _proof_goals(promise, trial)], []
        hopeless = promise.counts[0] >= HOPELESS_MISSES and promise.over_the_limit
        ready = others > 0 and (hopeless or all(goal.met for goal in goals))
    first = min(evidence.waiting, key=lambda entry: (not entry.released, entry.number), default=None)
    return Progress(
        goals=goals,
        later_goals=later,
        promise=promise if trial.stage == "proving" else None,
        waiting=len(evidence.waiting),
        first_waiting=first.id if first else None,
        left_out=evidence.left_out,
        ready=ready,
    )


def _proof_goals(promise: Misses | Releases, trial: TrialState) -> list[Goal]:
    misses, cases = promise.counts
    need = trial_goal(misses, promise.limit, trial.chances_used)
    if isinstance(promise, Misses):
        return [Goal(name="Severe parcels, not staged", have=cases, need=need)]
    return [
        Goal(name="Checked releases", have=cases, need=need),
        Goal(name="Severe parcels caught", have=promise.caught, need=promise.catches_needed, can_be_staged=True),
    ]


def _with_forecast(goal: Goal, gained: int, elapsed: timedelta, start: datetime) -> Goal:
    """Add when `goal` is met, if from `start` on the site gains as much in each `elapsed` as it has so far."""
    if goal.met or gained < FEWEST_FOR_A_PACE:
        return goal
    remaining = min(elapsed * ((goal.need - goal.have) / gained), LONGEST_FORECAST)
    return goal.model_copy(update={"expected_at": start + remaining})


def _parcels(entries: Iterable[Entry]) -> int:
    return len({entry.parcel for entry in entries})
