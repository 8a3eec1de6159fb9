"""Starting a trial, with the promise that it is to prove."""

from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from parcelscope.decision import Policy
from parcelscope.decision.automation import LEAST_SAMPLE_RATE
from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError
from parcelscope.station.runtime import policies
from parcelscope.station.runtime.activation import follow_active
from parcelscope.station.runtime.automation_state import automation_state, end_validation
from parcelscope.station.runtime.instance import SHIPPED, Station
from parcelscope.station.runtime.models import active_id
from parcelscope.station.runtime.policy_editing import with_settings
from parcelscope.station.runtime.trial_state import begin_stage, running_trial, trial_history
from parcelscope.station.trial.evidence import gather


class Plan(Frozen):
    """What an admin chooses at the start. It is written into the policy.

    Attributes:
        promise: "releases" limits the severe parcels in each 1,000 released, and "misses" the miss rate.
        sample_percent: The share of releases that people go on checking afterwards.
    """

    promise: Literal["releases", "misses"] = "releases"
    severe_per_1000_released: float = Field(default=2, ge=0.1, le=100)
    miss_percent: float = Field(default=2, ge=0.01, le=50)
    sample_percent: float = Field(default=5, ge=100 * LEAST_SAMPLE_RATE, le=100)

    @property
    def settings(self) -> dict[str, float | None]:
        settings: dict[str, float | None] = {"required_inspection.sample_rate": round(self.sample_percent / 100, 9)}
        if self.promise == "releases":
            return settings | {"automation.severe_per_1000_released": self.severe_per_1000_released}
        miss_limit = round(self.miss_percent / 100, 9)
        return settings | {"automation.severe_per_1000_released": None, "automation.miss_limit": miss_limit}


def start_trial(station: Station, actor: str, plan: Plan) -> None:
    """From now on every scan goes to a person, who must record a finding.

    A model that was calibrated on this site's photos goes straight to the proof.

    Raises:
        ConflictError: If a trial is running, automation is on, or the policy never releases.
    """
    follow_active(station)
    model, calibration = station.inspector.model.version, station.inspector.calibration
    fitted_here = station.model_id != SHIPPED and calibration is not None and bool(calibration.photos)
    own = calibration if fitted_here else None
    with station.database.write() as db:
        _require_possible(db, policies.policy_in_force(db))
        chances_used = _chances_used(db, model)
        end_validation(db, actor, "A new trial was started.")
        policies.change_policy(db, actor, with_settings(policies.policy_text(db), plan.settings))
        begin_stage(
            db,
            actor,
            stage="proving" if own else "calibrating",
            model_id=active_id(db),
            model=model,
            calibration=own.version if own else None,
            chances_used=chances_used,
        )


def _require_possible(db: sa.Connection, policy: Policy) -> None:
    if running_trial(db):
        raise ConflictError("A trial is running already.")
    if automation_state(db).actions:
        raise ConflictError("Turn automation off first. During a trial, people decide every parcel.")
    if all(action != "release" for _, _, action in policy.ranges()):
        raise ConflictError("The policy never recommends a release, so a trial would have nothing to prove.")


def _chances_used(db: sa.Connection, model: str) -> int:
    """The chances to pass that this model's trials have used since it last passed. A restart gives none back."""
    last = next((trial for trial in trial_history(db) if trial.model == model), None)
    if last is None or last.stage == "passed":
        return 0
    if last.calibration is None:
        return last.chances_used
    counted = gather(db, last, policies.policy_in_force(db)).counted
    misses = len({entry.parcel for entry in counted if entry.severe and entry.released and not entry.staged})
    return last.chances_used + (misses + 1 if misses else 0)
