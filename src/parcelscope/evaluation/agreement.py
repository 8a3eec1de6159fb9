"""Where two people's labels of the same photos differ. Neither is assumed to be right."""

import numpy as np

from parcelscope.datasets import Dataset
from parcelscope.evaluation.figures import Agreement, Disagreement, Shape, share
from parcelscope.evaluation.matching import optimal
from parcelscope.evaluation.overlaps import TOUCHING, overlapping


def agreement(reference: Dataset, second: Dataset, iou: float) -> Agreement:
    """Compare two aligned sets of labels. Objects are paired to agree as often as possible."""
    reference, second = (dataset.keeping(~dataset.objects.crowd) for dataset in (reference, second))
    ours, theirs = reference.objects, second.objects
    shape: Shape = "mask" if ours.outlined.all() and theirs.outlined.all() else "box"
    pairs = overlapping(reference, second, shape, min(TOUCHING, iou))
    agrees = (ours.label[pairs.truth] == theirs.label[pairs.found]) & (pairs.iou >= iou)
    pairs = optimal(pairs, ours.image[pairs.truth], agrees.astype(np.float64))

    def describe(own: int | None, other: int | None, overlap: float | None = None) -> Disagreement | None:
        (our_class, our_box), (their_class, their_box) = _object(reference, own), _object(second, other)
        image = reference.images[theirs.image[other] if own is None else ours.image[own]].name
        sides = (our_class, their_class, our_box, their_box, overlap)
        if overlap is None:
            return Disagreement(image, "only in second" if own is None else "only in reference", *sides)
        if our_class != their_class:
            return Disagreement(image, "class", *sides)
        return Disagreement(image, "outline", *sides) if overlap < iou else None

    paired = list(map(describe, pairs.truth.tolist(), pairs.found.tolist(), pairs.iou.tolist()))
    alone = [describe(row, None) for row in np.setdiff1d(np.arange(len(ours)), pairs.truth).tolist()]
    alone += [describe(None, row) for row in np.setdiff1d(np.arange(len(theirs)), pairs.found).tolist()]
    agreed = pairs.iou[[difference is None for difference in paired]]
    differences = sorted(filter(None, paired + alone), key=lambda difference: difference.image)
    overall = share(len(agreed), len(agreed) + len(differences))
    return Agreement(str(second.source), shape, len(agreed), overall, share(agreed.sum(), len(agreed)), differences)


def _object(dataset: Dataset, row: int | None) -> tuple[str | None, list[float] | None]:
    if row is None:
        return None, None
    box = dataset.objects.box(row)
    return dataset.classes[dataset.objects.label[row]], list(box) if box else None
