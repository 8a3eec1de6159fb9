"""One pass of the network over a window on the photo, and the parcels that it shows, in the photo's pixels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parcelscope.evidence import PACKAGINGS, DamageRegion, Packaging
from parcelscope.geometry import Box, Mask
from parcelscope.perception.decode.damage import marks
from parcelscope.perception.decode.instances import Instance, instances, patch_coverage, sigmoid, unclaimed
from parcelscope.perception.decode.outlines import trace
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import GRID, SIDE, Array, Outputs
from parcelscope.photo import Photo, View


@dataclass(frozen=True, eq=False)
class Look:
    photo: Photo
    window: Box
    view: View
    outputs: Outputs[Array]

    def to_photo(self, shares: Array) -> Array:
        """Points (n, 2), from shares of the look to the photo's pixels."""
        return self.view.transform.inverse().apply(shares * SIDE)

    def candidates(self, thresholds: Thresholds) -> list["Candidate"]:
        """The parcels in this look, best first. Kept here, they would form a cycle that holds the photo in memory."""
        return self._outlined(instances(self.outputs, thresholds))

    def leftovers(self, claimed: Sequence[Mask]) -> list["Candidate"]:
        """What looks like part of a parcel here, and lies outside all these masks."""
        cells = self.outputs.pixels.shape[-1]
        steps = (np.arange(cells) + 0.5) / cells
        columns, rows = self.to_photo(np.column_stack([steps, steps])).T
        taken = np.zeros((cells, cells), bool)
        for mask in claimed:
            taken |= mask.sample(rows, columns)
        return self._outlined(unclaimed(self.outputs, taken))

    def averaged_with(self, mirrored: Outputs[Array]) -> "Look":
        """This look, with what it says of damage averaged with the outputs for its mirror image."""
        own = self.outputs
        outputs = own._replace(
            severity=(own.severity + mirrored.severity.reshape(GRID, GRID)[:, ::-1].ravel()) / 2,
            hidden=(own.hidden + mirrored.hidden.reshape(GRID, GRID)[:, ::-1].ravel()) / 2,
            damage=(own.damage + mirrored.damage[..., ::-1]) / 2,
            kinds=(own.kinds + mirrored.kinds[..., ::-1]) / 2,
        )
        return replace(self, outputs=outputs)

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

    @cached_property
    def box(self) -> Box:
        return Box.around(np.concatenate(self.outlines))

    @cached_property
    def mask(self) -> Mask:
        return Mask.from_polygons(self.outlines, self.look.photo.width, self.look.photo.height)

    @property
    def sides_cut(self) -> int:
        """How many edges of its look it touches, not counting those that are the photo's own."""
        window, frame = np.array(self.look.window), np.array(self.look.photo.box)
        quarter_patch = np.tile(window[2:] - window[:2], 2) / GRID / 4
        touches = np.abs(np.array(self.box) - window) < quarter_patch
        return int(np.count_nonzero(touches & (np.abs(window - frame) > 1)))

    @cached_property
    def severity(self) -> float:
        """A logit that lies near the parcel's worst patch, but does not rest on that one alone."""
        return float(np.log(self._mean(np.exp(self.look.outputs.severity.astype(float)))))

    @property
    def hidden(self) -> float:
        return float(self._mean(sigmoid(self.look.outputs.hidden)))

    @property
    def familiarity(self) -> float:
        return float(self._mean(self.look.outputs.familiarity))

    @property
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
