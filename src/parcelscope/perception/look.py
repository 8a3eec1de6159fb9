"""One pass of the network over a window on the photo, and the parcels that it finds there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from parcelscope.geometry import Box, Mask, box_iou
from parcelscope.perception.network import Array
from parcelscope.perception.outlines import trace
from parcelscope.perception.outputs import GRID, POOLING, SIDE, Outputs
from parcelscope.photo import Photo, View

SAME_PARCEL = 0.55  # the IoU at which two patches' boxes mean one parcel
OUTSIDE = -8.0  # the logit of a pixel that is surely not the parcel's


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


@dataclass(frozen=True, eq=False)
class Look:
    photo: Photo
    window: Box
    view: View
    outputs: Outputs[Array]
    floor: float  # the least score of a find

    def to_photo(self, shares: Array) -> Array:
        return self.view.transform.inverse().apply(shares * SIDE)

    def finds(self) -> list["Find"]:
        """The parcels in this look, best first. Kept here, they would form a cycle that holds the photo in memory."""
        scores = sigmoid(self.outputs.scores)
        boxes = np.clip(self.outputs.boxes, 0, 1).astype(float)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1e-4)
        drafts = [self._draft(scores, boxes, voters) for voters in _factions(scores, boxes, self.floor)]
        kept, taken = [], np.zeros(self.outputs.pixels.shape[1:], bool)
        for score, field in sorted(drafts, key=lambda draft: -draft[0]):
            inside = field > 0
            if score >= self.floor and np.count_nonzero(inside & ~taken) > 0.4 * np.count_nonzero(inside):
                kept.append((score, field))
                taken |= inside
        finds = []
        for score, field in kept:
            # A pixel that two parcels claim goes to the one that is surer of it.
            rival = np.max([other * (rival_score * (other is not field)) for rival_score, other in kept], axis=0)
            own = (field - np.maximum(rival, 0) / score).astype("f4")
            if outlines := trace(own, least=0.15):
                finds.append(Find(self, score, own, [self.to_photo(outline) for outline in outlines]))
        return finds

    def joined(self, pieces: Sequence["Find"], score: float) -> "Find":
        """One parcel that covers the pieces and the gaps between them."""
        field = np.max([piece.field for piece in pieces], axis=0)
        field = cv2.morphologyEx(field, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        return Find(self, score, field, [self.to_photo(outline) for outline in trace(field)])

    def _draft(self, scores: Array, boxes: Array, voters: Array) -> tuple[float, Array]:
        """A parcel's score and mask logits, averaged over the patches that agree on it."""
        votes = scores[voters] ** 4 / (scores[voters] ** 4).sum()
        box = votes @ boxes[voters]
        field = np.tensordot((votes @ self.outputs.kernels[voters]).astype("f4"), self.outputs.pixels, 1)
        margin = 0.1 * (box[2:] - box[:2]) + 0.015
        left, top, right, bottom = (
            np.maximum(np.r_[box[:2] - margin, box[2:] + margin] * len(field), 0).round().astype(int)
        )
        field[:top] = field[bottom:] = field[:, :left] = field[:, right:] = OUTSIDE
        # A true parcel is backed by all the patches that it covers, and not only by those that proposed it.
        cover = _cover(field) ** 2
        backing = cover @ (scores * np.minimum(box_iou(box[None], boxes)[0] / 0.8, 1)) / (cover.sum() + 1e-9)
        return float(np.sqrt(scores[voters].max() * backing)), field


def _factions(scores: Array, boxes: Array, floor: float) -> Iterator[Array]:
    """Groups of patches that propose much the same box, each around the best patch that is left."""
    left = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= floor)]
    while len(left):
        agree = box_iou(boxes[left[:1]], boxes[left])[0] >= SAME_PARCEL
        yield left[agree]
        left = left[~agree]


def _cover(field: Array) -> Array:
    """(patches,): the share of each patch that is inside the mask."""
    return cv2.resize((field > 0).astype("f4"), (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()


@dataclass(frozen=True, eq=False)
class Find:
    """A parcel as one look saw it."""

    look: Look
    score: float
    field: Array  # mask logits over the look
    outlines: list[Array]  # in the photo's pixels

    @cached_property
    def box(self) -> Box:
        return Box.around(np.concatenate(self.outlines))

    @cached_property
    def mask(self) -> Mask:
        return Mask.from_polygons(self.outlines, self.look.photo.width, self.look.photo.height)

    @property
    def sides_cut(self) -> int:
        """How many edges of its look it touches, not counting those that are the photo's own."""
        window, frame = self.look.window, self.look.photo.box
        sides = zip(self.box, window, frame, (window.width, window.height) * 2, strict=True)
        return sum(abs(own - edge) < 0.015 * length and abs(edge - end) > 1 for own, edge, end, length in sides)

    @cached_property
    def severity(self) -> float:
        return float(np.log(self._mean(np.exp(POOLING * self.look.outputs.severity.astype(float)))) / POOLING)

    @property
    def hidden(self) -> float:
        return self._mean(sigmoid(self.look.outputs.hidden))

    @property
    def familiarity(self) -> float:
        return self._mean(self.look.outputs.familiarity)

    @cached_property
    def _patch_shares(self) -> Array:
        return _cover(self.field)

    def _mean(self, patches: Array) -> float:
        return float(np.average(patches, weights=self._patch_shares))
