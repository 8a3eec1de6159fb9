"""Why a photo, or a parcel in it, cannot be judged. Each doubt is a sentence that an operator can act on."""

from collections.abc import Iterator

import cv2
import numpy as np

from parcelscope.perception.network import Array
from parcelscope.perception.outputs import SIDE
from parcelscope.perception.search import Seen
from parcelscope.perception.thresholds import Thresholds
from parcelscope.photo import Photo

DARKEST = 40  # of 255, for the brightest hundredth of a look
MOST_CLIPPED = 0.6  # of a parcel
LEAST_SHARPNESS = 1.3  # see `sharpness`
COARSEST_JPEG = 60  # passed below quality 14, where creases are lost though edges stay crisp
LEAST_SIDE = 48  # in the photo's pixels, of a square as large as the parcel

RETAKE = "take the photo again."
DARK = f"It is too dark to judge. Add light and {RETAKE}"
BLOWN_OUT = f"It is blown out. Lower the light or the exposure and {RETAKE}"
BLURRED = f"It is too blurred to judge. Focus, hold still and {RETAKE}"
TOO_SMALL = f"It is too small to judge. Move closer and {RETAKE}"
NOT_CLOSE = f"It could not be made out from close up. Photograph it alone, or move closer and {RETAKE}"
HIDDEN = f"Too much of it is hidden. Uncover it and {RETAKE}"
UNFAMILIAR = "It is unlike the parcels that the model was trained on. Inspect it by hand."
UNEXPLAINED = f"It may be damaged, but no place could be marked. Inspect it by hand, or move closer and {RETAKE}"
COMPRESSED = f"The photo is too heavily compressed to judge. Raise the JPEG quality and {RETAKE}"
UNSURE = f"Nothing in the photo is clearly a parcel. Show the whole parcel and {RETAKE}"


def photo_doubts(photo: Photo, overview: Array, parcels: list[Seen], thresholds: Thresholds) -> Iterator[str]:
    """A clear parcel answers for itself: a dark or soft background is no fault."""
    if photo.jpeg_step > COARSEST_JPEG:
        yield COMPRESSED
    if not any(seen.score >= thresholds.clear for seen in parcels):
        if fault := _fault(overview, np.ones((SIDE, SIDE), np.uint8)):
            yield fault.replace("It is", "The photo is")
        elif parcels:
            yield UNSURE


def parcel_doubts(seen: Seen, thresholds: Thresholds, *, marked: bool) -> Iterator[str]:
    find = seen.find
    if find.mask.area < LEAST_SIDE**2:
        yield TOO_SMALL
    elif fault := _fault(find.look.view.pixels, (cv2.resize(find.field, (SIDE, SIDE)) > 0).view(np.uint8)):
        yield fault
    elif not seen.close:
        yield NOT_CLOSE
    elif find.hidden > thresholds.hidden:
        yield HIDDEN
    elif find.familiarity < thresholds.familiar:
        yield UNFAMILIAR
    elif not marked and 0 < seen.severity < thresholds.borderline[1]:
        yield UNEXPLAINED


def _fault(pixels: Array, where: Array) -> str | None:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    around = cv2.dilate(where, np.ones((9, 9), np.uint8))  # its outline shows light and focus where its faces are plain
    if _top(grey, around) < DARKEST:
        return DARK
    red, green, blue = cv2.split(cv2.threshold(pixels, 249, 1, cv2.THRESH_BINARY)[1])
    if cv2.mean((red + green + blue >= 2).view(np.uint8), where)[0] > MOST_CLIPPED:  # brown burns out to yellow first
        return BLOWN_OUT
    return BLURRED if sharpness(grey, around) < LEAST_SHARPNESS else None


def sharpness(grey: Array, where: Array) -> float:
    """How much a blur of two pixels flattens the strongest edges: near 2 when they are crisp, 1 when already soft.

    It is a ratio, so it depends neither on contrast nor on how much print there is.
    """

    def edges(blur: float) -> float:
        smooth = cv2.GaussianBlur(grey.astype("f4"), (0, 0), blur)
        return _top(cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)), where)

    return edges(0.6) / (edges(2.0) + 1)


def _top(values: Array, where: Array) -> float:
    """The 99th percentile."""
    chosen = values[::2, ::2][where[::2, ::2] > 0]
    return float(np.partition(chosen, rank := len(chosen) * 99 // 100)[rank])
