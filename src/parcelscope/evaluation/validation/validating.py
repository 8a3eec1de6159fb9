"""Running a validation: inspect labelled scans, measure each stage, and decide whether it passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from parcelscope.decision.automation import Versions, policy_obstacles
from parcelscope.evaluation.validation import stages, stress
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.evaluation.validation.outcomes import Simulation
from parcelscope.evaluation.validation.promises import count_misses, count_promise
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.evaluation.validation.record import Misses, Releases, Validation
from parcelscope.evaluation.validation.scans import Selection
from parcelscope.evaluation.validation.trials import Progress, Trial, inspect_all, no_progress
from parcelscope.pipeline import Inspector


@dataclass(frozen=True)
class Validator:
    """Validates one model, calibration and policy together.

    Attributes:
        inspector: The model, calibration and policy.
        lineage: The model's training history.
        staffing: For estimating delays.
        stress_cases: The most scans in each stress test.
        reword: Rewrites a report with a language model, if its reports are to be checked too.
    """

    inspector: Inspector
    lineage: Lineage
    staffing: Staffing = field(default_factory=Staffing)
    stress_cases: int = stress.CASES
    reword: stages.Reword | None = None

    def validate(self, selection: Selection, progress: Progress = no_progress) -> Validation:
        """Measure the workflow on `selection`, which must not hold scans that training or calibration saw.

        Raises:
            ValueError: Unless there are both severe scans and others.
        """
        severe = sum(scan.severe for scan in selection.scans)
        if severe in (0, len(selection.scans)):
            raise ValueError(
                f"{selection.source}: a validation needs scans that are confirmed severe and scans that are not. "
                f"Usable here: {severe} and {len(selection.scans) - severe}"
            )
        return self.judge(selection, inspect_all(self.inspector, selection.scans, progress), progress)

    def judge(self, selection: Selection, trials: Sequence[Trial], progress: Progress = no_progress) -> Validation:
        """Like `validate`, for scans that have been inspected already. Stress tests use those that have their files."""
        policy = self.inspector.policy
        simulation = Simulation(trials, policy, self.staffing)
        versions = Versions.of(self.inspector.model.version, self.inspector.calibration, policy)
        checked = [trial.checked for trial in trials]
        promise = count_promise(checked, policy)
        calibration, bins = stages.calibration(trials, policy.base_rate)
        stressed = tuple(stress.run_stress_tests(self.inspector, trials, self.stress_cases, progress))
        faults = tuple(self._faults(versions, promise))
        notes = [f"{obstacle} Automation needs that." for obstacle in policy_obstacles(policy)]
        if staged := sum(scan.staged for scan in selection.scans):
            notes.append(f"Staged scans: {staged}. The tables count them among the severe ones. No bound does.")
        if failed_tests := dict.fromkeys(one.name.lower() for one in stressed if one.released):
            names = ", ".join(failed_tests)
            notes.append(f"Parcels were released under stress ({names}). The bound does not cover such photos.")
        return Validation(
            created_at=datetime.now(UTC),
            passed=not faults,
            faults=faults,
            versions=versions,
            policy_name=policy.name,
            base_rate=policy.base_rate,
            dataset=selection.name,
            misses=count_misses(checked, policy),
            releases=promise if isinstance(promise, Releases) else None,
            upper_bound=promise.bound,
            stages=(*stages.detection(trials), *calibration, *stages.reports(trials, self.reword)),
            reliability=tuple(bins),
            recommendations=stages.recommendations(trials),
            staffing=self.staffing,
            outcomes=(simulation.workflow(), *simulation.baselines()),
            choices=tuple(simulation.choices()),
            stress=stressed,
            leaked=dict(selection.leaked),
            notes=(*notes, *selection.notes),
            photos=tuple(sorted({digest for scan in selection.scans for digest in scan.hashes})),
        )

    def _faults(self, versions: Versions, promise: Misses | Releases) -> Iterator[str]:
        if versions.calibration is None:
            yield "The model has no calibration, so it can release nothing. Run `parcelscope calibrate` first."
        if self.lineage.worse_than_parent:
            yield "The model is worse than its parent."
        if promise.bound >= promise.limit:
            bound, limit = promise.written(promise.bound), promise.written(promise.limit)
            fault = f"The upper 95% bound on misses is {bound}, and the limit {limit}."
            if promise.over_the_limit:
                yield f"{fault} Too many were released: raise the loss of releasing one, or improve the model."
            elif isinstance(promise, Releases):
                yield f"{fault} It takes {promise.more_needed} more checked releases, with none of them severe."
            else:
                yield f"{fault} It takes {promise.more_needed} more severe cases, with none of them released."
            if promise.sample_rate < 1:
                yield f"People saw only {promise.sample_rate:.1%} of would-be releases, which widens the bound."
        if isinstance(promise, Releases) and promise.caught < promise.catches_needed:
            yield f"The model caught {promise.caught} severe parcels, and must catch {promise.catches_needed}."
