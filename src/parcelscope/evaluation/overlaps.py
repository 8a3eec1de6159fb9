"""Which objects of two data sets overlap, and by how much."""

from typing import Any, NamedTuple

import numpy as np
from hotcoco import primitives
from numpy.typing import NDArray

from parcelscope.datasets import Dataset
from parcelscope.datasets.objects import Floats, Indices
from parcelscope.evaluation.figures import Shape
from parcelscope.geometry import Box, Mask

TOUCHING = 0.1  # the IoU below which two objects have nothing to do with each other, as in TIDE


class Pairs(NamedTuple):
    """Pairs of a predicted row and a labelled row. For a crowd, `iou` is the share of the prediction inside it."""

    found: Indices
    truth: Indices
    iou: Floats

    def take(self, which: Any) -> "Pairs":
        return Pairs(self.found[which], self.truth[which], self.iou[which])


def mask_or_box(dataset: Dataset, row: int) -> Mask:
    """An object's mask, or its filled box if it has none."""
    image, box = dataset.images[dataset.objects.image[row]], dataset.objects.box(row)
    if mask := dataset.objects.mask_of(row):
        return mask
    inside = box and box & Box(0, 0, image.width, image.height)  # a huge box would take much memory to fill
    return Mask.from_polygons([inside.corners] if inside else [], image.width, image.height)


def rle_masks(dataset: Dataset) -> list[Any]:
    return [mask_or_box(dataset, row).rle for row in range(len(dataset.objects))]


def overlapping(reference: Dataset, predictions: Dataset, shape: Shape, least: float) -> Pairs:
    """Return every pair of a prediction and a label with an IoU of `least` or more, in order of image."""
    truth_rows, truth_starts = reference.objects.by_image(len(reference))
    found_rows, found_starts = predictions.objects.by_image(len(reference))
    truth_shapes = _shapes(reference, shape).take(truth_rows, axis=0)
    found_shapes = _shapes(predictions, shape).take(found_rows, axis=0)
    crowd = reference.objects.crowd[truth_rows]
    found, truth, ious = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], [np.zeros(0)]
    for image in range(len(reference)):
        predicted = slice(found_starts[image], found_starts[image + 1])
        labelled = slice(truth_starts[image], truth_starts[image + 1])
        if predicted.start == predicted.stop or labelled.start == labelled.stop:
            continue
        if shape == "box":
            matrix = primitives.bbox_iou(found_shapes[predicted], truth_shapes[labelled], crowd[labelled])
        else:
            matrix = primitives.mask_iou(list(found_shapes[predicted]), list(truth_shapes[labelled]), crowd[labelled])
        rows, columns = np.nonzero(matrix >= least)
        found.append(found_rows[predicted][rows])
        truth.append(truth_rows[labelled][columns])
        ious.append(matrix[rows, columns])
    return Pairs(np.concatenate(found), np.concatenate(truth), np.concatenate(ious))


def _shapes(dataset: Dataset, shape: Shape) -> NDArray[Any]:
    return dataset.objects.xywh if shape == "box" else np.array(rle_masks(dataset))
