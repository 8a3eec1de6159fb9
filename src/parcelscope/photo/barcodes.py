"""Reading a photo's barcodes, at any angle.

zxing reads square codes at any angle, but bars only along the rows and columns of a picture. So patches of slanted
bars are found here, and turned upright for it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from zxingcpp import Barcode, BarcodeFormat, BarcodeFormats, read_barcodes

from parcelscope.photo.views import Photo

Grey = NDArray[np.uint8]

FIRST_SIDE, CLOSE_SIDE = 2048, 4096  # the long side of the photo in each pass, at most
NEARLY_HALF = 0.52  # so the first pass over 12 megapixels is at 2,000 or 2,016 pixels
BARS = BarcodeFormats([BarcodeFormat.AllLinear, BarcodeFormat.PDF417])
SQUARES = BarcodeFormats([BarcodeFormat.QRCode, BarcodeFormat.DataMatrix, BarcodeFormat.Aztec])

CELL = 8  # pixels; print is judged over three cells by three
MARGIN = 6  # cells, for a code's quiet zone and its plainer parts

# Where square codes may be
MIN_DEVIATION = 7  # grey levels; the reader takes a range of under 24 for a plain surface
MAX_KURTOSIS = 2.1  # two tones give 1; noise, board and carpet give about 3
MIN_CHANGE = 0.5  # between neighbours, in variances, in every direction; along an edge or a bar there is none

# Where bars may be
MIN_GRADIENT = 30  # root mean square, as a Sobel filter measures it
MIN_COHERENCE = 0.8  # 1 if all edges run one way, and 0 if they run every way
MIN_CELLS = 12
MAX_PATCHES = 12  # the strongest are read
MIN_SLANT = math.radians(1.5)  # straighter bars were read with the whole picture
STRETCH = 1.5  # across the bars, so that turning them does not blur the thinnest away


@dataclass(frozen=True, slots=True)
class Code:
    """A barcode's content. `symbology` is its AIM identifier, such as "]C1" for GS1-128."""

    text: str
    symbology: str
    has_bars: bool


def read_codes(photo: Photo, is_enough: Callable[[Sequence[Code]], bool]) -> list[Code]:
    """The barcodes in a photo, each once. A large photo is read closely only if the first pass is not enough."""
    grey = _grey(photo, FIRST_SIDE)
    codes = _bar_codes(grey)
    codes += _chequered_codes(grey) if is_enough(codes) else _square_codes(grey)
    if not is_enough(codes) and max(photo.width, photo.height) > FIRST_SIDE:
        grey = _grey(photo, CLOSE_SIDE)
        codes += _bar_codes(grey) + _chequered_codes(grey)
    return list(dict.fromkeys(codes))


def _grey(photo: Photo, long_side: int) -> Grey:
    """A photo is kept at half size. Where that is nearly the size wanted, it spares decoding and resampling."""
    scale = min(long_side / max(photo.width, photo.height), 1)
    view = photo.scaled(0.5 if 0.5 < scale <= NEARLY_HALF else scale)
    return np.asarray(cv2.cvtColor(view.pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _as_codes(found: Sequence[Barcode], has_bars: bool) -> list[Code]:
    return [Code(barcode.text, barcode.symbology_identifier, has_bars) for barcode in found]


def _bar_codes(grey: Grey) -> list[Code]:
    found = read_barcodes(grey, BARS, try_invert=False)  # the reader inverts only for square codes
    for patch in _slanted_patches(grey):
        found += read_barcodes(patch, BARS, try_invert=False, try_rotate=False)
    return _as_codes(found, has_bars=True)


def _slanted_patches(grey: Grey) -> Iterator[Grey]:
    """Each patch of parallel edges that is not upright, turned so that it is."""
    if min(grey.shape) < 4 * CELL:
        return
    # The structure tensor of each cell. As a complex number, its size is how parallel and strong the edges are, and
    # its angle is twice the direction across them.
    half = cv2.pyrDown(grey)
    dx, dy = cv2.Sobel(half, cv2.CV_32F, 1, 0), cv2.Sobel(half, cv2.CV_32F, 0, 1)
    xx, yy, xy = (_mean_by_cell(one * other) for one, other in ((dx, dx), (dy, dy), (dx, dy)))
    tensor, energy = xx - yy + 2j * xy, xx + yy
    parallel = (energy >= MIN_GRADIENT**2) & (np.abs(tensor) >= MIN_COHERENCE * energy)

    # Bridge the wide bars and gaps of a code, then drop what is as thin as the edge of a label or a carton.
    joined = cv2.morphologyEx(parallel.view(np.uint8), cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
    thick = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    _, labels = cv2.connectedComponents(thick)
    sizes, strengths = np.bincount(labels.ravel()), np.bincount(labels.ravel(), np.abs(tensor).ravel())
    strongest_first = [label for label in np.argsort(-strengths) if label > 0 and sizes[label] >= MIN_CELLS]
    for label in strongest_first[:MAX_PATCHES]:
        rows, columns = np.nonzero(labels == label)
        angle = float(np.angle(tensor[rows, columns].sum())) / 2
        if abs(math.remainder(angle, math.pi / 2)) >= MIN_SLANT:
            yield _upright(grey, (np.column_stack([columns, rows]) + 0.5) * CELL, angle)


def _upright(grey: Grey, points: NDArray[Any], angle: float) -> Grey:
    """The rectangle around `points` (x, y), turned so that the direction `angle` runs from left to right."""
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    turned = points @ turn.T
    length = np.ptp(turned[:, 0])
    margin = np.array([MARGIN * CELL + length / 2, 2 * CELL])  # the patch may be only a part of its code
    start, end = turned.min(axis=0) - margin, turned.max(axis=0) + margin
    scale = np.array([STRETCH, 1])
    matrix = np.column_stack([turn, -start]) * scale[:, None]
    size = ((end - start) * scale).astype(int).tolist()
    patch = cv2.warpAffine(grey, matrix, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(patch, np.uint8)


def _square_codes(grey: Grey) -> list[Code]:
    return _as_codes(read_barcodes(grey, SQUARES), has_bars=False)


def _chequered_codes(grey: Grey) -> list[Code]:
    """Square codes are slow to seek everywhere, so this seeks them only where the print looks chequered."""
    codes = []
    for patch in cv2.findContours(_likely_cells(grey), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = (CELL * side for side in cv2.boundingRect(patch))
        codes += _square_codes(grey[y : y + height, x : x + width])
    return codes


def _likely_cells(grey: Grey) -> Grey:
    """Around chequered print. Every second pixel shows squares of up to five pixels, and every fourth up to ten."""
    whole = np.pad(grey, [(0, -side % (2 * CELL)) for side in grey.shape], "edge")
    fine, coarse = _chequered(whole[::2, ::2]), _chequered(whole[::4, ::4])
    marked = fine | coarse.repeat(2, 0).repeat(2, 1)
    return np.asarray(cv2.dilate(marked.view(np.uint8), np.ones((2 * MARGIN + 1, 2 * MARGIN + 1), np.uint8)), np.uint8)


def _chequered(grey: Grey) -> NDArray[np.bool_]:
    """For each cell of four by four samples, whether it lies in fine print of two tones, however faint."""
    samples, levels = np.ascontiguousarray(grey), np.arange(256, dtype=np.float32)
    m1, m2, m3, m4 = (_mean_by_cell(cv2.LUT(samples, (levels - 128) ** power)) for power in (1, 2, 3, 4))
    variance, fourth = m2 - m1 * m1, m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1))  # moments about the mean
    marked: NDArray[np.bool_] = (variance >= MIN_DEVIATION**2) & (fourth <= MAX_KURTOSIS * variance**2)
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        change = cv2.absdiff(samples, np.roll(samples, step, (0, 1)))
        marked &= _mean_by_cell(cv2.LUT(change, levels**2)) >= MIN_CHANGE * variance
    return marked


def _mean_by_cell(values: NDArray[Any]) -> NDArray[Any]:
    """The mean of each cell of four by four values, and of the eight cells around it."""
    return cv2.blur(cv2.resize(values, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (3, 3))
