"""The damaged areas on one parcel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from parcelscope.evidence import DamageKind, Packaging
from parcelscope.perception.decode.instances import OUTSIDE, sigmoid
from parcelscope.perception.decode.outlines import trace
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import GRID, KINDS, Array, Outputs

CELLS = 4 * GRID  # along a side of the grid on which damage is outlined
OUTPUT_CELL = 4  # the cells in one of the network's own; a smaller area is an artefact of enlarging
PATCH = 16  # the cells in a patch
RIM = 0.3  # the weight of a patch beside a mailer, against 1 for a patch on it
BREACHES = [KINDS.index(kind) for kind in ("hole", "tear", "open")]


@dataclass(frozen=True, eq=False)
class Mark:
    kind: DamageKind
    score: float
    outlines: list[Array]  # each (n, 2), in shares of the look


def marks(outputs: Outputs[Array], mask_logits: Array, severity: float, thresholds: Thresholds) -> Iterator[Mark]:
    """The damage on the parcel with this mask and severity. Where two marks overlap, the earlier one is meant."""
    on_parcel = cv2.resize(mask_logits, (CELLS, CELLS), interpolation=cv2.INTER_AREA) > 0
    damage = cv2.resize(outputs.damage, (CELLS, CELLS))
    kind_logits = np.stack([cv2.resize(logits, (CELLS, CELLS)) for logits in outputs.kinds])
    kind_shares = np.exp(kind_logits - kind_logits.max(0))  # (kinds, CELLS, CELLS)
    kind_shares /= kind_shares.sum(0)
    logits = damage + thresholds.breach * kind_shares[BREACHES].sum(0)

    # On a carton that is creased all over, mark where it is worst: the edge follows the highest logit nearby.
    nearby = np.ones((2 * round(thresholds.damage_reach * CELLS) + 1,) * 2, np.uint8)
    peaks = cv2.dilate(np.where(on_parcel, logits, OUTSIDE), nearby)
    above_edge = logits - np.clip(peaks - thresholds.damage_depth, *thresholds.damage_edge)
    # A faint mark is believed on a parcel that looks damaged as a whole, and not on one that looks sound.
    least_peak = thresholds.damage_peak - thresholds.damage_trust * severity

    for area in _connected((above_edge > 0) & on_parcel & (peaks > least_peak)):
        for part in _split_by_kind(area, kind_shares):
            near = cv2.dilate(part.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
            outlines = trace(np.where(near, above_edge, -1).astype("f4"))
            yield Mark(kind_of(kind_shares[:, part].mean(1)), float(sigmoid(damage[part].max())), outlines)


def pooled_severity(severity: Array, coverage: Array, packaging: Packaging | None) -> float:
    """A parcel's severity, from that of each patch and the share of each that it covers.

    It lies near the worst patch, but does not rest on that one alone. The patches around a mailer count a little,
    because a burst seam often lies just outside its outline.
    """
    weights = coverage
    if packaging == "mailer":
        around = cv2.dilate(coverage.reshape(math.isqrt(len(coverage)), -1), np.ones((3, 3), np.uint8))
        weights = np.maximum(coverage, RIM * around.ravel())
    return float(np.log(np.average(np.exp(severity.astype(float)), weights=weights)))


def kind_of(shares: Array) -> DamageKind:
    """The kind with over half of `shares`, or else `other`.

    Holes, tears and openings count together: doubt among them must not hide a breach, which requires a person.
    """
    if shares[BREACHES].sum() >= 0.5:
        return KINDS[max(BREACHES, key=lambda index: shares[index])]
    return KINDS[shares.argmax()] if shares.max() >= 0.5 else "other"


def _connected(cells: Array) -> Iterator[Array]:
    count, parts, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    return (parts == number for number in range(1, count) if stats[number, cv2.CC_STAT_AREA] > OUTPUT_CELL)


def _split_by_kind(area: Array, kind_shares: Array) -> list[Array]:
    """One part for each kind that has a patch or more. Smallest first, so that a hole is cut out of its crush."""
    cells_of_kind = np.bincount(kind_shares[:, area].argmax(0), minlength=len(KINDS))
    present = np.flatnonzero(cells_of_kind >= min(PATCH, cells_of_kind.max()))
    likeliest = kind_shares[present].argmax(0)
    parts = [part for index in range(len(present)) for part in _connected(area & (likeliest == index))]
    return sorted(parts, key=np.count_nonzero)
