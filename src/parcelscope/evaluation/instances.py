"""The figures for boxes, or for instance masks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np

from parcelscope.datasets import Dataset
from parcelscope.datasets.objects import Floats
from parcelscope.evaluation.bootstrap import mean_of_defined, ratio
from parcelscope.evaluation.coco import CocoRun
from parcelscope.evaluation.figures import ClassFigures, Counts, InstanceFigures, Settings, Shape
from parcelscope.evaluation.matching import ERRORS, match
from parcelscope.evaluation.weighted_ap import Ranking, rankings


class InstanceMeasure:
    """Measures the boxes or masks of `predictions`, which are aligned with `reference`."""

    def __init__(self, reference: Dataset, predictions: Dataset, shape: Shape, settings: Settings) -> None:
        if shape == "mask":  # a label with no mask cannot judge a mask, so it is ignored like a crowd
            labels = reference.objects
            reference = replace(reference, objects=replace(labels, crowd=labels.crowd | ~labels.outlined))
        self.coco = CocoRun(reference, predictions, shape, settings.max_detections)
        with ThreadPoolExecutor(1) as pool:  # hotcoco releases the GIL, so both can run at once
            summary = pool.submit(self.coco.summary)
            self.matches = match(reference, predictions, shape, settings)
            self._summary = summary.result()
        self._settings, self._classes = settings, predictions.classes

    def figures(self) -> InstanceFigures:
        by_class = self.matches.counts_by("label", len(self._classes))
        classes = {
            name: ClassFigures(**self.coco.class_ap(label), counts=Counts.of(*by_class[label]))
            for label, name in enumerate(self._classes)
        }
        errors = {kind: int((self.matches.outcome == number).sum()) for number, kind in enumerate(ERRORS)}
        without_reference = {
            name: figures.counts.false_positives
            for name, figures in classes.items()
            if figures.ap_50 is None and figures.counts.false_positives
        }
        return InstanceFigures(
            **self._summary,
            counts=Counts.of(*by_class.sum(axis=0)),
            errors=errors | {"missed": int(self.matches.missed.sum())},
            false_positives_without_reference=without_reference,
            error_costs=self.coco.error_costs() if self._settings.error_costs else None,
            classes=classes,
        )

    def resample(self, weights: Floats) -> dict[str, Floats]:
        """Return the main figures as (resamples,) arrays. `weights` say how often each image counts."""
        right, wrong, missed = (weights @ self.matches.counts_by("image", weights.shape[1])).T
        by_class = np.reshape(
            [ranking.average_precision(weights) for ranking in self._rankings], (-1, len(weights), 10)
        )
        return {
            "map_50_95": mean_of_defined(by_class.mean(axis=2).T),
            "map_50": mean_of_defined(by_class[..., 0].T),
            "precision": ratio(right, right + wrong),
            "recall": ratio(right, right + missed),
        }

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return rankings(self.coco.matches(), self.coco.image_ids)
