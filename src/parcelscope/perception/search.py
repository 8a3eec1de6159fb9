"""Where to look. One clear, large parcel takes one look; small, crowded or doubtful ones take more."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from parcelscope.geometry import Box, Mask, Transform, box_iou
from parcelscope.perception.look import Find, Look
from parcelscope.perception.network import Array
from parcelscope.perception.outputs import SIDE, Outputs
from parcelscope.perception.thresholds import Thresholds
from parcelscope.photo import Photo

LARGE = 0.2  # of a look's area: damage on such a parcel can be seen without looking closer
SMALL = 0.015  # such a parcel suggests others that were missed
CROWD = 6
CONTEXT = 1.45  # a second look's size, over its parcel's
OVERLAP = 0.3  # between tiles
MOST_LOOKS = 400


@dataclass(frozen=True)
class Seen:
    """A parcel's best find, and its score and severity over all the looks at it."""

    find: Find
    mask: Mask
    score: float
    severity: float
    close: bool  # whether it was seen from near enough to judge
    details: tuple[Look, ...] = ()  # closer still, each on a part of it


@dataclass
class Search:
    """The looks at one photo."""

    photo: Photo
    network: Callable[[Array], Outputs[Array]]
    thresholds: Thresholds
    looks: list[Look] = field(default_factory=list)

    def look(self, window: Box) -> Look:
        view = self.photo.view(window, SIDE, SIDE)
        self.looks.append(Look(self.photo, window, view, self.network(view.pixels), self.thresholds.candidate))
        return self.looks[-1]

    def parcels(self) -> list[Seen]:
        """Best first."""
        waiting = sorted(self._survey(self.photo.box, depth=0), key=lambda find: -find.score)
        handled: list[Find] = []
        parcels = []
        while waiting:
            if any(_same(waiting[0], other) for other in handled):
                del waiting[0]
                continue
            find, before = waiting.pop(0), len(self.looks)
            parcels.append(seen := self._confirm(find))
            handled += [find, seen.find]
            for look in self.looks[before:]:  # from close up, what seemed one parcel may be two
                waiting += [
                    other
                    for other in look.finds
                    if other is not seen.find and other.score >= self.thresholds.parcel and not self._cut_off(other)
                ]
        kept = _share_out([seen for seen in parcels if seen.score >= self.thresholds.parcel])
        return [self._scrutinise(seen) for seen in kept]

    @property
    def transforms(self) -> tuple[Transform, ...]:
        return tuple(look.view.transform for look in self.looks)

    def _survey(self, window: Box, depth: int) -> list[Find]:
        """Finds in a window and, where it is crowded or shows little, in its tiles."""
        finds = list(self.look(window).finds)
        likely = [find.box.area / window.area for find in finds if find.score >= self.thresholds.parcel]
        crowded = sum(share < SMALL for share in likely) >= CROWD
        unsettled = depth == 0 and (max(likely, default=0) < 4 * SMALL or len(likely) >= CROWD)
        if (crowded or unsettled) and depth < 3 and max(window.width, window.height) > 1.5 * SIDE:
            for tile in _tiles(window):
                finds += [find for find in self._survey(tile, depth + 1) if not self._cut_off(find)]
        return finds

    def _cut_off(self, find: Find) -> bool:
        """Whether the find touches an edge of its look that is not the photo's edge."""
        window = find.look.window
        touches = np.abs(find.box.corners - window.corners) < 0.015 * np.array([window.width, window.height])
        return bool((touches & (np.abs(window.corners - self.photo.box.corners) > 1)).any())

    def _confirm(self, find: Find) -> Seen:
        low, high = self.thresholds.borderline
        large = find.box.area >= LARGE * find.look.window.area
        sure = find.score >= self.thresholds.clear and not low < find.severity < high
        if large and sure:
            return Seen(find, find.mask, find.score, find.severity, large)
        again = self.closer(find.box)
        if again is None:  # it stays, as a parcel that could not be judged, unless the first look was unsure too
            return Seen(
                find, find.mask, find.score * (1 if len(self.looks) >= MOST_LOOKS else 0.6), find.severity, False
            )
        severity = (find.severity + again.severity) / 2 if large else again.severity
        return Seen(again, again.mask, (find.score + 2 * again.score) / 3, severity, close=True)

    def _scrutinise(self, seen: Seen) -> Seen:
        """Where a parcel seems damaged but not plainly so, the cause is often a cut or a stain too fine for one look."""
        low, high = self.thresholds.subtle
        box = seen.find.box
        if low < seen.severity < high and box.area >= (3 * SIDE) ** 2 and len(self.looks) < MOST_LOOKS:
            return replace(seen, details=tuple(map(self.look, _tiles(box))))
        return seen

    def closer(self, box: Box) -> Find | None:
        """The parcel at `box`, in a look of its own."""
        if len(self.looks) >= MOST_LOOKS:
            return None
        size, frame = np.array([box.width, box.height]), np.array([self.photo.width, self.photo.height])
        context = 1.1 if box.area > 0.4 * self.photo.box.area else CONTEXT
        size = np.minimum(np.maximum(np.sqrt(size * size.max()) * context, 32), frame)
        corner = np.clip(box.corners.mean(0) - size / 2, 0, frame - size)
        finds = self.look(Box(*corner, *(corner + size))).finds
        best = max(finds, key=lambda find: box_iou(box, find.box), default=None)
        return best if best and box_iou(box, best.box) >= 0.3 else None


def _tiles(window: Box) -> Iterator[Box]:
    """Overlapping windows, about square, that cover this one at a larger scale."""
    size = np.array([window.width, window.height])
    side = max(min(size.max() / (2 - OVERLAP), size.min()), size.max() / 8)
    counts = [max(1, math.ceil((length / side - OVERLAP) / (1 - OVERLAP) - 0.2)) for length in size]
    tile = size / (np.array(counts) * (1 - OVERLAP) + OVERLAP)
    for place in np.ndindex(*counts):
        corner = window.corners[0] + tile * (1 - OVERLAP) * place
        yield Box(*corner, *(corner + tile))


def _same(a: Find, b: Find) -> bool:
    """Whether two looks found one parcel."""
    return a.look is not b.look and a.box & b.box is not None and box_iou(a.box, b.box) > 0.5


def _share_out(parcels: list[Seen]) -> list[Seen]:
    """Give each pixel to one parcel, best first. One that is left with under half of itself was a double."""
    kept: list[Seen] = []
    for seen in sorted(parcels, key=lambda seen: -seen.score):
        mask = seen.mask
        for other in kept:
            if seen.find.box & other.find.box:
                mask -= other.mask
        if mask.area > seen.mask.area / 2:
            kept.append(replace(seen, mask=mask))
    return kept
