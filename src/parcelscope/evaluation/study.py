"""`Study`, the entry point of evaluation: one reference, and everything that is measured against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from parcelscope.datasets import Dataset, DatasetError, align, group_numbers
from parcelscope.datasets.alignment import covered_splits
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
    """Predictions that have been matched to their reference. Make one with `Study.of`.

    Example:
        >>> from parcelscope.datasets import read_dataset
        >>> labels = read_dataset("export/")
        >>> result = Study.of(labels, read_dataset("predictions.json", like=labels)).evaluation()
        >>> result.box.counts.precision, result.box.counts.recall
        (1.0, 0.5)
    """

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
        every_split: bool = False,
    ) -> "Study":
        """Match `predictions` to `reference`.

        Args:
            reference: The labels.
            predictions: A model's predictions. If they have no scores, they are also compared as a `second`.
            settings: Thresholds and extras. By default, COCO's rules and no intervals.
            against: Another model's predictions, to compare with.
            second: Another person's labels of the same photos.
            renamed: New names for predicted classes.
            every_split: Also measure the reference's splits that have no predictions at all. They are left out by
                default, because a model is usually run on one split, and the others would count as missed.

        Raises:
            DatasetError: If the predictions cannot be matched to the reference.
        """
        if not reference.images or not reference.classes:
            raise DatasetError(reference.source, "has no labelled photos to measure against")
        settings = settings or Settings()
        if LABEL_MAPS in (reference.format, predictions.format):
            settings = replace(settings, semantic=True)
        photos = None if every_split else _photos_in_covered_splits(reference, [predictions, against])
        first = _aligned(predictions, reference, renamed, photos)
        other = None if against is None else _aligned(against, reference, renamed, photos)
        labels = None if second is None else _aligned(second, reference, renamed, photos)
        if photos is not None:
            reference = _narrowed(reference, photos)
        if labels is None and len(first.objects) and np.isnan(first.objects.score).all() and not settings.semantic:
            labels = first
        model = ModelMeasure(reference, first, settings)
        rival = None if other is None else ModelMeasure(reference, other, settings)
        return cls(reference, model, rival, labels, settings)

    def evaluation(self) -> Evaluation:
        """Compute all figures. This is what `evaluate --json` prints."""
        reference = self.reference
        groups = group_numbers(reference)
        count = int(groups.max()) + 1
        notes = [*reference.notes, *self.model.notes]
        notes += self.against.notes if self.against else []
        notes += self.second.notes if self.second else []
        resamples = self.settings.resamples if count > 1 else 0
        if self.settings.resamples and count < FEW_GROUPS:
            outcome = "so the intervals are too narrow" if resamples else "so there are no intervals"
            notes.append(f"{reference.source}: too few independent groups of photos ({count}), {outcome}")

        def draws(model: ModelMeasure | None) -> dict[str, Floats]:
            if model is None or not resamples:
                return {}
            return bootstrap.resampled(model.resample, groups, resamples, self.settings.seed)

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


def _photos_in_covered_splits(reference: Dataset, models: Sequence[Dataset | None]) -> list[int] | None:
    """Return the places of the photos in the splits that any model was run on, or None if that is all photos."""
    splits = {image.split for image in reference.images}
    if len(splits) < 2:
        return None
    covered = {split for model in models if model is not None for split in covered_splits(model, reference)}
    if not covered or covered == splits:
        return None
    return [number for number, image in enumerate(reference.images) if image.split in covered]


def _narrowed(reference: Dataset, photos: list[int]) -> Dataset:
    narrowed = reference.select(photos)
    splits = " and ".join(sorted({image.split or "no split" for image in narrowed.images}))
    note = (
        f"{reference.source}: measured on the {len(photos)} photos in {splits}, since the other splits have no "
        "predictions. To count those as missed, pass --split all"
    )
    return replace(narrowed, notes=(note, *narrowed.notes))


def _aligned(
    other: Dataset, reference: Dataset, renamed: Mapping[str, str] | None, photos: list[int] | None
) -> Dataset:
    aligned = align(other, reference, renamed)
    labels = np.bincount(reference.objects.image, minlength=len(reference))
    found = np.bincount(aligned.objects.image, minlength=len(reference))
    worst = np.argmax(labels * found)
    if labels[worst] * found[worst] > MAX_PAIRS:
        cause = f"{found[worst]:,} objects against {labels[worst]:,} labels are over the limit of {MAX_PAIRS:,} pairs"
        raise DatasetError(other.source, cause, reference.images[worst].name)
    return aligned if photos is None else aligned.select(photos)
