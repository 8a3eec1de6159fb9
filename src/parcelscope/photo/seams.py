"""Finds JPEG damage that libjpeg decodes without a warning.

A JPEG stores each block's colour as a change from the block before, so one wrong value tints or blanks all that
follows. That leaves a seam exactly between two rows of blocks: from the damage to the right edge, and one row lower to
the left of the damage. The edges of real things and of caption bars are not so sharp, and have no such step.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

COLUMNS, LEAST_COLUMNS = 96, 4  # looked at, and needed on each side of the step
LEAST_SIDE = 224  # pixels that the short side keeps when rows are averaged
LEAST_JUMP = 8  # of 255
SHARPNESS = 2  # a jump is this many times the changes just above and below it together
AGREEING = 0.6  # of the columns on each side


def has_seam(pixels: NDArray[np.uint8]) -> bool:
    """Whether RGB `pixels`, as stored and at full size, have such a seam."""
    # Averaging a few rows and columns removes noise, and keeps the edges between blocks.
    reduction = next(factor for factor in (4, 2, 1) if factor == 1 or min(pixels.shape[:2]) >= factor * LEAST_SIDE)
    rows, block = len(pixels) // reduction, 8 // reduction
    starts = np.arange(COLUMNS) * pixels.shape[1] // COLUMNS
    columns = (starts[:, None] + np.arange(reduction)).ravel()
    narrow = cv2.resize(
        pixels[: rows * reduction].take(columns, axis=1, mode="clip"), (COLUMNS, rows), interpolation=cv2.INTER_AREA
    )
    changes = np.diff(narrow.transpose(0, 2, 1).astype(np.int16, order="C"), axis=0)
    below = changes[2 * block :: block]  # (rows of blocks, 3, COLUMNS)
    jumps, above = (changes[2 * block - up :: block][: len(below)] for up in (1, 2))
    sharp = np.abs(jumps) > np.maximum(SHARPNESS * (np.abs(above) + np.abs(below)), LEAST_JUMP)
    seams = sharp & (jumps > 0), sharp & (jumps < 0)
    return any(_steps(seam[:-height], seam[height:]) for seam in seams for height in (1, 2))  # one or two rows a unit


def _steps(upper: NDArray[np.bool_], lower: NDArray[np.bool_]) -> bool:
    """Whether, for some row and colour, `lower` alone holds left of some column, and `upper` alone right of it."""
    likely = np.count_nonzero(upper ^ lower, axis=-1) >= AGREEING * COLUMNS
    sums = (upper[likely].astype(int) - lower[likely]).cumsum(axis=1)
    widths = np.arange(LEAST_COLUMNS, COLUMNS - LEAST_COLUMNS)
    left = sums[:, widths - 1]
    return bool(((-left >= AGREEING * widths) & (sums[:, -1:] - left >= AGREEING * (COLUMNS - widths))).any())
