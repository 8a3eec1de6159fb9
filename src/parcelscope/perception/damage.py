"""The damage regions on one parcel."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from parcelscope.evidence import DamageKind, DamageRegion
from parcelscope.geometry import Box, Mask
from parcelscope.perception.look import OUTSIDE, Look, sigmoid
from parcelscope.perception.network import Array
from parcelscope.perception.outlines import trace
from parcelscope.perception.outputs import KINDS, SIDE
from parcelscope.perception.search import Seen
from parcelscope.perception.thresholds import Thresholds

CELLS = 64
LEAST_CELLS = 5
NEARBY = 21  # cells
DETAIL = 2  # the weight of a look at part of a parcel, against 1 for the look at all of it
BREACHES = [KINDS.index(kind) for kind in ("hole", "tear", "open")]
THIN = [KINDS.index(kind) for kind in ("hole", "tear")]  # the kinds that can be finer than a patch
DETAIL_SIZE = 0.35  # of the side of a square as large as the parcel
LEAST_SHARE = 0.1  # of a patch of damage, for a kind to be a region of its own


def suspect(seen: Seen, thresholds: Thresholds) -> Box | None:
    """A window on the likeliest hole or tear that is too faint to mark, which a closer look can settle."""
    look, box = seen.find.look, seen.find.box
    if box.area < SIDE**2 or look.outputs.damage.max() + thresholds.breach <= thresholds.hint:
        return None
    logits, kinds = _weighed(look.outputs.damage, look.outputs.kinds, thresholds)
    logits = np.where(_on_parcel(seen, len(logits)), logits, OUTSIDE)
    peaks = logits == cv2.dilate(logits, np.ones((7, 7), np.uint8))
    hints = np.where(peaks & (kinds[THIN].sum(0) > 0.5) & (logits < _least_peak(seen, thresholds)), logits, OUTSIDE)
    if hints.max() <= thresholds.hint:
        return None
    row, column = np.unravel_index(hints.argmax(), hints.shape)
    [centre] = look.to_photo((np.array([[column, row]]) + 0.5) / len(hints))
    return box.window(centre, np.full(2, DETAIL_SIZE * box.area**0.5))


def regions(seen: Seen, details: Sequence[Look], thresholds: Thresholds) -> Iterator[DamageRegion]:
    """Regions that lie on the parcel's mask and do not overlap. `details` are closer looks at parts of it."""
    on_parcel, free, least_peak = _on_parcel(seen, CELLS), seen.mask, _least_peak(seen, thresholds)
    if max(look.outputs.damage.max() for look in (seen.find.look, *details)) + thresholds.breach < least_peak:
        return
    merged = _merged(seen.find.look, details)
    logits, kinds = _weighed(merged[0], merged[1:], thresholds)
    # On a carton that is creased all over, mark where it is worst: the edge follows the highest logit nearby.
    peaks = cv2.dilate(np.where(on_parcel, logits, OUTSIDE), np.ones((NEARBY, NEARBY), np.uint8))
    excess = logits - np.clip(peaks - thresholds.damage_depth, *thresholds.damage_edge)
    for patch in _parts((excess > 0) & on_parcel & (peaks > least_peak)):
        for part in _by_kind(patch, kinds):
            near = cv2.dilate(part.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
            outlines = trace(np.where(near, excess, -1).astype("f4"))
            mask = Mask.from_polygons(map(seen.find.look.to_photo, outlines), free.width, free.height) & free
            if box := mask.box:
                shares, free = kinds[:, part].mean(1), free - mask
                kind: DamageKind = KINDS[shares.argmax()] if shares.max() >= thresholds.kind else "other"
                yield DamageRegion(kind, box, round(float(sigmoid(merged[0, part].max())), 4), mask)


def _on_parcel(seen: Seen, cells: int) -> Array:
    return np.asarray(cv2.resize(seen.find.field, (cells, cells), interpolation=cv2.INTER_AREA) > 0)


def _least_peak(seen: Seen, thresholds: Thresholds) -> float:
    """A faint mark is believed on a parcel that looks damaged as a whole, and not on one that looks sound."""
    return max(thresholds.damage_peak - thresholds.damage_trust * seen.severity, thresholds.damage_edge[0] + 0.5)


def _weighed(damage: Array, kinds: Array, thresholds: Thresholds) -> tuple[Array, Array]:
    """The logits of damage, raised where it is a breach, and each kind's share of each cell."""
    shares = np.exp(kinds - kinds.max(0))
    shares /= shares.sum(0)
    return damage + thresholds.breach * shares[BREACHES].sum(0), shares


def _merged(main: Look, details: Sequence[Look]) -> Array:
    """(1 + kinds, CELLS, CELLS): the logits of all the parcel's looks, averaged in the frame of its own."""
    total, weights = np.zeros((1 + len(KINDS), CELLS, CELLS), "f4"), np.zeros((CELLS, CELLS), "f4")
    steps = (np.arange(CELLS) + 0.5) / CELLS
    diagonal = main.to_photo(np.column_stack([steps, steps]))
    for look in (main, *details):
        x, y = np.meshgrid(*(look.view.transform.apply(diagonal) / SIDE).astype("f4").T)
        # A detail counts most at its middle, where it sees what is around each point.
        weight = 1 if look is main else DETAIL * np.clip(6 * np.min([x, y, 1 - x, 1 - y], axis=0) + 0.3, 0, 1)
        for summed, logits in zip(total, (look.outputs.damage, *look.outputs.kinds), strict=True):
            cells = len(logits)
            summed += weight * cv2.remap(
                logits, x * cells - 0.5, y * cells - 0.5, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
        weights += weight
    return total / weights


def _parts(cells: Array) -> Iterator[Array]:
    count, parts, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    return (parts == number for number in range(1, count) if stats[number, cv2.CC_STAT_AREA] >= LEAST_CELLS)


def _by_kind(patch: Array, kinds: Array) -> list[Array]:
    """A hole in a crushed corner is a region of its own, and comes first, so that it is cut out of the crush."""
    present = np.bincount(kinds[:, patch].argmax(0), minlength=len(KINDS))
    kept = np.flatnonzero(present >= min(max(LEAST_SHARE * present.sum(), 3 * LEAST_CELLS), present.max()))
    named = kinds[kept].argmax(0)
    return sorted(
        (part for index in range(len(kept)) for part in _parts(patch & (named == index))), key=np.count_nonzero
    )
