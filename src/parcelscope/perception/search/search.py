"""Find a photo's parcels. An overview locates them, a glance sorts out the faint ones, and a full look judges each."""

from dataclasses import dataclass, field, replace

from parcelscope.geometry import Mask, box_iou
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import SIDE
from parcelscope.perception.search.looks import Candidate, Look
from parcelscope.perception.search.viewer import CloseUp, Viewer
from parcelscope.perception.search.windows import LEAST_WINDOW, tiles

SPECK = (LEAST_WINDOW / 2) ** 2  # the area of a box in pixels; nothing smaller is reported


@dataclass(frozen=True)
class Parcel:
    """What the search concluded about one candidate. `mask` is the candidate's, less what other parcels have."""

    candidate: Candidate
    mask: Mask
    score: float
    seen_close: bool  # if not, it cannot be judged


@dataclass(frozen=True)
class Found:
    parcels: list[Parcel]  # best first
    complete: bool  # false if the search stopped at a wreck
    unseparated: bool = False  # an area that looks like parcels belongs to none of these, and is large or unchecked


@dataclass
class Search:
    """Chooses the looks at one photo, and concludes from them."""

    viewer: Viewer
    thresholds: Thresholds
    glance_side: int
    _checked: list[Parcel] = field(default_factory=list)

    def run(self, overview: Look) -> Found:
        """Find every parcel, starting from a look at the whole photo."""
        complete = self._check_all(self._survey(overview)) and not self._shows_a_wreck()
        parcels = self._reported()
        unseparated = False
        if complete and (leftovers := overview.leftovers([parcel.mask for parcel in parcels])):
            for leftover in leftovers:
                self._check_leftover(leftover)
            parcels = self._reported()
            leftovers = overview.leftovers([parcel.mask for parcel in parcels])
            unseparated = any(self.viewer.spent or self._is_large_and_clear(one) for one in leftovers)
        return Found([self._steadied(parcel) for parcel in parcels], complete, unseparated)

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
                in_tile = self._survey(self.viewer.look(tile, every_patch=True), depth + 1)
                found += [one for one in in_tile if one.sides_cut < 2]
        return found

    def _check_all(self, candidates: list[Candidate]) -> bool:
        """Check each candidate that is not known already. Whole ones go first, then the best.

        Returns false if weak ones were left unchecked because of a wreck. Only a release has to be earned, and most
        weak candidates around a wreck are its own flaps and scraps.
        """
        waiting = [one for one in candidates if not self._is_faint(one) or one.mask.area >= SPECK]
        complete = True
        while waiting:
            candidate = max(waiting, key=lambda one: (not one.sides_cut, one.score))
            waiting.remove(candidate)
            if candidate.score < self.thresholds.parcel and self._shows_a_wreck():
                complete = False
            elif not any(self._covers(parcel, candidate) for parcel in self._checked):
                parcel, neighbours = self._check(candidate)
                self._checked.append(parcel)
                # From close up, what seemed to be one parcel may be two.
                waiting += [one for one in neighbours if not self._is_faint(one) and one.sides_cut < 2]
        return complete

    def _check(self, candidate: Candidate) -> tuple[Parcel, list[Candidate]]:
        """Judge a candidate from close up. Also returns the other candidates that this brought into view."""
        if self._is_close_enough(candidate):
            return Parcel(candidate, candidate.mask, candidate.score, seen_close=True), []
        if self._is_faint(candidate):
            again, neighbours = self._after_a_glance(candidate)
        else:
            again, neighbours = self.viewer.close_up(candidate.box)
        if again is not None and again.sides_cut < 2:  # or else it is part of something larger, such as the belt
            return _confirmed(candidate, again), neighbours
        return self._unconfirmed(candidate), neighbours

    def _check_leftover(self, leftover: Candidate) -> None:
        """A leftover that is a sound part of something larger, such as a side of a known parcel, is passed over."""
        again = self._after_a_glance(leftover).match
        if again is not None and (again.sides_cut < 2 or again.severity > self.thresholds.suspect):
            self._checked.append(_confirmed(leftover, again))

    def _after_a_glance(self, candidate: Candidate) -> CloseUp:
        """A full look, unless a glance shows that the candidate is clutter. One that looks wrecked always gets it."""
        glanced, neighbours = self.viewer.glance(candidate.box, self.glance_side)
        if glanced is not None:
            looks_damaged = glanced.severity > self.thresholds.suspect and not self._is_faint(glanced)
            if looks_damaged or glanced.score >= self.thresholds.parcel:
                return self.viewer.close_up(glanced.box)
        if candidate.severity > self.thresholds.wrecked:
            return self.viewer.close_up(candidate.box)
        return CloseUp(None, neighbours)

    def _unconfirmed(self, candidate: Candidate) -> Parcel:
        """Keep a clear candidate. Also keep one that there was no look left for: dropping it could allow release."""
        score = candidate.score if candidate.score >= self.thresholds.clear else 0
        if self.viewer.spent:
            score = max(candidate.score, self.thresholds.parcel)
        return Parcel(candidate, candidate.mask, score, seen_close=False)

    def _steadied(self, parcel: Parcel) -> Parcel:
        return replace(parcel, candidate=self.viewer.steadied(parcel.candidate)) if parcel.seen_close else parcel

    def _is_faint(self, candidate: Candidate) -> bool:
        return candidate.score < self.thresholds.parcel / 2

    def _is_close_enough(self, candidate: Candidate) -> bool:
        """Whether a look of its own would show little more than the look that it was found in."""
        share = self.viewer.window_for(candidate.box).area / candidate.look.window.area
        needed = 0.5 if candidate.score >= self.thresholds.clear else 0.9
        return share >= needed and not candidate.sides_cut and candidate.is_examined

    def _is_large_and_clear(self, leftover: Candidate) -> bool:
        large = self.thresholds.small * self.viewer.photo.box.area
        return leftover.score >= self.thresholds.clear and leftover.mask.area > large

    def _is_parcel(self, parcel: Parcel) -> bool:
        return parcel.score >= self.thresholds.parcel and parcel.candidate.box.area >= SPECK

    def _shows_a_wreck(self) -> bool:
        """Whether the largest parcel so far is wrecked. A smaller one may lie outside the station's zone."""
        largest = max(filter(self._is_parcel, self._checked), key=lambda one: one.candidate.box.area, default=None)
        return largest is not None and largest.seen_close and largest.candidate.severity > self.thresholds.wrecked

    def _covers(self, parcel: Parcel, candidate: Candidate) -> bool:
        """Whether a candidate is a parcel that was already checked, or a part of one that is better established."""
        known = parcel.candidate
        if known.box & candidate.box is None:
            return False
        if known.look is not candidate.look and box_iou(known.box, candidate.box) > self.thresholds.same_parcel:
            return True
        is_better = parcel.score > candidate.score or (candidate.sides_cut > 0 and self._is_parcel(parcel))
        return is_better and 2 * (candidate.mask & parcel.mask).area > candidate.mask.area

    def _reported(self) -> list[Parcel]:
        """Give each pixel to one parcel, best first. One that is left with under half of itself was a duplicate."""
        kept: list[Parcel] = []
        for parcel in sorted(filter(self._is_parcel, self._checked), key=lambda one: -one.score):
            mask = parcel.mask
            for other in kept:
                if parcel.candidate.box & other.candidate.box:
                    mask -= other.mask
            if 2 * mask.area > parcel.mask.area:
                kept.append(replace(parcel, mask=mask))
        return kept


def _confirmed(from_afar: Candidate, close: Candidate) -> Parcel:
    """The close look counts most. The wider one still tells a parcel from a rectangle that is part of the scene."""
    return Parcel(close, close.mask, (from_afar.score + 3 * close.score) / 4, seen_close=True)
