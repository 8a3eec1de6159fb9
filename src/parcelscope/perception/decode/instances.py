"""The parcels in one look."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from parcelscope.geometry.overlap import iou_matrix
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import PATCH, Array, Outputs

CELLS_A_PATCH = PATCH // 2  # along a side of a mask
MARGIN = 0.12  # how far a mask may reach past its box, as a share of the box; training covers twice that
OUTSIDE = -8.0  # the logit of a pixel that is surely not the parcel's


@dataclass(frozen=True, eq=False)
class Instance:
    score: float
    mask_logits: Array  # (SIDE / 2, SIDE / 2), positive on the parcel


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def patch_coverage(mask_logits: Array) -> Array:
    """(patches,): the share of each patch that is inside the mask."""
    totals = cv2.integral((mask_logits > 0).view(np.uint8))[::CELLS_A_PATCH, ::CELLS_A_PATCH]
    by_row = totals[1:] - totals[:-1]
    return np.ravel((by_row[:, 1:] - by_row[:, :-1]) / CELLS_A_PATCH**2)


def instances(outputs: Outputs[Array], thresholds: Thresholds) -> list[Instance]:
    """The parcels that the patches agree on, best first. Their masks do not overlap."""
    scores = sigmoid(outputs.scores)
    boxes = np.clip(outputs.boxes, 0, 1).astype(float)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1e-4)  # a box needs an area
    proposals = [_proposal(outputs, scores, boxes, cluster) for cluster in _clusters(scores, boxes, thresholds)]
    return _without_overlap(_without_duplicates([one for one in proposals if one.score >= thresholds.candidate]))


def unclaimed(outputs: Outputs[Array], claimed: Array) -> Iterator[Instance]:
    """Each area outside the mask `claimed` that looks like part of a parcel, or like severe damage.

    A wreck has no shape on which the patches could agree, so it may show only in this way. An area's score is how much
    it looks like a parcel.
    """
    grid = len(claimed) // CELLS_A_PATCH
    on_parcel = (outputs.scores if outputs.foreground is None else outputs.foreground).reshape(grid, grid)
    damaged = cv2.GaussianBlur(outputs.severity.reshape(grid, grid), (3, 3), 0)  # one patch alone is noise
    on_parcel, damaged = cv2.resize(on_parcel, claimed.shape), cv2.resize(damaged, claimed.shape)
    suspect = ((on_parcel > 0) | (damaged > 0)) & ~claimed
    # Opening removes the rim, thinner than a patch, that is left around each claimed parcel.
    patch = np.ones((CELLS_A_PATCH, CELLS_A_PATCH), np.uint8)
    count, parts = cv2.connectedComponents(cv2.morphologyEx(suspect.view(np.uint8), cv2.MORPH_OPEN, patch))
    for number in range(1, count):
        part = parts == number
        yield Instance(float(sigmoid(on_parcel[part]).mean()), np.where(part, -OUTSIDE, OUTSIDE).astype("f4"))


def _clusters(scores: Array, boxes: Array, thresholds: Thresholds) -> Iterator[Array]:
    """Non-maximum suppression that keeps its groups: the indices of patches that propose much the same box."""
    left = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= thresholds.candidate)]
    while len(left):
        agree = iou_matrix(boxes[left[:1]], boxes[left])[0] >= thresholds.same_parcel
        yield left[agree]
        left = left[~agree]


def _proposal(outputs: Outputs[Array], scores: Array, boxes: Array, cluster: Array) -> Instance:
    """A cluster's mask, from the mean of its patches' kernels, cut off a little way outside their mean box."""
    weights = scores[cluster] ** 2 / (scores[cluster] ** 2).sum()
    box = weights @ boxes[cluster]
    channels, cells, _ = outputs.pixels.shape
    kernel = (weights @ outputs.kernels[cluster]).astype("f4")
    mask_logits = (kernel @ outputs.pixels.reshape(channels, -1)).reshape(cells, cells)
    reach = MARGIN * (box[2:] - box[:2] + CELLS_A_PATCH / cells)
    limits = np.concatenate([box[:2] - reach, box[2:] + reach]) * cells
    left, top, right, bottom = (max(round(limit), 0) for limit in limits.tolist())
    mask_logits[:top] = mask_logits[bottom:] = mask_logits[:, :left] = mask_logits[:, right:] = OUTSIDE

    # On a true parcel, every patch under the mask proposes this box, and not only those of the cluster.
    coverage = patch_coverage(mask_logits) ** 2
    agrees = np.minimum(iou_matrix(box[None], boxes)[0] / 0.8, 1)
    agreement = coverage @ (scores * agrees) / (coverage.sum() + 1e-9)
    return Instance(float(np.sqrt(scores[cluster].max() * agreement)), mask_logits)


def _without_duplicates(proposals: list[Instance]) -> list[Instance]:
    """Best first. A proposal that lies mostly on better ones is dropped."""
    kept: list[Instance] = []
    taken: Array = np.zeros((), bool)
    for proposal in sorted(proposals, key=lambda one: -one.score):
        inside = proposal.mask_logits > 0
        if 2 * np.count_nonzero(inside & ~taken) > np.count_nonzero(inside):
            kept.append(proposal)
            taken = taken | inside
    return kept


def _without_overlap(kept: list[Instance]) -> list[Instance]:
    """A pixel that two parcels claim goes to the one that is surer of it."""
    claims = [np.maximum(one.mask_logits, 0) * one.score for one in kept]
    separated = []
    for index, one in enumerate(kept):
        rival = np.max(claims[:index] + claims[index + 1 :], axis=0, initial=0)
        separated.append(Instance(one.score, (one.mask_logits - rival / one.score).astype("f4")))
    return separated
