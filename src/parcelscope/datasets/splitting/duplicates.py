"""Near-duplicate photos: copies that were resized, recompressed, brightened, mirrored, turned or slightly cropped."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parcelscope.datasets.dataset import ImageInfo
from parcelscope.datasets.files import blaming
from parcelscope.datasets.splitting.groups import Link
from parcelscope.geometry import Box
from parcelscope.photo import read_photo

SIDE = 16
LIKENESS = 0.95  # the correlation of two grey thumbnails from which photos count as one
MARGINS = (0, 0.04, 0.08)  # shares cut from each side, so that a cropped copy still matches
BLOCK = 256  # photos compared at a time


def near_duplicates(images: Sequence[ImageInfo], likeness: float = LIKENESS) -> list[Link]:
    """Return the places in `images` of each pair of near-duplicates, the lower first. Missing files are skipped."""
    paths = {number: image.path for number, image in enumerate(images) if image.path}
    if not paths:
        return []
    numbers = np.array(list(paths))
    thumbnails = np.stack([_thumbnails(path) for path in paths.values()])
    whole = thumbnails[:, 0].reshape(len(paths), -1)  # (photos, SIDE²)
    pairs: set[Link] = set()
    for start in range(0, len(paths), BLOCK):
        block = thumbnails[start : start + BLOCK]  # (block, margins, SIDE, SIDE)
        best = np.zeros((len(block), len(paths)), dtype=np.float32)
        for pose in (np.rot90(side, turns, axes=(2, 3)) for side in (block, block[..., ::-1]) for turns in range(4)):
            likenesses = pose.reshape(-1, SIDE * SIDE) @ whole.T
            best = np.maximum(best, likenesses.reshape(len(block), len(MARGINS), -1).max(axis=1))
        found = numbers[np.argwhere(best >= likeness) + np.array([start, 0])]
        pairs.update((min(pair), max(pair)) for pair in found.tolist() if pair[0] != pair[1])
    return sorted(pairs)


def _thumbnails(path: Path) -> NDArray[np.float32]:
    """Return (margins, SIDE, SIDE) thumbnails with mean 0 and length 1, so that a dot product is a correlation."""
    with blaming(path):
        photo = read_photo(path)
        size = np.array([photo.width, photo.height])
        windows = (Box(*size * margin, *size * (1 - margin)) for margin in MARGINS)
        grey = np.stack([photo.view(window, SIDE, SIDE).pixels.mean(axis=2, dtype=np.float32) for window in windows])
    grey -= grey.mean(axis=(1, 2), keepdims=True)
    return np.asarray(grey / np.linalg.norm(grey, axis=(1, 2), keepdims=True).clip(min=1e-6), dtype=np.float32)
