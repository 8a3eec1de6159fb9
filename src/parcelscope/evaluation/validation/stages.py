"""Measuring each stage of the workflow separately, so that a good overall result cannot hide a broken stage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from parcelscope.datasets import Dataset, Instance, Sample
from parcelscope.evaluation.figures import Settings, Shape, share
from parcelscope.evaluation.instances import InstanceMeasure
from parcelscope.evaluation.reliability import Bin, reliability
from parcelscope.evaluation.validation.record import Figure
from parcelscope.evaluation.validation.trials import Trial, site_weights
from parcelscope.evaluation.validation.truth import CONDITIONS, EMPTY
from parcelscope.record import ACTIONS, Action, Inspection, PhotoRecord
from parcelscope.report.checker import check_report

Reword = Callable[[Inspection], Inspection]
MAX_REWORDED = 20  # a language model takes seconds for each


def detection(trials: Sequence[Trial]) -> Iterator[Figure]:
    """Yield how often a parcel was found, and the average precision of boxes and masks."""
    occupied = [trial.inspection for trial in trials if trial.scan.condition != EMPTY]
    found = [all(photo.subjects for photo in one.photos) for one in occupied]
    yield _share("Detection", "Scans with a parcel found in every view", found)
    yield from _average_precision("Detection", "parcel", "box", trials)
    yield from _average_precision("Masks", "parcel", "mask", trials)
    yield from _average_precision("Masks", "damage", "mask", trials)


def calibration(trials: Sequence[Trial], base_rate: float) -> tuple[list[Figure], list[Bin]]:
    """Return the Brier scores of the model and of the base rate alone, and the bins of a reliability diagram."""
    given = [trial.inspection.assessment.p_severe for trial in trials]
    assessed = np.array([probability is not None for probability in given])
    p = np.array([probability for probability in given if probability is not None])
    severe = np.array([trial.scan.severe for trial in trials])[assessed]
    weights = site_weights(trials, base_rate)[assessed]

    def brier(name: str, forecast: object) -> Figure:
        value = np.average((severe.astype(float) - np.asarray(forecast)) ** 2, weights=weights) if len(p) else None
        return Figure(stage="Calibration", name=name, value=value, cases=len(p))

    figures = [_share("Calibration", "Scans given a probability", assessed.tolist())]
    figures += [brier("Brier score (lower is better)", p), brier("Brier score of the base rate alone", base_rate)]
    return figures, reliability(p, severe, bins=5, weights=weights)


def reports(trials: Sequence[Trial], reword: Reword | None) -> Iterator[Figure]:
    """Yield how many reports pass the checker. False reports are tried too, to show that it does refuse some."""
    inspections = [trial.inspection for trial in trials]
    yield _share("Reports", "Template reports that the record supports", list(map(_supported, inspections)))
    caught = [not check_report(one, _falsified(one)).passed for one in inspections]
    yield _share("Reports", "Reports with a false action that are refused", caught)
    if reword:
        reworded = [reword(one) for one in inspections[:MAX_REWORDED]]
        yield _share("Reports", "Reworded reports that the record supports", list(map(_supported, reworded)))
        kept = [sentence.author == "model" for one in reworded for sentence in one.report.sentences]
        yield _share("Reports", "Sentences reworded, the rest being the template's", kept)


def recommendations(trials: Sequence[Trial]) -> dict[str, dict[Action, int]]:
    """Count the scans for each labelled condition and recommended action."""
    pairs = [(trial.scan.condition, trial.inspection.recommendation.action) for trial in trials]
    table = {condition: {action: pairs.count((condition, action)) for action in ACTIONS} for condition in CONDITIONS}
    return {condition: row for condition, row in table.items() if any(row.values())}


def _average_precision(stage: str, label: str, shape: Shape, trials: Sequence[Trial]) -> Iterator[Figure]:
    """Measure `label`, "parcel" or "damage", on the photos where a person drew it. All damage is one class."""
    reference, predictions = [], []
    for trial in trials:
        for (image, shapes), photo in zip(trial.scan.views, trial.inspection.photos, strict=True):
            own = tuple(replace(one, label=label) for one in shapes if (one.label == "parcel") == (label == "parcel"))
            if any(not one.crowd and (shape == "box" or one.mask) for one in own):
                image = replace(image, id=None)
                reference.append(Sample(image, own))
                predictions.append(Sample(image, _predicted(photo, label)))
    values: tuple[float | None, ...] = (None, None)
    if reference:
        truth, found = (Dataset.of(Path(label), "records", samples, [label]) for samples in (reference, predictions))
        figures = InstanceMeasure(truth, found, shape, Settings()).figures()
        values = figures.map_50, figures.map_50_95
    for name, value in zip(("AP@.5", "AP@[.5:.95]"), values, strict=True):
        yield Figure(stage=stage, name=f"{label.capitalize()} {shape} {name}", value=value, cases=len(reference))


def _predicted(photo: PhotoRecord, label: str) -> tuple[Instance, ...]:
    regions = photo.parcels if label == "parcel" else [region for parcel in photo.parcels for region in parcel.damage]
    return tuple(Instance(label, one.box, one.mask, one.score) for one in regions)


def _supported(inspection: Inspection) -> bool:
    return check_report(inspection, inspection.report.text).passed


def _falsified(inspection: Inspection) -> str:
    """Return the report's text with a wrong action in it."""
    action = inspection.recommendation.action
    wrong = "hold" if action == "release" else "release"
    return inspection.report.text.replace(f"action is {action}", f"action is {wrong}")


def _share(stage: str, name: str, flags: Sequence[bool]) -> Figure:
    return Figure(stage=stage, name=name, value=share(sum(flags), len(flags)), cases=len(flags))
