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


@dataclass
class Search:
    """The looks at one photo."""

    photo: Photo
    network: Callable[[Array], Outputs[Array]]
    thresholds: Thresholds
    looks: list[Look] = field(default_factory=list)

    @property
    def transforms(self) -> tuple[Transform, ...]:
        return tuple(look.view.transform for look in self.looks)

    @property
    def spent(self) -> bool:
        return len(self.looks) >= MOST_LOOKS

    def look(self, window: Box) -> Look:
        view = self.photo.view(window, SIDE, SIDE)
        self.looks.append(Look(self.photo, window, view, self.network(view.pixels), self.thresholds.candidate))
        return self.looks[-1]

    def parcels(self) -> list[Seen]:
        """Best first."""
        waiting = sorted(self._survey(self.photo.box, depth=0), key=lambda find: -find.score)
        handled: list[Find] = []
        parcels: list[Seen] = []
        for find in waiting:
            if not any(_same(find, other) for other in handled) and not any(_part_of(find, seen) for seen in parcels):
                seen, nearby = self._confirm(find)
                parcels.append(seen)
                handled += [find, seen.find]
                # From close up, what seemed one parcel may be two.
                others = (other for other in nearby if other is not seen.find)
                waiting += [other for other in others if other.score >= self.thresholds.parcel and not other.sides_cut]
        # A weak find is clutter, unless it may be damaged: then a person should see it.
        least = self.thresholds.sound_parcel, self.thresholds.parcel
        return _share_out([seen for seen in parcels if seen.score >= least[seen.severity > 0]])

    def closer(self, box: Box, score: float) -> tuple[Find | None, list[Find]]:
        """The parcel that was found at `box` with this score, in a look of its own; and all that this look found."""
        if self.spent:
            return None, []
        size = np.array([box.width, box.height])
        context = 1.1 if box.area > 0.4 * self.photo.box.area else CONTEXT
        size = np.maximum(np.sqrt(size * size.max()) * context, 32)
        look = self.look(self.photo.box.window(box.corners.mean(0), size))
        nearby = look.finds()
        # What runs off two sides of its own close-up is part of something larger: a label, a face or the belt.
        finds = [find for find in nearby if find.sides_cut < 2]
        pieces = [find for find in finds if find.score >= self.thresholds.parcel and _inside(find.box, box) > 0.7]
        if len(pieces) > 1 and score > pieces[0].score:  # surer whole than apart: the flaps of one carton
            return look.joined(pieces, score), nearby
        best = max(finds, key=lambda find: box_iou(box, find.box), default=None)
        return (best if best and box_iou(box, best.box) >= 0.3 else None), nearby

    def _survey(self, window: Box, depth: int) -> list[Find]:
        """Finds in a window and, where it is crowded or shows little, in its tiles."""
        finds = self.look(window).finds()
        likely = [find.box.area / window.area for find in finds if find.score >= self.thresholds.parcel]
        crowded = sum(share < SMALL for share in likely) >= CROWD
        unsettled = depth == 0 and (max(likely, default=0) < 5 * SMALL or len(likely) >= CROWD)
        if (crowded or unsettled) and depth < 3 and max(window.width, window.height) > 1.5 * SIDE:
            for tile in _tiles(window):
                finds += [find for find in self._survey(tile, depth + 1) if not find.sides_cut]
        return finds

    def _confirm(self, find: Find) -> tuple[Seen, list[Find]]:
        """The parcel, and the finds of its second look if it needed one."""
        low, high = self.thresholds.borderline
        large = find.box.area >= LARGE * find.look.window.area
        if large and find.score >= self.thresholds.clear and not low < find.severity < high:
            return Seen(find, find.mask, find.score, find.severity, close=True), []
        again, nearby = self.closer(find.box, find.score)
        if again is None:
            # A clear find stands, as does any that there was no look left for: dropped, it could not rule out release.
            stands = self.spent or find.score >= self.thresholds.clear
            score = find.score * (1 if stands else 0.75)
            return Seen(find, find.mask, score, find.severity, close=large), nearby
        severity = (find.severity + again.severity) / 2 if large else again.severity
        return Seen(again, again.mask, (find.score + 3 * again.score) / 4, severity, close=True), nearby


def _tiles(window: Box) -> Iterator[Box]:
    """Overlapping windows, about square, that cover this one at a larger scale."""
    size = np.array([window.width, window.height])
    side = max(min(size.max() / (2 - OVERLAP), size.min()), size.max() / 8)
    counts = [max(1, math.ceil((length / side - OVERLAP) / (1 - OVERLAP) - 0.2)) for length in size]
    tile = size / (np.array(counts) * (1 - OVERLAP) + OVERLAP)
    for place in np.ndindex(*counts):
        corner = window.corners[0] + tile * (1 - OVERLAP) * place
        yield Box(*corner, *(corner + tile))


def _inside(part: Box, whole: Box) -> float:
    return shared.area / part.area if (shared := part & whole) else 0


def _same(a: Find, b: Find) -> bool:
    """Whether two looks found one parcel."""
    return a.look is not b.look and a.box & b.box is not None and box_iou(a.box, b.box) > 0.5


def _part_of(find: Find, seen: Seen) -> bool:
    """Whether a find lies on a parcel that is better established."""
    return (
        seen.score > find.score
        and _inside(find.box, seen.find.box) > 0.8
        and (find.mask - seen.mask).area < 0.3 * find.mask.area
    )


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
