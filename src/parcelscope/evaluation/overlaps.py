"""Which objects of two data sets overlap, and by how much."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from hotcoco import primitives

from parcelscope.datasets import Dataset
from parcelscope.datasets.objects import Floats, Indices
from parcelscope.evaluation.figures import Shape
from parcelscope.geometry import Box, Mask

TOUCHING = 0.1  # the IoU below which two objects have nothing to do with each other, as in TIDE


class Pairs(NamedTuple):
    """Rows of two data sets' objects that lie in one image. Against a crowd, `iou` is the share that is inside it."""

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
    inside = box and box & Box(0, 0, image.width, image.height)  # drawing takes memory by the outline's length
    return Mask.from_polygons([inside.corners] if inside else [], image.width, image.height)


def outlines(dataset: Dataset) -> list[Any]:
    return [mask_or_box(dataset, row).rle for row in range(len(dataset.objects))]


def overlapping(reference: Dataset, predictions: Dataset, shape: Shape, least: float) -> Pairs:
    """Every pair with an IoU of `least` or more, in order of image."""
    truth_rows, truth_starts = reference.objects.by_image(len(reference))
    found_rows, found_starts = predictions.objects.by_image(len(reference))
    truth, found = (
        (dataset.objects.xywh if shape == "box" else np.array(outlines(dataset))).take(rows, axis=0)
        for dataset, rows in ((reference, truth_rows), (predictions, found_rows))
    )
    iou_of: Any = primitives.bbox_iou if shape == "box" else lambda a, b, c: primitives.mask_iou([*a], [*b], c)
    crowd = reference.objects.crowd[truth_rows]
    images, places, values = [], [np.zeros(0, np.int64)], [np.zeros(0)]
    for image, ((a, b), (c, d)) in enumerate(zip(pairwise(found_starts), pairwise(truth_starts), strict=True)):
        if a < b and c < d:
            matrix = iou_of(found[a:b], truth[c:d], crowd[c:d]).ravel()
            images.append(image)
            places.append((matrix >= least).nonzero()[0])
            values.append(matrix[places[-1]])
    image_of = np.repeat(np.array(images, dtype=np.int64), [len(kept) for kept in places[1:]])
    row, column = np.divmod(np.concatenate(places), np.diff(truth_starts)[image_of])
    return Pairs(
        found_rows[np.array(found_starts)[image_of] + row],
        truth_rows[np.array(truth_starts)[image_of] + column],
        np.concatenate(values),
    )
