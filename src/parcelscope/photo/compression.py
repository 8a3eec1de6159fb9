"""How coarsely JPEG has rounded a picture.

The measure is the "step": the size, in JPEG's units, to which the mean brightness of each 8 by 8 block was rounded.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

STEPS = np.arange(56, 256)  # finer steps leave no trace that can be told from chance
# Rounding leaves the means on evenly spaced levels around 128. A cosine of that spacing is 1 on every level.
COMBS = np.cos(2 * np.pi * 8 * np.outer(1 / STEPS, np.arange(256) - 128))  # (steps, levels)
WINDOW = 1024  # pixels; only the middle of a larger picture is measured
LEAST_CHANGES, LEAST_LEVELS, LEAST_FIT = 64, 4, 0.7


def declared_jpeg_step(image: Image.Image) -> int:
    """The step in a JPEG's header, or 0 for another format."""
    if isinstance(image, JpegImageFile) and image.quantization:
        brightness_table = image.quantization[min(image.quantization)]
        return int(brightness_table[0])
    return 0


def measured_jpeg_step(pixels: NDArray[np.uint8]) -> int:
    """The step that shows in RGB pixels, or 0 if none does. It still shows after the picture is saved again."""
    top, left = (max(side - WINDOW, 0) // 16 * 8 for side in pixels.shape[:2])  # centred, on the grid of blocks
    grey = cv2.cvtColor(pixels[top : top + WINDOW, left : left + WINDOW], cv2.COLOR_RGB2GRAY)
    means = np.asarray(Image.fromarray(grey).reduce(8), dtype=np.int64)
    changed = means[:, 1:][np.abs(np.diff(means)) > 2]  # a plain background would fit any step
    counts = np.bincount(changed[(changed > 8) & (changed < 247)], minlength=256)
    if counts.sum() < LEAST_CHANGES or np.count_nonzero(counts) < LEAST_LEVELS:
        return 0
    fits = COMBS @ counts / counts.sum()
    return int(STEPS[fits > LEAST_FIT].max(initial=0))
