"""Labelled scans, put through the workflow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from parcelscope.batch import map_in_order
from parcelscope.datasets.objects import Floats
from parcelscope.evaluation.validation.scans import Scan
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection

Item = TypeVar("Item")
Follow = Callable[[str, int, Iterable[int]], None]
"""Shows a stage's progress. It takes a name, a total and the counts done so far, which it must exhaust."""


@dataclass(frozen=True, slots=True)
class Trial:
    scan: Scan
    inspection: Inspection

    @property
    def released(self) -> bool:
        return self.inspection.recommendation.action == "release"


def quietly(stage: str, total: int, counts: Iterable[int]) -> None:
    for _ in counts:
        pass


def run(stage: str, work: Callable[[Item], Trial], items: Sequence[Item], follow: Follow) -> list[Trial]:
    trials: list[Trial] = []

    def counts() -> Iterator[int]:
        for trial in map_in_order(work, items):
            trials.append(trial)
            yield len(trials)

    follow(stage, len(items), counts())
    return trials


def inspect_all(inspector: Inspector, scans: Sequence[Scan], follow: Follow) -> list[Trial]:
    return run("Inspecting", lambda scan: Trial(scan, inspector.inspect(*scan.paths)), scans, follow)


def site_weights(trials: Sequence[Trial], base_rate: float) -> Floats:
    """The share of arriving parcels that each trial stands for. There must be severe ones, and others."""
    weights = np.array([1 / trial.scan.review_chance for trial in trials])
    severe = np.array([trial.scan.severe for trial in trials])
    weights[severe] *= base_rate / weights[severe].sum()
    weights[~severe] *= (1 - base_rate) / weights[~severe].sum()
    return weights
