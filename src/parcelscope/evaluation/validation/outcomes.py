"""Simulating a site's misses, workload and loss under the policy, under simple baselines, and under other losses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parcelscope.decision import Policy, recommend
from parcelscope.decision.automation import is_routine
from parcelscope.decision.recommendation import parcel_action
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.evaluation.validation.record import Choice, Misses, Outcome
from parcelscope.evaluation.validation.scans import independent
from parcelscope.evaluation.validation.trials import Trial, site_weights
from parcelscope.record import Action, Inspection, ParcelRecord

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

    def misses(self) -> Misses:
        return Misses(
            severe=independent(trial.scan for trial in self.trials if trial.scan.severe),
            released=independent(trial.scan for trial in self.trials if trial.scan.severe and trial.released),
            sample_rate=min(trial.scan.sample_rate for trial in self.trials),
            limit=self.policy.automation.miss_limit,
        )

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
                trials = [replace(trial, inspection=_judged_by(policy, trial.inspection)) for trial in self.trials]
                changed_site = Simulation(trials, policy, self.staffing)
                yield Choice(loss=loss, bound=changed_site.misses().bound, outcome=changed_site.workflow())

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


def _judged_by(policy: Policy, inspection: Inspection) -> Inspection:
    """Return `inspection` with the recommendation that `policy` gives for the same evidence."""

    def judged(parcel: ParcelRecord) -> ParcelRecord:
        action = parcel.action and parcel_action(policy, parcel.p_severe, [region.kind for region in parcel.damage])
        return parcel.model_copy(update={"action": action})

    photos = [photo.model_copy(update={"parcels": tuple(map(judged, photo.parcels))}) for photo in inspection.photos]
    return inspection.model_copy(update={"recommendation": recommend(photos, inspection.assessment, policy)})
