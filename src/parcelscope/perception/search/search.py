"""Find a photo's parcels: an overview locates them, and each is then judged from close up."""

from dataclasses import dataclass, field, replace

import numpy as np

from parcelscope.geometry import Box, Mask, Orient, Transform, box_iou
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import SIDE, Network
from parcelscope.perception.search.looks import Candidate, Look
from parcelscope.perception.search.windows import LEAST_WINDOW, close_window, tiles
from parcelscope.photo import Photo

MOST_LOOKS = 400
MIRROR = Orient((SIDE, SIDE), 2)


@dataclass(frozen=True)
class Parcel:
    """What the search concluded about one candidate. `mask` is the candidate's, less what other parcels have."""

    candidate: Candidate
    mask: Mask
    score: float
    seen_close: bool  # if not, it cannot be judged


@dataclass
class Search:
    """The looks at one photo. `transforms` has the mapping from the photo to each."""

    photo: Photo
    network: Network
    thresholds: Thresholds
    transforms: list[Transform] = field(default_factory=list)

    def look(self, window: Box) -> Look:
        view = self.photo.view(window, SIDE, SIDE)
        self.transforms.append(view.transform)
        return Look(self.photo, window, view, self.network(view.pixels))

    def parcels(self, overview: Look) -> list[Parcel]:
        """Every parcel in the photo, best first, starting from a look at all of it."""
        checked: list[Parcel] = []
        self._check_all(self._survey(overview), checked)
        for leftover in overview.leftovers([parcel.mask for parcel in self._reported(checked)]):
            if (again := self.close_up(leftover.box)[0]) is not None:
                checked.append(_confirmed(leftover, again))
        return self._reported(checked)

    def leaves_some_out(self, overview: Look, parcels: list[Parcel]) -> bool:
        """Whether a large area clearly looks like parcels, and yet belongs to none of these."""
        large = self.thresholds.small * self.photo.box.area
        leftovers = overview.leftovers([parcel.mask for parcel in parcels])
        return any(one.score >= self.thresholds.clear and one.mask.area > large for one in leftovers)

    def close_up(self, box: Box, *, may_widen: bool = True) -> tuple[Candidate | None, list[Candidate]]:
        """The parcel at `box` in a look of its own, if that look shows it; and the other candidates in that look."""
        if self._spent:
            return None, []
        shown = self.look(close_window(box, self.photo.box, self.thresholds.context)).candidates(self.thresholds)
        matches = [one for one in shown if _inside(one.box, box) > 0.5 or _inside(box, one.box) > 0.5]
        best = max(matches, key=lambda one: one.score * box_iou(box, one.box), default=None)
        if best is None or box_iou(box, best.box) < self.thresholds.same_parcel / 2:
            return None, shown
        if best.sides_cut and may_widen and best.score >= self.thresholds.parcel:  # `box` held only a part of it
            whole, others = self.close_up(best.box, may_widen=False)
            if whole is not None and whole.score >= self.thresholds.clear:
                return whole, others
        return self._steadied(best), [one for one in shown if one is not best]

    @property
    def _spent(self) -> bool:
        return len(self.transforms) >= MOST_LOOKS

    def _survey(self, look: Look, depth: int = 0) -> list[Candidate]:
        """The candidates in a look and, if its parcels are small, in its tiles."""
        found = look.candidates(self.thresholds)
        shares = [one.box.area / look.window.area for one in found if one.score >= self.thresholds.parcel]
        small = self.thresholds.small
        crowded = sum(share < small / 3 for share in shares) >= 6
        shows_little = depth == 0 and (max(shares, default=0) < small or len(shares) >= 6)
        has_more_detail = max(look.window.width, look.window.height) > 1.5 * SIDE
        if (crowded or shows_little) and has_more_detail and depth < 3:
            for tile in tiles(look.window):
                found += [one for one in self._survey(self.look(tile), depth + 1) if one.sides_cut < 2]
        return found

    def _check_all(self, candidates: list[Candidate], checked: list[Parcel]) -> None:
        """Add each candidate to `checked`, unless it is there already. Whole ones go first, then the best."""
        waiting = list(candidates)
        while waiting:
            candidate = max(waiting, key=lambda one: (not one.sides_cut, one.score))
            waiting.remove(candidate)
            if not any(self._covers(parcel, candidate) for parcel in checked):
                parcel, neighbours = self._check(candidate)
                checked.append(parcel)
                # From close up, what seemed to be one parcel may be two.
                waiting += [one for one in neighbours if one.score >= self.thresholds.parcel and not one.sides_cut]

    def _check(self, candidate: Candidate) -> tuple[Parcel, list[Candidate]]:
        """Judge a candidate from close up. Also returns the other candidates that this brought into view."""
        is_clear = candidate.score >= self.thresholds.clear
        window = close_window(candidate.box, self.photo.box, self.thresholds.context)
        is_close = 2 * window.area >= candidate.look.window.area and not candidate.sides_cut
        if is_clear and is_close and not self._is_borderline(candidate):
            return Parcel(candidate, candidate.mask, candidate.score, seen_close=True), []
        again, neighbours = self.close_up(candidate.box)
        if again is not None and again.sides_cut < 2:  # or else it is part of something larger, such as the belt
            return _confirmed(candidate, again), neighbours
        # Keep a clear candidate. Also keep one that there was no look left for: dropping it could allow release.
        score = max(candidate.score, self.thresholds.parcel) if self._spent else candidate.score * is_clear
        return Parcel(candidate, candidate.mask, score, seen_close=False), neighbours

    def _is_parcel(self, parcel: Parcel) -> bool:
        """A weak detection is clutter. It is kept if it is wrecked or cannot be judged, so that a person sees it."""
        side, least_side = parcel.mask.area**0.5, self.thresholds.least_side
        if side < LEAST_WINDOW / 2:  # a speck
            return False
        needs_a_person = (
            parcel.candidate.severity > self.thresholds.wrecked or not parcel.seen_close or side < least_side
        )
        return parcel.score >= (self.thresholds.parcel if needs_a_person else self.thresholds.clear)

    def _is_borderline(self, candidate: Candidate) -> bool:
        plainly_sound = candidate.severity <= self.thresholds.sound and candidate.packaging != "mailer"
        return not plainly_sound and candidate.severity < self.thresholds.wrecked

    def _steadied(self, candidate: Candidate) -> Candidate:
        """Where the verdict is close, average it with a mirrored look, so that chance decides less."""
        if not self._is_borderline(candidate) or candidate.score < self.thresholds.parcel:
            return candidate
        view = candidate.look.view
        self.transforms.append(Transform((*view.transform.steps, MIRROR)))
        mirrored = self.network(np.ascontiguousarray(view.pixels[:, ::-1]))
        return replace(candidate, look=candidate.look.averaged_with(mirrored))

    def _covers(self, parcel: Parcel, candidate: Candidate) -> bool:
        """Whether a candidate is a parcel that was already checked, or a part of one that is better established."""
        known = parcel.candidate
        if known.box & candidate.box is None:
            return False
        if known.look is not candidate.look and box_iou(known.box, candidate.box) > self.thresholds.same_parcel:
            return True
        is_better = parcel.score > candidate.score or (candidate.sides_cut > 0 and self._is_parcel(parcel))
        return is_better and 2 * (candidate.mask - parcel.mask).area < candidate.mask.area

    def _reported(self, checked: list[Parcel]) -> list[Parcel]:
        """Give each pixel to one parcel, best first. One that is left with under half of itself was a duplicate."""
        kept: list[Parcel] = []
        for parcel in sorted(checked, key=lambda one: -one.score):
            mask = parcel.mask
            for other in kept:
                if parcel.candidate.box & other.candidate.box:
                    mask -= other.mask
            if self._is_parcel(parcel) and 2 * mask.area > parcel.mask.area:
                kept.append(replace(parcel, mask=mask))
        return kept


def _confirmed(from_afar: Candidate, close: Candidate) -> Parcel:
    """The close look counts most. The wider one still tells a parcel from a rectangle that is part of the scene."""
    return Parcel(close, close.mask, (from_afar.score + 3 * close.score) / 4, seen_close=True)


def _inside(part: Box, whole: Box) -> float:
    """The share of `part` that lies in `whole`."""
    shared = part & whole
    return shared.area / part.area if shared else 0
