"""A photo, and resampled windows on it."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from parcelscope.geometry import Box, Crop, Orient, Resize, Transform
from parcelscope.photo.decoding import Pixels, refusing

REDUCTIONS = (4, 2, 1)  # the picture is kept at these fractions of its size, so that a view shrinks few pixels
MOST_KEPT_PIXELS = 4_000_000  # a larger JPEG is kept at half size, and decoded again if a view needs more

_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's codes for mirroring (x, y)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """Upright RGB `pixels`, (height, width, 3), and the `transform` from the upright photo to them."""

    pixels: Pixels
    transform: Transform


class Photo:
    """An upright picture, made by `read_photo`. Threads can share it.

    Attributes:
        name: What records and errors call it.
        sha256: The hash of the file, or of the pixels if there was no file.
        width, height: Its upright size in pixels. All coordinates refer to this frame.
        orientation: The EXIF orientation that the file had.
        jpeg_step: How coarsely JPEG rounded it (see `compression`), or 0.
        doubts: Sentences that say why the file cannot be judged in full. Any of them rules out release.
    """

    def __init__(
        self,
        name: str,
        sha256: str,
        pixels: Pixels,
        *,
        orientation: int = 1,
        turn: int = 1,
        jpeg_step: int = 0,
        doubts: tuple[str, ...] = (),
        decode_again: Callable[[], Pixels] | None = None,
    ) -> None:
        """`turn` is the EXIF orientation that sets `pixels` upright. `decode_again` gives the same pixels anew."""
        self.name, self.sha256, self.orientation = name, sha256, orientation
        self.jpeg_step, self.doubts = jpeg_step, doubts
        self._decode_again, self._lock = decode_again, threading.Lock()
        rows, columns = pixels.shape[:2]
        self._turn = Orient((columns, rows), turn)
        self.width, self.height = (rows, columns) if self._turn.swaps_axes else (columns, rows)
        # Turning a large picture takes longer than decoding it, so only the parts that views need are turned.
        self._stored = {1: pixels}
        for reduction in (2, 4):
            if min(rows, columns) >= reduction:
                self._stored[reduction] = _halve(self._stored[reduction // 2], self._turn)
        if decode_again and rows * columns > MOST_KEPT_PIXELS:
            del self._stored[1]

    @property
    def box(self) -> Box:
        """The whole frame."""
        return Box(0, 0, self.width, self.height)

    def view(self, window: Box, width: int, height: int) -> View:
        """`window` resampled to `width` by `height`. Past the frame, the edge pixels repeat."""
        crop = Crop((self.width, self.height), (window.x_min, window.y_min, window.x_max, window.y_max))
        transform = Transform((crop, Resize((window.width, window.height), (width, height))))
        shrinkage = min(window.width / width, window.height / height, self.width, self.height)
        reduction = next(factor for factor in REDUCTIONS if factor <= max(shrinkage, 1))
        reduced = Box(*(edge / reduction for edge in window))
        patch, held = _upright_part(self._pixels(reduction), self._turn.orientation, reduced)
        return View(_resample(patch, held, reduced, width, height), transform)

    def scaled(self, scale: float) -> View:
        """The whole photo, in its own proportions."""
        return self.view(self.box, max(round(self.width * scale), 1), max(round(self.height * scale), 1))

    def fitted(self, at_most: int, at_least: int = 1) -> View:
        """The whole photo, with its long side brought within these bounds."""
        long_side = max(self.width, self.height)
        return self.scaled(min(max(long_side, at_least), at_most) / long_side)

    def _pixels(self, reduction: int) -> Pixels:
        with self._lock, refusing(self.name, self.sha256):
            if reduction not in self._stored and self._decode_again:
                self._stored[1] = self._decode_again()
            return self._stored[reduction]


def _halve(stored: Pixels, turn: Orient) -> Pixels:
    """Average each 2 by 2 block. An odd row or column is left out: the one that is last in the upright picture."""
    (rows, odd_row), (columns, odd_column) = divmod(stored.shape[0], 2), divmod(stored.shape[1], 2)
    left, top = odd_column * turn.mirrors[0], odd_row * turn.mirrors[1]
    return _shrink(stored[top : top + 2 * rows, left : left + 2 * columns], columns, rows)


def _upright_part(stored: Pixels, orientation: int, window: Box) -> tuple[Pixels, Box]:
    """The whole pixels that `window` touches, at least one, set upright; and their box in the upright picture."""
    turn = Orient((stored.shape[1], stored.shape[0]), orientation)
    columns, rows = map(int, turn.inverse().size)
    left, top = min(max(math.floor(window.x_min), 0), columns - 1), min(max(math.floor(window.y_min), 0), rows - 1)
    right, bottom = max(math.ceil(window.x_max), left + 1), max(math.ceil(window.y_max), top + 1)
    held = Box(left, top, min(right, columns), min(bottom, rows))

    left, top, right, bottom = map(int, Box.around(turn.inverse().apply(held.corners)))
    part = stored[top:bottom, left:right]
    if any(turn.mirrors):
        part = np.asarray(cv2.flip(part, _FLIP_CODES[turn.mirrors]), dtype=np.uint8)
    return np.asarray(cv2.transpose(part), dtype=np.uint8) if turn.swaps_axes else part, held


def _resample(patch: Pixels, held: Box, window: Box, width: int, height: int) -> Pixels:
    """Area-average `window`, whose edges may fall between pixels, to `width` by `height`. `patch` shows `held`."""
    if held == window and window.width >= width and window.height >= height:
        return _shrink(patch, width, height)

    # A warp places the edges exactly but aliases, so it works at up to twice the final size, between two averagings.
    target, extent, held_size = np.array([(width, height), (window.width, window.height), (held.width, held.height)])
    working = np.clip(extent.round(), target, 2 * target).astype(int)
    shrunk = np.clip((held_size * working / extent).round(), 1, held_size).astype(int)
    step = extent / working * shrunk / held_size
    start = (window.corners[0] - held.corners[0]) * shrunk / held_size + step / 2 - 0.5  # OpenCV counts from centres
    warped = cv2.warpAffine(
        _shrink(patch, *shrunk.tolist()),
        np.column_stack([np.diag(step), start]),
        working.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return _shrink(np.asarray(warped, dtype=np.uint8), width, height)


def _shrink(pixels: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), dtype=np.uint8)
