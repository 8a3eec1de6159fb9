"""The damage regions on one parcel."""

from collections.abc import Iterator

import cv2
import numpy as np

from parcelscope.evidence import DamageKind, DamageRegion
from parcelscope.geometry import Mask
from parcelscope.perception.look import sigmoid
from parcelscope.perception.outlines import trace
from parcelscope.perception.outputs import KINDS
from parcelscope.perception.search import Seen
from parcelscope.perception.thresholds import Thresholds

CELLS = 64
LEAST_CELLS = 5


def regions(seen: Seen, thresholds: Thresholds) -> Iterator[DamageRegion]:
    """Regions that lie on the parcel's mask."""
    find, surface = seen.find, seen.mask
    outputs, size = find.look.outputs, (CELLS, CELLS)
    on_parcel = cv2.resize(find.field, size, interpolation=cv2.INTER_AREA) > 0
    scores = sigmoid(cv2.resize(outputs.damage, size, interpolation=cv2.INTER_CUBIC))
    if not (scores[on_parcel] >= thresholds.damage_peak).any():
        return
    kinds = np.exp(np.stack([cv2.resize(kind, size) for kind in outputs.kinds - outputs.kinds.max(0)]))
    kinds /= kinds.sum(0)
    count, parts = cv2.connectedComponents(((scores > thresholds.damage_edge) & on_parcel).view(np.uint8))
    for part in (parts == number for number in range(1, count)):
        if scores[part].max() < thresholds.damage_peak or np.count_nonzero(part) < LEAST_CELLS:
            continue
        near = cv2.dilate(part.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        outlines = trace(np.where(near, scores - thresholds.damage_edge, -1).astype("f4"))
        mask = Mask.from_polygons(map(find.look.to_photo, outlines), surface.width, surface.height) & surface
        shares = kinds[:, part].mean(1)
        if box := mask.box:
            kind: DamageKind = KINDS[shares.argmax()] if shares.max() >= thresholds.kind else "other"
            yield DamageRegion(kind, box, round(float(scores[part].max()), 4), mask)
