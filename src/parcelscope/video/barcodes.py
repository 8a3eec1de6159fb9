"""The barcodes on one parcel, and not those on its neighbours."""

import cv2
import numpy as np

from parcelscope.geometry import Box
from parcelscope.photo import Photo
from parcelscope.photo.barcodes import Code, read_codes
from parcelscope.video.shots import Shot
from parcelscope.video.tracking.outline import painted

MARGIN = 1.06  # the outline is not exact, and a code at the parcel's edge needs its quiet zone
MIN_SIDE = 100  # pixels; no code on a smaller parcel can be read


def codes_in(shot: Shot) -> list[Code]:
    if max(shot.box.width, shot.box.height) < MIN_SIDE:
        return []
    outline = shot.outline.scaled(MARGIN)
    window = outline.box & Box(0, 0, *shot.frame.size)
    assert window is not None
    left, top, right, bottom = map(int, window)
    crop = shot.frame.grey()[top:bottom, left:right]
    parcel_only = np.where(painted([outline.shifted(-np.array([left, top]))], crop.shape), crop, np.uint8(128))
    pixels = np.asarray(cv2.cvtColor(parcel_only, cv2.COLOR_GRAY2RGB), np.uint8)
    return read_codes(Photo("parcel", "", pixels), is_enough=bool)
