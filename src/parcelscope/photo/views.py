"""A photo, and windows on it. Pixels are decoded no more finely than a window needs."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from parcelscope.geometry import Box, Crop, Orient, Resize, Transform
from parcelscope.photo.decoding import Pixels, refusing

# Scales that a JPEG decoder offers; other formats copy them, so that results agree. It offers 1/8 too, but that is
# barely quicker than 1/4 and too coarse for most second looks, which would then decode the file again.
REDUCTIONS = (4, 2, 1)
FIRST_LOOK = 224  # the short side that the first decoding keeps, in pixels


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """Upright RGB `pixels`, (height, width, 3), and the `transform` from the upright photo to them."""

    pixels: Pixels
    transform: Transform


class Photo:
    """A decodable photo, made by `read_photo`. Its size and all coordinates are those of the upright picture.

    `orientation` is the EXIF orientation that the file had. `sha256` is the hash of the file, or of the pixels if
    there was no file. `jpeg_step` is the step to which a JPEG rounds each block's brightness, or 0.
    Safe to share between threads.
    """

    def __init__(
        self,
        name: str,
        sha256: str,
        orientation: int,
        turn: Orient,
        decode: Callable[[int], Pixels],
        jpeg_step: int = 0,
    ) -> None:
        """`decode(reduction)` gives pixels that `turn` sets upright."""
        self.name, self.sha256, self.orientation = name, sha256, orientation
        self.jpeg_step = jpeg_step
        self.width, self.height = map(int, turn.inverse().size)
        self._turn, self._decode, self._lock = turn, decode, threading.Lock()
        self._decoded: dict[int, Pixels] = {}
        self._pixels(min(self.width, self.height) / FIRST_LOOK)  # now, so that a damaged file is refused on reading

    @property
    def box(self) -> Box:
        """The whole frame."""
        return Box(0, 0, self.width, self.height)

    def view(self, window: Box, width: int, height: int) -> View:
        """`window` resampled to `width` by `height`. Past the frame, the edge pixels repeat."""
        crop = Crop((self.width, self.height), (window.x_min, window.y_min, window.x_max, window.y_max))
        transform = Transform((crop, Resize((window.width, window.height), (width, height))))
        reduction, decoded = self._pixels(min(window.width / width, window.height / height))

        # Resample as stored and turn the small result, which spares turning the whole frame.
        stored = Box.around(self._turn.inverse().apply(window.corners) / reduction)
        pixels = _resample(decoded, stored, *((height, width) if self._turn.swaps_axes else (width, height)))
        mirror_x, mirror_y = self._turn.mirrors
        pixels = pixels[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
        return View(np.ascontiguousarray(pixels.swapaxes(0, 1) if self._turn.swaps_axes else pixels), transform)

    def scaled(self, scale: float) -> View:
        """The whole photo, in its own proportions."""
        return self.view(self.box, max(round(self.width * scale), 1), max(round(self.height * scale), 1))

    def fitted(self, at_most: int, at_least: int = 1) -> View:
        """The whole photo, with its long side brought within these bounds."""
        long_side = max(self.width, self.height)
        return self.scaled(min(max(long_side, at_least), at_most) / long_side)

    def _pixels(self, at_most: float) -> tuple[int, Pixels]:
        """The coarsest decoding that is reduced by `at_most` or less, and its reduction."""
        enough = [reduction for reduction in REDUCTIONS if reduction <= max(at_most, 1)]
        with self._lock, refusing(self.name, self.sha256):
            reduction = next((known for known in enough if known in self._decoded), enough[0])
            if reduction not in self._decoded:
                self._decoded[reduction] = self._decode(reduction)
            return reduction, self._decoded[reduction]


def _resample(pixels: Pixels, window: Box, width: int, height: int) -> Pixels:
    """Area-average `window`, whose edges may fall between pixels, to `width` by `height`."""
    rows, columns = pixels.shape[:2]
    left, top = min(max(math.floor(window.x_min), 0), columns - 1), min(max(math.floor(window.y_min), 0), rows - 1)
    patch = pixels[top : max(math.ceil(window.y_max), top + 1), left : max(math.ceil(window.x_max), left + 1)]
    held = Box(left, top, left + patch.shape[1], top + patch.shape[0])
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
