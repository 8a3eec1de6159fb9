"""How coarsely JPEG has rounded a picture, even one that has since been decoded or saved without loss."""

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

STEPS = np.arange(56, 256)  # finer steps leave no trace that can be told from chance
WINDOW = 1024
LEAST_CHANGES, LEAST_LEVELS, LEAST_FIT = 64, 4, 0.7


def jpeg_step(image: Image.Image) -> int:
    """The step to which each 8 by 8 block's brightness was rounded, in JPEG's units; 0 if none shows."""
    if isinstance(image, JpegImageFile) and image.quantization:
        return int(min(image.quantization.items())[1][0])
    # Rounding leaves the blocks' means on evenly spaced levels around 128.
    left, top = (max(side - WINDOW, 0) // 16 * 8 for side in image.size)
    window = image.crop((left, top, min(left + WINDOW, image.width), min(top + WINDOW, image.height)))
    means = np.asarray(window.convert("L").reduce(8), dtype=np.int64)
    changed = means[:, 1:][np.abs(np.diff(means)) > 2]  # a plain background would fit any step
    counts = np.bincount(changed[(changed > 8) & (changed < 247)], minlength=256)
    if counts.sum() < LEAST_CHANGES or np.count_nonzero(counts) < LEAST_LEVELS:
        return 0
    fits = np.cos(2 * np.pi * 8 * np.outer(1 / STEPS, np.arange(256) - 128)) @ counts / counts.sum()
    return int(STEPS[fits > LEAST_FIT].max(initial=0))
