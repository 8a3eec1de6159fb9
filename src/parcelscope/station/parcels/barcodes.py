"""Finding a photo's barcodes. A first look reads most labels, and a close one the small codes of a large photo."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from zxingcpp import Barcode, BarcodeFormat, BarcodeFormats, read_barcodes

from parcelscope.photo import Photo

Grey = NDArray[np.uint8]

FIRST_SIDE, CLOSE_SIDE = 2048, 4096  # the long side of each look, at most
BARS = BarcodeFormats([BarcodeFormat.AllLinear, BarcodeFormat.PDF417])
SQUARES = BarcodeFormats([BarcodeFormat.QRCode, BarcodeFormat.DataMatrix, BarcodeFormat.Aztec])

CELL = 8  # pixels; print is judged over three cells by three
MARGIN = 6  # cells, for a code's quiet zone and its plainer parts
MIN_DEVIATION = 7  # grey levels; the reader takes a range of under 24 for a plain surface
MAX_KURTOSIS = 2.1  # two tones give 1; noise, board and carpet give about 3
MIN_CHANGE = 0.5  # between neighbours, in variances, in every direction; along an edge or a bar there is none


def looks(photo: Photo) -> Iterator[list[Barcode]]:
    """What each look reads. The close one costs nothing unless it is asked for. Codes may repeat."""
    yield read_barcodes(_grey(photo, FIRST_SIDE))
    if max(photo.width, photo.height) > FIRST_SIDE:
        yield _small_codes(_grey(photo, CLOSE_SIDE))


def _grey(photo: Photo, long_side: int) -> Grey:
    return np.asarray(cv2.cvtColor(photo.fitted(long_side).pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _small_codes(grey: Grey) -> list[Barcode]:
    """Bars are cheap to seek everywhere. Square codes are not, so they are sought only where one might be."""
    found = read_barcodes(grey, BARS, try_invert=False)  # the reader inverts only for square codes
    for patch in cv2.findContours(_likely_cells(grey), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = (CELL * side for side in cv2.boundingRect(patch))
        found += read_barcodes(grey[y : y + height, x : x + width], SQUARES)
    return found


def _likely_cells(grey: Grey) -> Grey:
    """Around chequered print. Every second pixel shows squares of up to five pixels, and every fourth up to ten."""
    whole = np.pad(grey, [(0, -side % (2 * CELL)) for side in grey.shape], "edge")
    fine, coarse = _chequered(whole[::2, ::2]), _chequered(whole[::4, ::4])
    marked = fine | coarse.repeat(2, 0).repeat(2, 1)
    return np.asarray(cv2.dilate(marked.view(np.uint8), np.ones((2 * MARGIN + 1, 2 * MARGIN + 1), np.uint8)), np.uint8)


def _chequered(grey: Grey) -> NDArray[np.bool_]:
    """For each cell of four by four samples, whether it lies in fine print of two tones, however faint."""
    samples = grey.astype(np.float32) - 128

    def mean(values: NDArray[Any]) -> NDArray[Any]:
        return cv2.blur(cv2.resize(values, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (3, 3))

    squares = samples * samples
    m1, m2, m3, m4 = map(mean, (samples, squares, squares * samples, squares * squares))
    variance, fourth = m2 - m1 * m1, m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1))  # about the mean
    marked: NDArray[np.bool_] = (variance >= MIN_DEVIATION**2) & (fourth <= MAX_KURTOSIS * variance**2)
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        marked &= mean((samples - np.roll(samples, step, (0, 1))) ** 2) >= MIN_CHANGE * variance
    return marked
