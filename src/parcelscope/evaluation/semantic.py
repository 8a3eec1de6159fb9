"""The figures for semantic maps, where each pixel has one class and objects are not told apart."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from parcelscope.datasets import Dataset
from parcelscope.datasets.objects import Flags, Floats, Indices
from parcelscope.evaluation.bootstrap import mean_of_defined, ratio
from parcelscope.evaluation.figures import PixelFigures, SemanticFigures
from parcelscope.evaluation.overlaps import mask_or_box

BACKGROUND, IGNORED = -1, -2
BAND = 0.02  # of the diagonal: the depth of the boundary, as in Cheng et al.'s Boundary IoU
EMPTY_RULE = (
    "A class that is in neither map has no IoU, and is left out of each mean; one that is in only one map scores 0. "
    "Background is not a class."
)

LabelMap = NDArray[np.int32]


class SemanticMeasure:
    """One model's aligned `predictions` against `reference`, from pixel counts kept for each image."""

    def __init__(self, reference: Dataset, predictions: Dataset, min_score: float) -> None:
        self.reference = reference
        self.predictions = predictions.keeping(predictions.objects.score >= min_score)
        self._regions = np.zeros((4, len(reference), len(predictions.classes)))  # shared, union; the same of boundaries
        self._pixels = np.zeros((4, len(reference)))  # right, background, counted, ignored
        for image in range(len(reference)):
            truth, found = self.maps(image)
            counted = truth != IGNORED
            sets = (truth == found, truth == BACKGROUND, counted, ~counted)
            self._pixels[:, image] = [np.count_nonzero(pixels) for pixels in sets]
            for label in {*_labels_in(reference, image), *_labels_in(self.predictions, image)}:
                regions = truth == label, found == label
                for first, (a, b) in ((0, regions), (2, map(_boundary, regions))):
                    overlap = [np.count_nonzero(pixels & counted) for pixels in (a & b, a | b)]
                    self._regions[first : first + 2, image, label] = overlap

    def maps(self, image: int) -> tuple[LabelMap, LabelMap]:
        """The reference's map and the prediction's. A prediction cannot have pixels ignored."""
        return _paint(self.reference, image), np.maximum(_paint(self.predictions, image), BACKGROUND)

    @property
    def error_share(self) -> Floats:
        """For each image, the pixels that are missed or extra, as a share of those that either map marks."""
        shared, union = self._regions[:2].sum(axis=2)
        return np.nan_to_num(1 - ratio(shared, union))

    def figures(self) -> SemanticFigures:
        by_photo, (shared, union, edge_shared, edge_union) = ratio(*self._regions[:2]).T, self._regions.sum(axis=1)
        columns = (ratio(shared, union), ratio(edge_shared, edge_union), mean_of_defined(by_photo))
        _, background, counted, ignored = self._pixels.sum(axis=1)
        crowds_only = set(self.reference.objects.label[self.reference.objects.crowd].tolist())
        classes = {
            name: PixelFigures(_known(iou), _known(boundary), _known(photo), int(np.isnan(by_photo[label]).sum()))
            for label, (name, iou, boundary, photo) in enumerate(zip(self.predictions.classes, *columns, strict=True))
            if union[label] or label not in crowds_only
        }
        whole = {name: _known(values[0]) for name, values in self.resample(np.ones((1, len(self.reference)))).items()}
        return SemanticFigures(
            **whole,
            baseline_accuracy=_known(float(ratio(background, counted))),
            ignored_pixels=int(ignored),
            classes_left_out=sum(own.iou is None for own in classes.values()),
            classes=classes,
            empty_rule=EMPTY_RULE,
        )

    def resample(self, weights: Floats) -> dict[str, Floats]:
        """The main figures, (resamples,) each, when every image counts as often as `weights` say."""
        shared, union, edge_shared, edge_union = weights @ self._regions
        right, _, counted, _ = self._pixels @ weights.T
        return {
            "mean_iou": mean_of_defined(ratio(shared, union)),
            "mean_boundary_iou": mean_of_defined(ratio(edge_shared, edge_union)),
            "pixel_accuracy": ratio(right, counted),
        }


def _labels_in(dataset: Dataset, image: int) -> Indices:
    return np.asarray(dataset.objects.label[dataset.objects.image == image])


def _paint(dataset: Dataset, image: int) -> LabelMap:
    """Smaller objects lie on larger ones, as damage does on a parcel, and all of them on crowds."""
    objects, info = dataset.objects, dataset.images[image]
    labels = np.full((info.height, info.width), BACKGROUND, dtype=np.int32, order="F")
    rows = np.flatnonzero(objects.image == image)
    for row in rows[np.lexsort((-objects.area[rows], ~objects.crowd[rows]))].tolist():
        labels[mask_or_box(dataset, row).to_array()] = IGNORED if objects.crowd[row] else objects.label[row]
    return labels


def _boundary(region: Flags) -> Flags:
    """The pixels of `region` near its edge. The frame's edge counts as one."""
    depth = max(round(BAND * math.hypot(*region.shape)), 1)
    distance = cv2.distanceTransform(np.pad(region, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    return region & (distance <= depth)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
