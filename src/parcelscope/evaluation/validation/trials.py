"""Running labelled scans through the workflow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from parcelscope.batch import map_in_order
from parcelscope.datasets.objects import Floats
from parcelscope.evaluation.validation.promises import Checked
from parcelscope.evaluation.validation.scans import Scan
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection

Item = TypeVar("Item")
Progress = Callable[[str, int, Iterable[int]], None]
"""Shows progress, given a stage's name, its total and a running count. Reading the count to its end does the work."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A labelled scan, and the result of inspecting it."""

    scan: Scan
    inspection: Inspection

    @property
    def released(self) -> bool:
        return self.inspection.recommendation.action == "release"

    @property
    def checked(self) -> Checked:
        scan, assessed = self.scan, self.inspection.assessment.p_severe is not None
        return Checked(scan.group, scan.severe, self.released, assessed, scan.staged, scan.sample_rate)


def no_progress(stage: str, total: int, counts: Iterable[int]) -> None:
    for _ in counts:
        pass


def run_trials(stage: str, work: Callable[[Item], Trial], items: Sequence[Item], progress: Progress) -> list[Trial]:
    """Apply `work` to each item on a thread pool, and return the trials in order."""
    trials: list[Trial] = []

    def counts() -> Iterator[int]:
        for trial in map_in_order(work, items):
            trials.append(trial)
            yield len(trials)

    progress(stage, len(items), counts())
    return trials


def inspect_all(inspector: Inspector, scans: Sequence[Scan], progress: Progress) -> list[Trial]:
    return run_trials("Inspecting", lambda scan: Trial(scan, inspector.inspect(*scan.paths)), scans, progress)


def site_weights(trials: Sequence[Trial], base_rate: float) -> Floats:
    """Return the share of the site's parcels that each trial stands for. The weights add up to 1.

    A scan that was unlikely to be reviewed counts for more, and the severe scans together weigh `base_rate`. `trials`
    must hold both severe scans and others.
    """
    weights = np.array([1 / trial.scan.review_chance for trial in trials])
    severe = np.array([trial.scan.severe for trial in trials])
    weights[severe] *= base_rate / weights[severe].sum()
    weights[~severe] *= (1 - base_rate) / weights[~severe].sum()
    return weights
