"""Average precision with a weight on each image, for the bootstrap. hotcoco cannot resample groups of images."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from parcelscope.datasets.objects import Flags, Floats, Indices
from parcelscope.evaluation.bootstrap import ratio

RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, slots=True, eq=False)
class Ranking:
    """One class's predictions from the highest score down, as COCO matched them at each IoU threshold."""

    image: Indices  # (n,)
    right: Flags  # (thresholds, n)
    ignored: Flags  # (thresholds, n)
    labels: Floats  # (images,), how many objects each holds

    def average_precision(self, weights: Floats) -> Floats:
        """Return (resamples, thresholds) for `weights` of (resamples, images). NaN if a resample has no label."""
        weight = weights[:, self.image]  # (resamples, n)
        labels = (weights @ self.labels)[:, None]  # (resamples, 1)
        seen = weight.cumsum(axis=1)
        result = []
        for right, ignored in zip(self.right, self.ignored, strict=True):
            # Precision peaks only at right predictions, so the curve is needed only there.
            at = np.flatnonzero(right)
            ignored_so_far = np.pad(weight[:, ignored].cumsum(axis=1), ((0, 0), (1, 0)))
            skipped = ignored_so_far[:, ignored.cumsum()[at]]
            hits = weight[:, at].cumsum(axis=1)
            precision = hits / np.maximum(seen[:, at] - skipped, 1)
            envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            # Each right prediction stands for the recall points that it is the first to reach.
            reached = np.searchsorted(RECALLS, hits / np.maximum(labels, 1), side="right")
            result.append((np.diff(reached, axis=1, prepend=0) * envelope).sum(axis=1))
        return ratio(np.column_stack(result), len(RECALLS) * (labels > 0))


def rankings(cells: list[dict[str, Any]], image_ids: Indices) -> list[Ranking]:
    """Return a ranking for each class. `cells` come from `CocoRun.matches`."""
    by_class = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell["image_id"]):
        by_class[cell["category_id"]].append(cell)
    return [_ranking(own, np.argsort(image_ids)) for own in by_class.values()]


def _ranking(cells: list[dict[str, Any]], by_id: Indices) -> Ranking:
    image = by_id[[cell["image_id"] - 1 for cell in cells]]
    order = np.argsort([-score for cell in cells for score in cell["dtScores"]], kind="stable")
    matched, ignored = (
        np.hstack([np.reshape(cell[key], (10, len(cell["dtScores"]))) > 0 for cell in cells])[:, order]
        for key in ("dtMatches", "dtIgnore")
    )
    labels = np.bincount(image, [len(cell["gtIgnore"]) - sum(cell["gtIgnore"]) for cell in cells], len(by_id))
    ranked = image.repeat([len(cell["dtScores"]) for cell in cells])[order]
    return Ranking(ranked, matched & ~ignored, ignored, labels.astype(np.float64))
