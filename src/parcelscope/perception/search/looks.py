"""One pass of the network over a window on the photo, and the parcels that it shows, in the photo's pixels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parcelscope.evidence import PACKAGINGS, DamageRegion, Packaging
from parcelscope.geometry import Box, Mask
from parcelscope.perception.decode.damage import marks, pooled_severity
from parcelscope.perception.decode.instances import Instance, instances, patch_coverage, sigmoid, unclaimed
from parcelscope.perception.decode.outlines import trace
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import PATCH, SIDE, Array, Outputs
from parcelscope.photo import Photo, View


@dataclass(frozen=True, eq=False)
class Look:
    photo: Photo
    window: Box
    view: View
    outputs: Outputs[Array]

    @property
    def side(self) -> int:
        return len(self.view.pixels)

    @property
    def is_glance(self) -> bool:
        return self.side < SIDE

    def to_photo(self, shares: Array) -> Array:
        """Points (n, 2), from shares of the look to the photo's pixels."""
        window = self.window
        return np.asarray(shares * (window.width, window.height) + (window.x_min, window.y_min))

    def candidates(self, thresholds: Thresholds) -> list["Candidate"]:
        """The parcels in this look, best first. Kept here, they would form a cycle that holds the photo in memory."""
        return self._outlined(instances(self.outputs, thresholds))

    def leftovers(self, claimed: Sequence[Mask]) -> list["Candidate"]:
        """What looks like part of a parcel here, and lies outside all these masks."""
        return self._outlined(unclaimed(self.outputs, self.cells_in(claimed)))

    def cells_in(self, masks: Sequence[Mask]) -> Array:
        """(side / 2, side / 2): whether each cell of the look lies in any of these masks."""
        cells = self.side // 2
        steps = (np.arange(cells) + 0.5) / cells
        columns, rows = self.to_photo(np.column_stack([steps, steps])).T
        inside = np.zeros((cells, cells), bool)
        for mask in masks:
            inside |= mask.sample(rows, columns)
        return inside

    def _outlined(self, found: Iterable[Instance]) -> list["Candidate"]:
        candidates = []
        for instance in found:
            if outlines := trace(instance.mask_logits, least=0.15):
                candidates.append(
                    Candidate(self, instance.score, instance.mask_logits, [*map(self.to_photo, outlines)])
                )
        return candidates


@dataclass(frozen=True, eq=False)
class Candidate:
    """A likely parcel, as one look shows it."""

    look: Look
    score: float
    mask_logits: Array  # over the look
    outlines: list[Array]  # in the photo's pixels
    second_opinion: float | None = None  # its severity in another look

    @cached_property
    def box(self) -> Box:
        return Box.around(np.concatenate(self.outlines))

    @cached_property
    def mask(self) -> Mask:
        return Mask.from_polygons(self.outlines, self.look.photo.width, self.look.photo.height)

    @cached_property
    def sides_cut(self) -> int:
        """How many edges of its look it touches, not counting those that are the photo's own."""
        window, frame = np.array(self.look.window), np.array(self.look.photo.box)
        quarter_patch = np.tile(window[2:] - window[:2], 2) * PATCH / self.look.side / 4
        touches = np.abs(np.array(self.box) - window) < quarter_patch
        return int(np.count_nonzero(touches & (np.abs(window - frame) > 1)))

    @cached_property
    def severity(self) -> float:
        own = pooled_severity(self.look.outputs.severity, self._coverage, self.packaging)
        return own if self.second_opinion is None else (own + self.second_opinion) / 2

    @property
    def is_examined(self) -> bool:
        """Whether a full look kept every patch that lies mostly on it."""
        kept = self.look.outputs.kept
        return not self.look.is_glance and (kept is None or bool(kept[self._coverage > 0.5].all()))

    @property
    def hidden(self) -> float:
        return float(self._mean(sigmoid(self.look.outputs.hidden)))

    @property
    def familiarity(self) -> float:
        return float(self._mean(self.look.outputs.familiarity))

    @cached_property
    def packaging(self) -> Packaging | None:
        logits = self.look.outputs.packaging
        return None if logits is None else PACKAGINGS[self._mean(logits).argmax()]

    def damage(self, within: Mask, thresholds: Thresholds) -> Iterator[DamageRegion]:
        """Its regions of damage, which lie inside `within` and do not overlap."""
        free = within
        for mark in marks(self.look.outputs, self.mask_logits, self.severity, thresholds):
            mask = Mask.from_polygons(map(self.look.to_photo, mark.outlines), free.width, free.height) & free
            if box := mask.box:
                free -= mask
                yield DamageRegion(mark.kind, box, round(mark.score, 4), mask)

    @cached_property
    def _coverage(self) -> Array:
        return patch_coverage(self.mask_logits)

    def _mean(self, patches: Array) -> Array:
        return np.asarray(np.average(patches, axis=0, weights=self._coverage))
