"""A reference, and everything that is measured against it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from parcelscope.datasets import Dataset, DatasetError, align, group_numbers
from parcelscope.datasets.dataset import LABEL_MAPS
from parcelscope.datasets.objects import Floats
from parcelscope.evaluation import bootstrap
from parcelscope.evaluation.agreement import agreement
from parcelscope.evaluation.figures import Evaluation, ModelFigures, Reference, Settings
from parcelscope.evaluation.model import ModelMeasure

FEW_GROUPS = 20  # below this, percentile intervals are known to come out too narrow
MAX_PAIRS = 10_000_000  # labels times predictions in one photo: each pair has an IoU in memory


@dataclass(frozen=True)
class Study:
    """`Study.of(reference, predictions).evaluation()` gives the figures; the HTML report also draws on the study."""

    reference: Dataset
    model: ModelMeasure
    against: ModelMeasure | None
    second: Dataset | None
    settings: Settings

    @classmethod
    def of(
        cls,
        reference: Dataset,
        predictions: Dataset,
        settings: Settings | None = None,
        *,
        against: Dataset | None = None,
        second: Dataset | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> "Study":
        """`against` is another model's predictions, and `second` another person's labels.

        Predictions that have no scores are labels, so they also stand as the `second`.
        """
        if not reference.images or not reference.classes:
            raise DatasetError(reference.source, "has no labelled photos to measure against")
        settings = settings or Settings()
        if LABEL_MAPS in (reference.format, predictions.format):
            settings = replace(settings, semantic=True)
        first = _aligned(predictions, reference, renamed)
        other, labels = (None if more is None else _aligned(more, reference, renamed) for more in (against, second))
        if labels is None and len(first.objects) and np.isnan(first.objects.score).all() and not settings.semantic:
            labels = first
        model = ModelMeasure(reference, first, settings)
        return cls(
            reference, model, None if other is None else ModelMeasure(reference, other, settings), labels, settings
        )

    def evaluation(self) -> Evaluation:
        reference, groups = self.reference, group_numbers(self.reference)
        count = int(groups.max()) + 1
        notes = [*reference.notes, *self.model.notes]
        notes += self.against.notes if self.against else []
        notes += self.second.notes if self.second else []
        resamples = self.settings.resamples if count > 1 else 0
        if self.settings.resamples and count < FEW_GROUPS:
            outcome = "so the intervals are too narrow" if resamples else "so there are no intervals"
            notes.append(f"{reference.source}: too few independent groups of photos ({count}), {outcome}")

        def draws(model: ModelMeasure | None) -> dict[str, Floats]:
            return (
                bootstrap.resampled(model.resample, groups, resamples, self.settings.seed)
                if model and resamples
                else {}
            )

        ours, theirs = draws(self.model), draws(self.against)
        figures = self.model.figures(bootstrap.intervals(ours))
        objects = int((~reference.objects.crowd).sum())
        return Evaluation(
            **{field.name: getattr(figures, field.name) for field in fields(ModelFigures)},
            reference=Reference(
                str(reference.source), reference.format, len(reference), count, objects, reference.policy
            ),
            settings=self.settings,
            against=self.against.figures(bootstrap.intervals(theirs)) if self.against else None,
            differences=bootstrap.intervals({name: ours[name] - theirs[name] for name in ours if name in theirs}, -1),
            agreement=agreement(reference, self.second, self.settings.iou) if self.second else None,
            notes=list(dict.fromkeys(notes)),
        )


def _aligned(other: Dataset, reference: Dataset, renamed: Mapping[str, str] | None) -> Dataset:
    aligned = align(other, reference, renamed)
    ours, theirs = (np.bincount(one.objects.image, minlength=len(reference)) for one in (reference, aligned))
    if ours[worst := np.argmax(ours * theirs)] * theirs[worst] > MAX_PAIRS:
        cause = f"{theirs[worst]:,} objects against {ours[worst]:,} labels are over the limit of {MAX_PAIRS:,} pairs"
        raise DatasetError(other.source, cause, reference.images[worst].name)
    return aligned
