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
    """Measures `predictions`, which are aligned with `reference`, pixel by pixel."""

    def __init__(self, reference: Dataset, predictions: Dataset, min_score: float) -> None:
        self.reference = reference
        self.predictions = predictions.keeping(predictions.objects.score >= min_score)
        # For each image and class: the pixels in the intersection and the union, of regions and of their boundaries.
        shape = (len(reference), len(predictions.classes))
        self._shared, self._union, self._edge_shared, self._edge_union = np.zeros((4, *shape))
        # For each image: the pixels that are right, that are background, that count, and that are ignored.
        self._right, self._background, self._counted, self._ignored = np.zeros((4, len(reference)))
        for image in range(len(reference)):
            self._count_pixels(image)

    def _count_pixels(self, image: int) -> None:
        truth, found = self.maps(image)
        counted = truth != IGNORED
        self._right[image] = np.count_nonzero(truth == found)
        self._background[image] = np.count_nonzero(truth == BACKGROUND)
        self._counted[image] = np.count_nonzero(counted)
        self._ignored[image] = counted.size - self._counted[image]
        depth = max(round(BAND * math.hypot(*truth.shape)), 1)
        for label in {*_labels_in(self.reference, image), *_labels_in(self.predictions, image)}:
            cell = image, label
            labelled, predicted = truth == label, found == label
            self._shared[cell], self._union[cell] = _overlap(labelled, predicted, counted)
            edges = _boundary(labelled, depth), _boundary(predicted, depth)
            self._edge_shared[cell], self._edge_union[cell] = _overlap(*edges, counted)

    def maps(self, image: int) -> tuple[LabelMap, LabelMap]:
        """Return the labelled and the predicted map of an image. Only the labelled one can have ignored pixels."""
        return _paint(self.reference, image), np.maximum(_paint(self.predictions, image), BACKGROUND)

    @property
    def error_share(self) -> Floats:
        """For each image, the pixels that are missed or extra, as a share of those that either map marks."""
        return np.nan_to_num(1 - ratio(self._shared.sum(axis=1), self._union.sum(axis=1)))

    def figures(self) -> SemanticFigures:
        union = self._union.sum(axis=0)
        iou = ratio(self._shared.sum(axis=0), union)
        boundary_iou = ratio(self._edge_shared.sum(axis=0), self._edge_union.sum(axis=0))
        by_photo = ratio(self._shared, self._union).T  # (classes, images)
        photo_iou = mean_of_defined(by_photo)
        crowd_classes = set(self.reference.objects.label[self.reference.objects.crowd].tolist())
        classes = {
            name: PixelFigures(
                iou=_known(iou[label]),
                boundary_iou=_known(boundary_iou[label]),
                photo_iou=_known(photo_iou[label]),
                photos_left_out=int(np.isnan(by_photo[label]).sum()),
            )
            for label, name in enumerate(self.predictions.classes)
            if union[label] or label not in crowd_classes
        }
        each_image_once = np.ones((1, len(self.reference)))
        overall = {name: _known(values[0]) for name, values in self.resample(each_image_once).items()}
        return SemanticFigures(
            **overall,
            baseline_accuracy=_known(float(ratio(self._background.sum(), self._counted.sum()))),
            ignored_pixels=int(self._ignored.sum()),
            classes_left_out=sum(own.iou is None for own in classes.values()),
            classes=classes,
            empty_rule=EMPTY_RULE,
        )

    def resample(self, weights: Floats) -> dict[str, Floats]:
        """Return the main figures as (resamples,) arrays. `weights` say how often each image counts."""
        return {
            "mean_iou": mean_of_defined(ratio(weights @ self._shared, weights @ self._union)),
            "mean_boundary_iou": mean_of_defined(ratio(weights @ self._edge_shared, weights @ self._edge_union)),
            "pixel_accuracy": ratio(weights @ self._right, weights @ self._counted),
        }


def _overlap(first: Flags, second: Flags, counted: Flags) -> tuple[int, int]:
    """Return the sizes of the intersection and the union, within the `counted` pixels."""
    return int(np.count_nonzero(first & second & counted)), int(np.count_nonzero((first | second) & counted))


def _labels_in(dataset: Dataset, image: int) -> Indices:
    return np.asarray(dataset.objects.label[dataset.objects.image == image])


def _paint(dataset: Dataset, image: int) -> LabelMap:
    """Paint crowds first, then objects from large to small, so that damage lies on top of its parcel."""
    objects, info = dataset.objects, dataset.images[image]
    labels = np.full((info.height, info.width), BACKGROUND, dtype=np.int32, order="F")
    rows = np.flatnonzero(objects.image == image)
    for row in rows[np.lexsort((-objects.area[rows], ~objects.crowd[rows]))].tolist():
        labels[mask_or_box(dataset, row).to_array()] = IGNORED if objects.crowd[row] else objects.label[row]
    return labels


def _boundary(region: Flags, depth: int) -> Flags:
    """The pixels of `region` within `depth` of its edge. The frame's edge counts as one."""
    square = np.ones((2 * depth + 1, 2 * depth + 1), np.uint8)
    by_column = region.T.view(np.uint8)  # as the maps lie in memory, so that OpenCV need not copy it
    core = cv2.erode(by_column, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.asarray(region & (core.T == 0))


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
