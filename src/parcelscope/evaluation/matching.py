"""One-to-one matching, and the kind of each error. hotcoco gives these only as totals, with no score filter."""

from dataclasses import dataclass

import numpy as np
from hotcoco import primitives

from parcelscope.datasets import Dataset
from parcelscope.datasets.objects import Flags, Floats, Indices
from parcelscope.evaluation.figures import Settings, Shape
from parcelscope.evaluation.overlaps import TOUCHING, Pairs, overlapping

ERRORS = ("duplicate", "poor overlap", "wrong class", "both", "background")
OUTCOMES = (*ERRORS, "right", "ignored")


@dataclass(frozen=True, slots=True, eq=False)
class Matches:
    """The result of matching.

    Attributes:
        reference: The labels.
        predictions: Those that pass the score filter.
        outcome: For each prediction, an index into `OUTCOMES`.
        missed: For each label, whether no prediction matched it.
    """

    reference: Dataset
    predictions: Dataset
    outcome: Indices
    missed: Flags

    @property
    def right(self) -> Flags:
        return np.asarray(self.outcome == OUTCOMES.index("right"))

    @property
    def wrong(self) -> Flags:
        return self.outcome < len(ERRORS)

    def counts_by(self, column: str, length: int) -> Indices:
        """Count right, wrong and missed objects for each "image" or "label". The result is (length, 3)."""
        found, truth = getattr(self.predictions.objects, column), getattr(self.reference.objects, column)
        chosen = (found[self.right], found[self.wrong], truth[self.missed])
        return np.column_stack([np.bincount(values, minlength=length) for values in chosen])


def match(reference: Dataset, predictions: Dataset, shape: Shape, settings: Settings) -> Matches:
    """Match predictions to labels of the same class, at an IoU of `settings.iou` or more, and classify the rest."""
    kept = predictions.keeping(predictions.objects.score >= settings.min_score)
    truth, found = reference.objects, kept.objects
    pairs = overlapping(reference, kept, shape, min(TOUCHING, settings.iou))
    crowd = truth.crowd[pairs.truth]
    close = pairs.iou >= settings.iou
    same = truth.label[pairs.truth] == found.label[pairs.found]
    eligible = pairs.take(same & close & ~crowd)
    if settings.matching == "score":
        chosen = by_score(eligible, found.score)
    else:
        chosen = optimal(eligible, found.image[eligible.found], np.ones(len(eligible.iou)))

    outcome = np.full(len(found), OUTCOMES.index("background"))
    for name, rows in (  # a later rule overrides an earlier one
        ("both", pairs.found[~crowd]),
        ("poor overlap", pairs.found[same & ~crowd]),
        ("wrong class", pairs.found[~same & close & ~crowd]),
        ("duplicate", eligible.found),
        ("ignored", pairs.found[same & close & crowd]),
        ("right", chosen.found),
    ):
        outcome[rows] = OUTCOMES.index(name)
    missed = ~truth.crowd
    missed[chosen.truth] = False
    return Matches(reference, kept, outcome, missed)


def by_score(pairs: Pairs, scores: Floats) -> Pairs:
    """COCO's rule: from the highest score down, each prediction takes the free label that it overlaps most."""
    ranked = pairs.take(np.lexsort((-pairs.truth, -pairs.iou, pairs.found, -scores[pairs.found])))
    taken: dict[int, int] = {}
    last = -1
    for place, (found, truth) in enumerate(zip(ranked.found.tolist(), ranked.truth.tolist(), strict=True)):
        if found != last and truth not in taken:
            taken[truth], last = place, found
    return ranked.take(list(taken.values()))


def optimal(pairs: Pairs, image: Indices, worth: Floats) -> Pairs:
    """Choose one-to-one pairs by the Hungarian method. `pairs` must be in order of `image`.

    The sum of `worth`, a whole number for each pair, is made as large as possible. The sum of IoU breaks ties.
    """
    if not len(image):
        return pairs
    chosen: list[int] = []
    image_starts = np.flatnonzero(np.diff(image)) + 1
    for places in np.split(np.arange(len(image)), image_starts):
        rows, columns = (np.unique(side[places], return_inverse=True)[1] for side in (pairs.found, pairs.truth))
        place_at = np.full((rows.max() + 1, columns.max() + 1), -1)
        place_at[rows, columns] = places
        gain = np.zeros(place_at.shape)
        gain[rows, columns] = worth[places] + pairs.iou[places] / (len(places) + 1)
        assigned = place_at[primitives.lsap(gain, maximize=True)]
        chosen += assigned[assigned >= 0].tolist()
    return pairs.take(chosen)
