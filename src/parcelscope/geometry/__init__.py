"""Boxes, masks, transforms and overlap. Nothing here knows of parcels.

One convention holds throughout: the origin is top left, and pixel `[row, column]` covers the
continuous square from `(column, row)` to `(column + 1, row + 1)`.
"""

from parcelscope.geometry.box import Box
from parcelscope.geometry.mask import Mask
from parcelscope.geometry.overlap import MaskScores, box_iou, mask_scores, nms
from parcelscope.geometry.transform import Crop, Orient, Resize, Transform

__all__ = ["Box", "Crop", "Mask", "MaskScores", "Orient", "Resize", "Transform", "box_iou", "mask_scores", "nms"]
