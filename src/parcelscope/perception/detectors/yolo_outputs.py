"""Recognising and decoding the output of a YOLO or RT-DETR export.

Exports seldom say which layout they use, and several layouts can have the same shape: (300, 6) is finished detections,
or RT-DETR with two classes, or YOLOv5 with one. So the layout is read from the values that the network gives for a
blank picture. An output that fits no layout is refused, because a misread one silently finds nothing.

    Layout      Shape               A row holds
    YOLOv8      (4 + classes, n)    centre and size in pixels, then a score for each class
    YOLOv5      (n, 5 + classes)    the same, with an objectness before the scores
    NMS-free    (n, 6)              corners in pixels, score, class
    RT-DETR     (n, 4 + classes)    centre and size as shares of the input, then a score for each class
    RT-DETR     (n, 6)              the same box, then score and class (later Ultralytics versions)

A segmentation model adds mask coefficients to the end of each row.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Scores = Literal["for each class", "objectness and for each class", "score and class"]

MAX_QUERIES = 1000  # an output with more rows has one for every grid cell, not one for every object
MAX_SHARE = 1.5  # if no box value is larger, boxes are shares of the input and not pixels
ROUNDING = 0.01  # how far a score may stray outside 0 to 1 in a quantised model


@dataclass(frozen=True)
class Layout:
    """How to read an output.

    Attributes:
        classes: The number of classes.
        scores: What follows the box in a row.
        transposed: Whether each object is a column and not a row.
        is_rt_detr: Whether boxes are shares of the input. RT-DETR also takes a stretched picture, not a padded one.
        mask_coefficients: How many values at the end of a row are dropped.
    """

    classes: int
    scores: Scores
    transposed: bool = False
    is_rt_detr: bool = False
    mask_coefficients: int = 0

    @property
    def needs_nms(self) -> bool:
        return not self.is_rt_detr and self.scores != "score and class"

    def decode(self, output: Array, width: int, height: int) -> tuple[Array, Array, NDArray[np.int64]]:
        """Return corners (n, 4) in pixels of the `width` by `height` input, scores (n,) and class numbers (n,)."""
        rows = output.T if self.transposed else output
        boxes, rest = rows[:, :4], rows[:, 4 : rows.shape[1] - self.mask_coefficients]
        if self.is_rt_detr:
            boxes = boxes * np.array([width, height, width, height], np.float32)
        if self.is_rt_detr or self.needs_nms:
            centres, sizes = boxes[:, :2], boxes[:, 2:]
            boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
        if self.scores == "score and class":
            return boxes, rest[:, 0], rest[:, 1].astype(np.int64)
        by_class = rest if self.scores == "for each class" else rest[:, 1:] * rest[:, :1]
        return boxes, by_class.max(axis=1), by_class.argmax(axis=1)


def recognise(output: Array, metadata: Mapping[str, str], named_classes: int, mask_coefficients: int = 0) -> Layout:
    """Work out the layout of `output`, which has two dimensions.

    Args:
        output: What the network gave for a blank picture.
        metadata: The export's own description.
        named_classes: How many class names the export or the user gave, or 0.
        mask_coefficients: The number of mask prototypes of a segmentation model.

    Raises:
        ValueError: If no layout fits. The message says why.
    """
    height, width = output.shape
    says_finished = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
    says_rt_detr = metadata.get("head") == "RTDETRDecoder"
    fits_yolov8 = height == 4 + named_classes + mask_coefficients
    six_columns = width == 6 + mask_coefficients
    finished = six_columns and (
        says_finished or (not fits_yolov8 and _holds_class_numbers(output[:, 5], named_classes))
    )
    transposed = not finished and not says_rt_detr and height <= width
    rows = output.T if transposed else output
    after_box = rows[:, 4 : rows.shape[1] - mask_coefficients]
    in_shares = says_rt_detr or 0 < rows[:, :4].max(initial=0) <= MAX_SHARE

    scores: Scores
    if finished:
        scores, classes = "score and class", named_classes
    elif transposed or in_shares:
        scores, classes = "for each class", after_box.shape[1]
    else:
        scores, classes = "objectness and for each class", after_box.shape[1] - 1

    if finished and not named_classes:
        raise ValueError("it gives class numbers but no names; pass them with --names")
    if classes < 1 or named_classes not in (0, classes):
        raise ValueError(f"its output of shape {output.shape} does not fit {named_classes} named classes")
    if in_shares and (transposed or len(rows) > MAX_QUERIES):
        raise ValueError("its boxes are shares of the input, as in a model converted from TFLite; export it to ONNX")
    only_scores = after_box[:, :1] if finished else after_box
    if ((only_scores < -ROUNDING) | (only_scores > 1 + ROUNDING)).any():
        raise ValueError("its scores are not from 0 to 1; export it with its last activation")
    if not finished and not transposed and (rows[:, 2:4] < 0).any():
        raise ValueError("its boxes are still offsets in a grid, as YOLOX gives them; export it with decoding")
    return Layout(classes, scores, transposed, bool(in_shares), mask_coefficients)


def _holds_class_numbers(column: Array, named_classes: int) -> bool:
    """Scores come from a sigmoid, so a column of only whole numbers holds classes."""
    if not (column == column.round()).all():
        return False
    if named_classes:
        return bool(column.max(initial=0) < named_classes)
    return len(column) <= MAX_QUERIES  # the only score of a one-class YOLOv5 can round to 1 in every grid cell
