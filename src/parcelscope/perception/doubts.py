"""Why a photo, or a parcel in it, cannot be judged. Each doubt is a sentence that an operator can act on."""

from collections.abc import Iterator

import cv2
import numpy as np

from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import SIDE, Array
from parcelscope.perception.search.search import Parcel
from parcelscope.photo import Photo

RETAKE = "take the photo again."
DARK = f"It is too dark to judge. Add light and {RETAKE}"
BLOWN_OUT = f"It is blown out. Lower the light or the exposure and {RETAKE}"
BLURRED = f"It is too blurred to judge. Focus, hold still and {RETAKE}"
TOO_SMALL = f"It is too small to judge. Move closer and {RETAKE}"
NOT_CLOSE = f"It could not be made out from close up. Photograph it alone, or move closer and {RETAKE}"
HIDDEN = f"Too much of it is hidden. Uncover it and {RETAKE}"
UNFAMILIAR = "It is unlike the parcels that the model was trained on. Inspect it by hand."
UNEXPLAINED = f"It may be damaged, but no place could be marked. Inspect it by hand, or move closer and {RETAKE}"
MAYBE_TORN = "It is a mailer, and a small tear cannot be ruled out. Check its corners and seams by hand."
COMPRESSED = f"The photo is too heavily compressed to judge. Raise the JPEG quality and {RETAKE}"
UNSEPARATED = f"The parcels could not all be told apart. Photograph them one at a time, or part them and {RETAKE}"
UNSURE = f"Nothing in the photo is clearly a parcel. Show the whole parcel and {RETAKE}"


def photo_doubts(photo: Photo, overview: Array, parcels: list[Parcel], thresholds: Thresholds) -> Iterator[str]:
    """`overview` is the whole photo as a look. Once a parcel is clear, a dark or blurred background is no fault."""
    if photo.jpeg_step > thresholds.coarsest_jpeg:
        yield COMPRESSED
    if not any(parcel.score >= thresholds.clear for parcel in parcels):
        if fault := _picture_fault(overview, np.ones((SIDE, SIDE), np.uint8), thresholds):
            yield fault.replace("It is", "The photo is")
        elif parcels:
            yield UNSURE


def parcel_doubts(parcel: Parcel, thresholds: Thresholds, *, marked: bool) -> Iterator[str]:
    candidate = parcel.candidate
    on_parcel = (cv2.resize(candidate.mask_logits, (SIDE, SIDE)) > 0).view(np.uint8)
    if candidate.mask.area < thresholds.least_side**2:
        yield TOO_SMALL
    elif fault := _picture_fault(candidate.look.view.pixels, on_parcel, thresholds):
        yield fault
    elif not parcel.seen_close or not candidate.is_examined:
        yield NOT_CLOSE
    elif candidate.hidden > thresholds.hidden:
        yield HIDDEN
    elif candidate.familiarity < thresholds.familiar:
        yield UNFAMILIAR
    elif candidate.packaging == "mailer" and thresholds.sound_mailer < candidate.severity < thresholds.wrecked:
        yield MAYBE_TORN
    elif not marked and thresholds.suspect < candidate.severity < thresholds.wrecked:
        yield UNEXPLAINED


def _picture_fault(pixels: Array, where: Array, thresholds: Thresholds) -> str | None:
    """What is wrong with the light or the focus in this part of a look, if anything."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # A parcel's outline shows light and focus even where its faces are plain.
    around = cv2.dilate(where, np.ones((9, 9), np.uint8))
    if _top(grey, around) < thresholds.darkest:
        return DARK
    red, green, blue = cv2.split(cv2.threshold(pixels, 249, 1, cv2.THRESH_BINARY)[1])
    clipped = red + green + blue >= 2  # brown burns out to yellow first
    if cv2.mean(clipped.view(np.uint8), where)[0] > thresholds.most_clipped:
        return BLOWN_OUT
    return BLURRED if sharpness(grey, around) < thresholds.least_sharpness else None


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
