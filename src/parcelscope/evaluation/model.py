"""Measuring one model by box, by instance mask and by semantic map, as far as the data allows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from parcelscope.datasets import Dataset, DatasetError
from parcelscope.datasets.dataset import LABEL_MAPS
from parcelscope.datasets.objects import Floats
from parcelscope.evaluation.figures import Interval, ModelFigures, Settings
from parcelscope.evaluation.instances import InstanceMeasure

if TYPE_CHECKING:
    from parcelscope.evaluation.semantic import SemanticMeasure


class ModelMeasure:
    """Measures `predictions`, which are aligned with `reference`. `box`, `mask` or `semantic` is None if unused."""

    def __init__(self, reference: Dataset, predictions: Dataset, settings: Settings) -> None:
        self.predictions = predictions
        self.notes = list(predictions.notes)
        self.box: InstanceMeasure | None = None
        self.mask: InstanceMeasure | None = None
        self.semantic: SemanticMeasure | None = None
        maps = LABEL_MAPS in (reference.format, predictions.format)
        predictions = self._scored(predictions, quietly=maps)
        if not maps:
            self._measure_instances(reference, predictions.keeping(~predictions.objects.crowd), settings)
        if settings.semantic:
            from parcelscope.evaluation import semantic  # OpenCV, which boxes do not need

            self.semantic = semantic.SemanticMeasure(reference, predictions, settings.min_score)
            for dataset in (reference, predictions):
                self._note(dataset, "objects with no mask, painted as filled boxes", (~dataset.objects.outlined).sum())

    def figures(self, intervals: dict[str, Interval]) -> ModelFigures:
        box, mask = (measure.figures() if measure else None for measure in (self.box, self.mask))
        semantic = self.semantic.figures() if self.semantic else None
        return ModelFigures(str(self.predictions.source), box, mask, semantic, intervals)

    def resample(self, weights: Floats) -> dict[str, Floats]:
        """Return the figures for the bootstrap, under names such as "box.map_50"."""
        measures = {"box": self.box, "mask": self.mask, "semantic": self.semantic}
        return {
            f"{kind}.{name}": values
            for kind, measure in measures.items()
            if measure
            for name, values in measure.resample(weights).items()
        }

    def _measure_instances(self, reference: Dataset, predictions: Dataset, settings: Settings) -> None:
        truth, found = reference.objects, predictions.objects
        self.box = InstanceMeasure(reference, predictions, "box", settings)
        if truth.outlined.any() and (found.outlined.any() or not len(found)):
            self.mask = InstanceMeasure(reference, predictions, "mask", settings)
            self._note(reference, "labels with no mask, ignored in the mask figures", (~truth.outlined).sum())
            self._note(predictions, "predictions with no mask, measured as filled boxes", (~found.outlined).sum())
        if np.bincount(found.image).max(initial=0) > settings.max_detections:
            _, sizes = np.unique(found.image * len(predictions.classes) + found.label, return_counts=True)
            over = (sizes - settings.max_detections).clip(min=0).sum()
            self._note(predictions, "predictions that AP leaves out, being over the cap (--max-detections)", over)

    def _scored(self, predictions: Dataset, quietly: bool) -> Dataset:
        """Give every object the score 1 if none has a score. Refuse a mix."""
        score = predictions.objects.score
        if np.isfinite(score).all():
            return predictions
        if not np.isnan(score).all():
            place = f"object {np.argmin(np.isfinite(score))}, counting from 0"
            raise DatasetError(predictions.source, "has no finite score, though other objects have one", place)
        if not quietly:
            self._note(
                predictions, "objects with no score, each given 1, so that AP depends on their order", len(score)
            )
        return replace(predictions, objects=replace(predictions.objects, score=np.ones_like(score)))

    def _note(self, dataset: Dataset, what: str, number: int | np.integer) -> None:
        if number:
            self.notes.append(f"{dataset.source}: {what}: {number}")
