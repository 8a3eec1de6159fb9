"""The damage regions on one parcel."""

from collections.abc import Iterator

import cv2
import numpy as np

from parcelscope.evidence import DamageKind, DamageRegion
from parcelscope.geometry import Mask
from parcelscope.perception.look import sigmoid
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
LEAST_SHARE = 0.1  # of a patch of damage, for a kind to be a region of its own


def regions(seen: Seen, thresholds: Thresholds) -> Iterator[DamageRegion]:
    """Regions that lie on the parcel's mask and do not overlap."""
    on_parcel, free = cv2.resize(seen.find.field, (CELLS, CELLS), interpolation=cv2.INTER_AREA) > 0, seen.mask
    # A faint mark is believed on a parcel that looks damaged as a whole, and not on one that looks sound.
    least_peak = max(thresholds.damage_peak - thresholds.damage_trust * seen.severity, thresholds.damage_edge[0] + 0.5)
    if max(look.outputs.damage.max() for look in (seen.find.look, *seen.details)) + thresholds.breach < least_peak:
        return
    merged = _merged(seen)
    kinds = np.exp(merged[1:] - merged[1:].max(0))
    kinds /= kinds.sum(0)
    logits = merged[0] + thresholds.breach * kinds[BREACHES].sum(0)
    # On a carton that is creased all over, mark where it is worst: the edge follows the highest logit nearby.
    peaks = cv2.dilate(np.where(on_parcel, logits, np.float32(-9)), np.ones((NEARBY, NEARBY), np.uint8))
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


def _merged(seen: Seen) -> Array:
    """(1 + kinds, CELLS, CELLS): the logits of all the parcel's looks, averaged in the frame of its own."""
    main = seen.find.look
    total, weights = np.zeros((1 + len(KINDS), CELLS, CELLS), "f4"), np.zeros((CELLS, CELLS), "f4")
    steps = (np.arange(CELLS) + 0.5) / CELLS
    diagonal = main.to_photo(np.column_stack([steps, steps]))
    for look in (main, *seen.details):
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
