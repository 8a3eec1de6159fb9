"""The damage regions on one parcel."""

from collections.abc import Iterator

import cv2
import numpy as np

from parcelscope.evidence import DamageKind, DamageRegion
from parcelscope.geometry import Mask
from parcelscope.perception.look import sigmoid
from parcelscope.perception.network import Array
from parcelscope.perception.outlines import trace
from parcelscope.perception.outputs import KINDS
from parcelscope.perception.search import Seen
from parcelscope.perception.thresholds import Thresholds

CELLS = 64
LEAST_CELLS = 5
LEAST_SHARE = 0.1  # of a patch of damage, for a kind to be a region of its own


def regions(seen: Seen, thresholds: Thresholds) -> Iterator[DamageRegion]:
    """Regions that lie on the parcel's mask and do not overlap."""
    outputs, size, free = seen.find.look.outputs, (CELLS, CELLS), seen.mask
    on_parcel = cv2.resize(seen.find.field, size, interpolation=cv2.INTER_AREA) > 0
    logits = cv2.resize(outputs.damage, size, interpolation=cv2.INTER_CUBIC)
    # A faint mark is believed on a parcel that looks damaged as a whole, and not on one that looks sound.
    least_peak = max(thresholds.damage_peak - thresholds.damage_trust * seen.severity, thresholds.damage_edge + 0.3)
    if not (logits[on_parcel] >= least_peak).any():
        return
    kinds = np.exp(np.stack([cv2.resize(kind, size) for kind in outputs.kinds - outputs.kinds.max(0)]))
    kinds /= kinds.sum(0)
    logits += thresholds.breach * np.minimum(kinds[1] + kinds[2] + kinds[4], 1)
    for patch in _parts((logits > thresholds.damage_edge) & on_parcel):
        if (peak := logits[patch].max()) < least_peak:
            continue
        level = max(thresholds.damage_edge, min(peak - thresholds.damage_depth, 99))
        for part in _by_kind(patch & (logits > level), kinds):
            near = cv2.dilate(part.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
            outlines = trace(np.where(near, logits - level, -1).astype("f4"))
            mask = Mask.from_polygons(map(seen.find.look.to_photo, outlines), free.width, free.height) & free
            if box := mask.box:
                shares, free = kinds[:, part].mean(1), free - mask
                kind: DamageKind = KINDS[shares.argmax()] if shares.max() >= thresholds.kind else "other"
                yield DamageRegion(kind, box, round(float(sigmoid(logits[part].max())), 4), mask)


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
