"""Simulating a site's misses, workload and loss under the policy, under simple baselines, and under other losses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parcelscope.decision import Policy
from parcelscope.decision.automation import is_routine
from parcelscope.decision.policy_changes import replay
from parcelscope.evaluation.validation.promises import count_promise
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.evaluation.validation.record import Choice, Outcome
from parcelscope.evaluation.validation.trials import Trial, site_weights
from parcelscope.record import Action

BASELINES: dict[str, Action] = {
    "Inspect everything by hand": "review",
    "Release everything": "release",
    "Hold everything": "hold",
}
LOSS_FACTORS = [2.0**power for power in range(-3, 7)]


@dataclass(frozen=True)
class Simulation:
    """Scales the `trials` to the mix of parcels that a site receives."""

    trials: Sequence[Trial]
    policy: Policy
    staffing: Staffing

    def workflow(self) -> Outcome:
        """Return the outcome if release and hold are automated. People see the other scans and a random sample."""
        inspections = [trial.inspection for trial in self.trials]
        rate = self.policy.required_inspection.sample_rate
        reviewed = [rate if is_routine(one, self.policy) else 1 for one in inspections]
        return self._outcome("This workflow", [one.recommendation.action for one in inspections], reviewed)

    def baselines(self) -> Iterator[Outcome]:
        for name, action in BASELINES.items():
            yield self._outcome(name, [action] * len(self.trials), [float(action == "review")] * len(self.trials))

    def choices(self) -> Iterator[Choice]:
        """Yield the outcomes for lower and higher losses of releasing a severe parcel."""
        losses = self.policy.losses
        for loss in (factor * losses.release.present for factor in LOSS_FACTORS):
            changed = losses.model_copy(update={"release": losses.release.model_copy(update={"present": loss})})
            policy = self.policy.model_copy(update={"losses": changed})
            if policy.cheapest(1) != "release":  # a policy that releases a parcel known to be severe is not valid
                trials = [replace(trial, inspection=replay(trial.inspection, policy)) for trial in self.trials]
                changed_site = Simulation(trials, policy, self.staffing)
                bound = count_promise([trial.checked for trial in trials], policy).bound
                yield Choice(loss=loss, bound=bound, outcome=changed_site.workflow())

    def _outcome(self, name: str, actions: Sequence[Action], reviewed: Sequence[float]) -> Outcome:
        """`reviewed` is each scan's chance of review. A miss still counts if the random sample would catch it."""
        weights = site_weights(self.trials, self.policy.base_rate)
        taken = np.array(actions)
        severe = np.array([trial.scan.severe for trial in self.trials])
        losses = {state: self.policy.expected_losses(float(state)) for state in (False, True)}
        workload = float(weights @ reviewed)
        return Outcome(
            name=name,
            severe_released=np.average(taken[severe] == "release", weights=weights[severe]),
            reviews_per_1000=1000 * workload,
            sound_held_per_1000=1000 * weights[~severe & (taken == "hold")].sum(),
            mean_loss=weights @ [losses[state][action] for state, action in zip(severe.tolist(), actions, strict=True)],
            delay_seconds=self.staffing.delay_seconds(workload) if workload else 0,
        )
