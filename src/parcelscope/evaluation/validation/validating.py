"""Running a validation: inspect labelled scans, measure each stage, and decide whether it passes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from parcelscope.decision.automation import Versions, policy_obstacles
from parcelscope.evaluation.validation import stages, stress
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.evaluation.validation.outcomes import Simulation
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.evaluation.validation.record import Misses, Validation
from parcelscope.evaluation.validation.scans import Selection
from parcelscope.evaluation.validation.trials import Progress, inspect_all, no_progress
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
        policy = self.inspector.policy
        severe = sum(scan.severe for scan in selection.scans)
        if severe in (0, len(selection.scans)):
            raise ValueError(
                f"{selection.source}: a validation needs scans that are confirmed severe and scans that are not. "
                f"Usable here: {severe} and {len(selection.scans) - severe}"
            )
        trials = inspect_all(self.inspector, selection.scans, progress)
        simulation = Simulation(trials, policy, self.staffing)
        versions = Versions.of(self.inspector.model.version, self.inspector.calibration, policy)
        misses = simulation.misses()
        calibration, bins = stages.calibration(trials, policy.base_rate)
        stressed = tuple(stress.run_stress_tests(self.inspector, trials, self.stress_cases, progress))
        faults = tuple(self._faults(versions, misses))
        notes = [
            f"{obstacle} Automation needs that, and then a new validation." for obstacle in policy_obstacles(policy)
        ]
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
            misses=misses,
            upper_bound=misses.bound,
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

    def _faults(self, versions: Versions, misses: Misses) -> Iterator[str]:
        if versions.calibration is None:
            yield "The model has no calibration, so it can release nothing. Run `parcelscope calibrate` first."
        if self.lineage.worse_than_parent:
            yield "The model is worse than its parent."
        if misses.bound >= misses.limit:
            fault = f"The upper 95% bound on misses is {misses.bound:.2%}, and the limit {misses.limit:.2%}."
            if misses.released >= misses.limit * misses.severe:
                yield f"{fault} Too many were released: raise the loss of releasing one, or improve the model."
            else:
                yield f"{fault} It takes {misses.more_needed} more severe cases, with none of them released."
            if misses.sample_rate < 1:
                yield f"People saw only {misses.sample_rate:.1%} of would-be releases, which widens the bound."
