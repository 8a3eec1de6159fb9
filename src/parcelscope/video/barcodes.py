"""The barcodes on one parcel, and not those on its neighbours."""

from collections.abc import Sequence

import cv2
import numpy as np
from zxingcpp import Barcode, read_barcodes

from parcelscope.geometry import Box
from parcelscope.video.shots import Shot
from parcelscope.video.tracking import outlines

MARGIN = 1.15  # a code at the parcel's edge needs its quiet zone


def codes_in(shots: Sequence[Shot]) -> list[Barcode]:
    """Each different code that any of the shots shows."""
    return list({code.text: code for shot in shots for code in _read(shot)}.values())


def _read(shot: Shot) -> list[Barcode]:
    window = Box.around(outlines.scaled(shot.outline, MARGIN)) & Box(0, 0, *shot.frame.size)
    assert window is not None
    left, top, right, bottom = map(int, window)
    crop = np.ascontiguousarray(shot.frame.grey()[top:bottom, left:right])
    outline = (shot.outline - (left, top)).astype(np.float32)

    def is_on_parcel(code: Barcode) -> bool:
        first, last = code.position.top_left, code.position.bottom_right
        return cv2.pointPolygonTest(outline, ((first.x + last.x) / 2, (first.y + last.y) / 2), False) >= 0

    return [code for code in read_barcodes(crop) if is_on_parcel(code)]
