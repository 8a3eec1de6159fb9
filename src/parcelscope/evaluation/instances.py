"""The figures for boxes, or for instance masks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from parcelscope.datasets import Dataset
from parcelscope.datasets.objects import Floats
from parcelscope.evaluation.bootstrap import mean_of_defined, ratio
from parcelscope.evaluation.coco import CocoRun
from parcelscope.evaluation.figures import ClassFigures, Counts, InstanceFigures, Settings, Shape
from parcelscope.evaluation.matching import ERRORS, match
from parcelscope.evaluation.rankings import Ranking, rankings


class InstanceMeasure:
    """One model's aligned `predictions` against `reference`."""

    def __init__(self, reference: Dataset, predictions: Dataset, shape: Shape, settings: Settings) -> None:
        if shape == "mask":  # a label that is only a box says nothing of pixels, so nothing there is right or wrong
            labels = reference.objects
            reference = replace(reference, objects=replace(labels, crowd=labels.crowd | ~labels.outlined))
        self.coco = CocoRun(reference, predictions, shape, settings.max_detections)
        with ThreadPoolExecutor(1) as pool:  # hotcoco lets go of the interpreter, so another core can match meanwhile
            summary = pool.submit(self.coco.summary)
            self.matches = match(reference, predictions, shape, settings)
            self._summary = summary.result()
        self._settings, self._classes = settings, predictions.classes

    def figures(self) -> InstanceFigures:
        tally = self.matches.tally("label", len(self._classes))
        classes = {}
        for label, name in enumerate(self._classes):
            precisions: list[Any] = [*self.coco.class_ap(label), Counts.of(*tally[label])]
            classes[name] = ClassFigures(*precisions)
        errors = np.bincount(self.matches.outcome, minlength=len(ERRORS)).tolist()
        unscored = {name: own.counts.false_positives for name, own in classes.items() if own.ap_50 is None}
        fields: list[Any] = [
            *self._summary,
            Counts.of(*tally.sum(axis=0)),
            dict(zip(ERRORS, errors, strict=False)) | {"missed": int(self.matches.missed.sum())},
            {name: number for name, number in unscored.items() if number},
            self.coco.error_costs() if self._settings.error_costs else None,
            classes,
        ]
        return InstanceFigures(*fields)

    def resample(self, weights: Floats) -> dict[str, Floats]:
        """The main figures, (resamples,) each, when every image counts as often as `weights` say."""
        right, wrong, missed = (weights @ self.matches.tally("image", weights.shape[1])).T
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
