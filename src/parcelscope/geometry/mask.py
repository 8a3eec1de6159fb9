"""A binary mask that stays run-length encoded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from hotcoco import mask as coco
from numpy.typing import ArrayLike, NDArray

from parcelscope.geometry.box import Box


@dataclass(frozen=True, slots=True)
class Mask:
    """A set of pixels in a `width` by `height` frame, kept as COCO's compressed run-length encoding (RLE).

    Its memory grows with its outline and not with the frame; only `to_array` makes a full frame. It may be empty. Masks
    of one size combine with `&`, `|`, `-` and `~`. Masks of different sizes raise `ValueError`.

    >>> mask = Mask.from_array([[0, 1, 1], [0, 1, 0]])
    >>> mask.area, (~mask).area, list(mask.box)
    (3, 3, [1.0, 0.0, 3.0, 2.0])
    """

    width: int
    height: int
    counts: str = field(repr=False)

    @classmethod
    def from_rle(cls, rle: Mapping[str, Any]) -> Mask:
        """From COCO's `{"size": [height, width], "counts": ...}`, compressed or not."""
        (height, width), counts = rle["size"], rle["counts"]
        text = counts.decode() if isinstance(counts, bytes) else counts
        return cls(int(width), int(height), text if isinstance(text, str) else coco.rle_to_string(dict(rle)))

    @classmethod
    def empty(cls, width: int, height: int) -> Mask:
        return cls.from_rle({"size": [height, width], "counts": [width * height]})

    @classmethod
    def from_array(cls, array: ArrayLike) -> Mask:
        """From a (height, width) array of booleans, or of zeros and ones. Any other array raises `ValueError`."""
        pixels = np.asarray(array)
        if pixels.ndim != 2 or pixels.size == 0:
            raise ValueError(f"a mask needs rows and columns of pixels, not shape {pixels.shape}")
        if pixels.dtype != bool and not ((pixels == 0) | (pixels == 1)).all():
            raise ValueError("a mask must be binary: only 0 and 1, or False and True")
        rle: Any = coco.encode(np.asfortranarray(pixels, dtype=np.uint8))
        return cls.from_rle(rle)

    @classmethod
    def from_polygons(cls, polygons: Iterable[ArrayLike], width: int, height: int) -> Mask:
        """The union of `polygons`, each (n, 2) as x, y, cut to the frame. Fewer than 3 points cover nothing."""
        outlines = [np.asarray(polygon, dtype=np.float64).reshape(-1, 2) for polygon in polygons]
        if not all(np.isfinite(outline).all() for outline in outlines):
            raise ValueError("a polygon has a point that is not finite")
        parts = [coco.fr_poly(outline.ravel().tolist(), height, width) for outline in outlines if len(outline) >= 3]
        return cls.from_rle(coco.merge(parts)) if parts else cls.empty(width, height)

    @property
    def rle(self) -> dict[str, Any]:
        return {"size": [self.height, self.width], "counts": self.counts}

    @property
    def area(self) -> int:
        return int(coco.area(self.rle))

    @property
    def box(self) -> Box | None:
        """The tightest box, or None if the mask is empty."""
        x, y, width, height = coco.to_bbox(self.rle)
        return Box(x, y, x + width, y + height) if width else None

    def to_array(self) -> NDArray[np.bool_]:
        """The full (height, width) frame. For many masks of a large photo, use `sample`."""
        return coco.decode(self.rle).view(np.bool_)

    def sample(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[np.bool_]:
        """A crop or a thumbnail. The same as `to_array()[np.ix_(rows, columns)]`, without making the full frame."""
        ys, row_order = np.unique(np.asarray(rows, dtype=np.int64), return_inverse=True)
        xs, column_order = np.unique(np.asarray(columns, dtype=np.int64), return_inverse=True)
        # Count the samples before the end of each run: those of earlier columns, and those above it in its own.
        x, y = np.divmod(np.cumsum(self._runs())[:-1], self.height)
        earlier, up_to_its_own = np.searchsorted(xs, x), np.searchsorted(xs, x, side="right")
        before = earlier * len(ys) + (up_to_its_own - earlier) * np.searchsorted(ys, y)
        lengths = np.diff(before, prepend=0, append=len(xs) * len(ys))
        by_column = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(len(xs), len(ys))
        return by_column.take(column_order, axis=0).take(row_order, axis=1).T

    def __and__(self, other: Mask) -> Mask:
        return self._merge(other, intersect=True)

    def __or__(self, other: Mask) -> Mask:
        return self._merge(other, intersect=False)

    def __invert__(self) -> Mask:
        runs = self._runs().tolist()  # runs alternate from background, so shifting them by one swaps the two
        return Mask.from_rle({**self.rle, "counts": runs[1:] if runs[0] == 0 else [0, *runs]})

    def __sub__(self, other: Mask) -> Mask:
        return self & ~other

    def _merge(self, other: Mask, *, intersect: bool) -> Mask:
        if (self.width, self.height) != (other.width, other.height):
            raise ValueError(f"masks differ in shape: {self.rle['size']} and {other.rle['size']}")
        return Mask.from_rle(coco.merge([self.rle, other.rle], intersect))

    def _runs(self) -> NDArray[np.int64]:
        """Run lengths down the columns, background first. hotcoco only returns them compressed."""
        # Each character holds five bits of a number, low bits first, and a sixth that says more follow.
        characters = np.frombuffer(self.counts.encode(), dtype=np.uint8).astype(np.int64) - 48
        last = np.flatnonzero((characters & 32) == 0)
        first = np.concatenate([[0], last[:-1] + 1])
        digits = characters & 31
        digits[last] -= (digits[last] & 16) * 2  # the top digit carries the sign
        place = np.arange(len(digits)) - np.repeat(first, last - first + 1)
        runs = np.add.reduceat(digits << (5 * place), first)
        for start in (1, 2):  # from the fourth on, a run is stored as its difference from the run two before
            runs[start::2] = np.cumsum(runs[start::2])
        return runs
