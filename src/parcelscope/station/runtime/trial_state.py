"""Where the guided trial stands. The latest audit entry about it holds this state."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.store import now, tables, trail
from parcelscope.station.store.database import next_number
from parcelscope.station.store.trail_search import last_entry

Stage = Literal["calibrating", "proving", "passed", "ended"]
EVENT = "trial.changed"


class TrialState(Frozen):
    """A trial first collects scans to calibrate on, and then other scans to prove its promise on.

    Attributes:
        model_id: The stored model that it is for. It changes once, when the calibration is added.
        model: That model's version.
        calibration: The version of the calibration that is being proved.
        first: The number of the stage's first inspection. `last` is set when the trial is over.
        since: When the stage began.
        chances_used: See `bounds.trial_goal`.
        cause: Why it ended without passing.
    """

    stage: Stage
    model_id: str
    model: str
    calibration: str | None = None
    first: int
    last: int | None = None
    since: datetime
    chances_used: int = 0
    cause: str | None = None

    @property
    def running(self) -> bool:
        return self.stage in ("calibrating", "proving")


def latest_trial(db: sa.Connection) -> TrialState | None:
    entry = last_entry(db, EVENT)
    return TrialState(**entry.values) if entry else None


def running_trial(db: sa.Connection) -> TrialState | None:
    trial = latest_trial(db)
    return trial if trial and trial.running else None


def trial_history(db: sa.Connection) -> list[TrialState]:
    """Every state that any trial has been in, newest first."""
    return [TrialState(**entry.values) for entry in trail.entries(db, tables.trail.c.event == EVENT)]


def begin_stage(db: sa.Connection, actor: str, **state: object) -> None:
    """Begin a stage with the next inspection. `state` has the fields of `TrialState`, except where and when."""
    _record(db, actor, TrialState.model_validate(state | {"first": next_number(db, tables.records), "since": now()}))


def end_trial(db: sa.Connection, actor: str, cause: str | None) -> None:
    """End the running trial, if there is one. With no cause, it has passed."""
    if trial := running_trial(db):
        ending = {"stage": "ended" if cause else "passed", "cause": cause, "last": next_number(db, tables.records) - 1}
        _record(db, actor, trial.model_copy(update=ending))


def _record(db: sa.Connection, actor: str, trial: TrialState) -> None:
    trail.append(db, actor, EVENT, "trial", **trial.model_dump(mode="json"))
