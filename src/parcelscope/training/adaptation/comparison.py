"""Compares the adapted model with its parent. Both inspect the same photos, as in a real inspection."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from parcelscope.batch import map_in_order
from parcelscope.datasets import Dataset, Instance, Sample
from parcelscope.evaluation.figures import Settings
from parcelscope.evaluation.model import ModelMeasure
from parcelscope.evidence import Perception
from parcelscope.geometry import Mask
from parcelscope.perception import Model
from parcelscope.photo import read_photo
from parcelscope.training.recipe import Follow

from .labelled import PARCEL, Labelled
from .record import Figure, Where
from .stages import collected

COVERED = 0.1  # the share of a labelled region that must be marked for it to count as found
Cases = Sequence[tuple[Labelled, Perception]]
Measured = Iterator[tuple[str, int, float]]
"""Each figure's name, how many cases it rests on, and its value."""


def compare(on: Where, photos: Sequence[Labelled], parent: Model, child: Model, follow: Follow) -> list[Figure]:
    """Every figure that these labels allow."""

    def both(labelled: Labelled) -> tuple[Perception, Perception]:
        photo = read_photo(labelled.path)
        return parent.perceive(photo), child.perceive(photo)

    before, after = zip(*collected(f"Comparing: {on}", len(photos), map_in_order(both, photos), follow), strict=True)
    old, new = (_measure(list(zip(photos, seen, strict=True))) for seen in (before, after))
    return [
        Figure(name=name, on=on, cases=cases, before=first, after=second)
        for (name, cases, first), (*_, second) in zip(old, new, strict=True)
    ]


def _measure(cases: Cases) -> Measured:
    yield from _locating([(photo, seen) for photo, seen in cases if photo.teaches_locating])
    yield from _ranking([(photo, seen) for photo, seen in cases if photo.damaged is not None])
    yield from _marking(cases)


def _locating(cases: Cases) -> Measured:
    drawn = [parcel for photo, _ in cases for parcel in photo.parcels if parcel.confirmed]
    if not drawn:
        return
    truth, found = [], []
    for photo, seen in cases:
        labels = (Instance(PARCEL, one.box, one.mask, crowd=not one.confirmed) for one in photo.parcels)
        truth.append(Sample(photo.image, tuple(labels)))
        found.append(Sample(photo.image, tuple(Instance(PARCEL, one.box, one.mask, one.score) for one in seen.parcels)))
    reference, predictions = (Dataset.of(Path(), "COCO", samples, [PARCEL]) for samples in (truth, found))
    figures = ModelMeasure(reference, predictions, Settings()).figures({})
    shape, own = ("mask", figures.mask) if all(parcel.mask for parcel in drawn) else ("box", figures.box)
    assert own is not None
    yield f"parcel {shape} AP@.5", len(drawn), own.map_50 or 0
    yield f"parcel {shape} AP@[.5:.95]", len(drawn), own.map_50_95 or 0


def _ranking(cases: Cases) -> Measured:
    damaged = [bool(photo.damaged) for photo, _ in cases]
    scores = [max((parcel.damage_score for parcel in seen.parcels), default=0) for _, seen in cases]
    if rarer := min(damaged.count(True), damaged.count(False)):
        yield "damage AUROC", rarer, float(roc_auc_score(damaged, scores))


def _marking(cases: Cases) -> Measured:
    found, clean = [], []
    for photo, seen in cases:
        marked = Mask.empty(photo.image.width, photo.image.height)
        for region in (region for parcel in seen.parcels for region in parcel.damage):
            marked |= region.mask
        labelled = [region.region(photo.image) for region in photo.damage if region.confirmed]
        found += [(mask & marked).area >= COVERED * mask.area for mask in labelled]
        clean += [not marked.area] if photo.damaged is False else []
    for name, flags in {"damage regions found": found, "intact photos unmarked": clean}.items():
        if flags:
            yield name, len(flags), float(np.mean(flags))
