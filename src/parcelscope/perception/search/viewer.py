"""The looks that are taken at one photo, and what a closer one shows of a box."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from parcelscope.geometry import Box, Orient, Transform, box_iou
from parcelscope.perception.decode.damage import pooled_severity
from parcelscope.perception.decode.instances import patch_coverage
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import SIDE, Network
from parcelscope.perception.search.looks import Candidate, Look
from parcelscope.perception.search.windows import close_window
from parcelscope.photo import Photo

MOST_LOOKS = 400
MIRROR = Orient((SIDE, SIDE), 2)


class CloseUp(NamedTuple):
    """The candidate at a box, if the look shows one there, and the look's other candidates."""

    match: Candidate | None
    others: list[Candidate]


@dataclass
class Viewer:
    """Takes the looks at one photo. `transforms` has the mapping from the photo to each."""

    photo: Photo
    network: Network
    thresholds: Thresholds
    transforms: list[Transform] = field(default_factory=list)

    @property
    def spent(self) -> bool:
        return len(self.transforms) >= MOST_LOOKS

    def look(self, window: Box, side: int = SIDE, *, every_patch: bool = False) -> Look:
        """A look at `window`. Unless `every_patch`, the network drops the background after its first blocks.

        The overview and its tiles take every patch, because a wreck can pass for background in those blocks.
        """
        view = self.photo.view(window, side, side)
        self.transforms.append(view.transform)
        background = -np.inf if every_patch else self.thresholds.background
        return Look(self.photo, window, view, self.network(view.pixels, background))

    def window_for(self, box: Box) -> Box:
        return close_window(box, self.photo.box, self.thresholds.context)

    def glance(self, box: Box, side: int) -> CloseUp:
        """A small look at `box`, `side` pixels wide."""
        if self.spent:
            return CloseUp(None, [])
        return self._matched(box, self.look(self.window_for(box), side))

    def close_up(self, box: Box) -> CloseUp:
        """A full look at `box`, and a wider one if the box held only a part of a parcel."""
        first = self._examined(box)
        if first.match and first.match.sides_cut and first.match.score >= self.thresholds.parcel:
            wider = self._examined(first.match.box)
            if wider.match and wider.match.score >= self.thresholds.clear:
                return wider
        return first

    def steadied(self, candidate: Candidate) -> Candidate:
        """Where one look is not enough to release it, average its severity with that of a mirrored close look."""
        if not self._needs_a_second_look(candidate):
            return candidate
        window = self.window_for(candidate.box)
        view = self.photo.view(window, SIDE, SIDE)
        self.transforms.append(Transform((*view.transform.steps, MIRROR)))
        outputs = self.network(np.ascontiguousarray(view.pixels[:, ::-1]), -np.inf)
        on_parcel = Look(self.photo, window, view, outputs).cells_in([candidate.mask])[:, ::-1]
        severity = pooled_severity(outputs.severity, patch_coverage(on_parcel), candidate.packaging)
        return replace(candidate, second_opinion=severity)

    def _needs_a_second_look(self, candidate: Candidate) -> bool:
        thresholds = self.thresholds
        if candidate.mask.area < thresholds.least_side**2:  # too small to judge anyway
            return False
        if candidate.packaging == "mailer":  # one look can miss a small tear altogether
            return candidate.severity < thresholds.sound_mailer + thresholds.borderline
        return abs(candidate.severity - thresholds.suspect) < thresholds.borderline

    def _examined(self, box: Box) -> CloseUp:
        """A full look at `box`. It is taken again with every patch if a part of the parcel was dropped."""
        if self.spent:
            return CloseUp(None, [])
        window = self.window_for(box)
        seen = self._matched(box, self.look(window))
        if seen.match and not seen.match.is_examined and seen.match.score >= self.thresholds.parcel:
            return self._matched(box, self.look(window, every_patch=True))
        return seen

    def _matched(self, box: Box, look: Look) -> CloseUp:
        shown = look.candidates(self.thresholds)
        overlapping = [one for one in shown if _inside(one.box, box) > 0.5 or _inside(box, one.box) > 0.5]
        best = max(overlapping, key=lambda one: one.score * box_iou(box, one.box), default=None)
        if best is None or box_iou(box, best.box) < self.thresholds.same_parcel / 2:
            return CloseUp(None, shown)
        return CloseUp(best, [one for one in shown if one is not best])


def _inside(part: Box, whole: Box) -> float:
    """The share of `part` that lies in `whole`."""
    shared = part & whole
    return shared.area / part.area if shared else 0
