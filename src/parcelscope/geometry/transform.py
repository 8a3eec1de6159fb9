"""Rotations, crops and resizes of a picture, recorded so that a result can be mapped back to the photo."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parcelscope.geometry.box import Box

Points = NDArray[np.float64]  # (n, 2) as x, y
Size = tuple[float, float]  # width, height; in every step, of the frame that the step starts from


@dataclass(frozen=True, slots=True)
class Orient:
    """The turn or mirror that sets a frame stored with this EXIF `orientation` upright."""

    size: Size
    orientation: int
    step: Literal["orient"] = "orient"

    def __post_init__(self) -> None:
        if self.orientation not in range(1, 9):
            raise ValueError(f"an EXIF orientation is 1 to 8, not {self.orientation}")

    @property
    def mirrors(self) -> tuple[bool, bool]:
        """Whether x and y are reversed, before any swap."""
        return self.orientation in (2, 3, 7, 8), self.orientation in (3, 4, 6, 7)

    @property
    def swaps_axes(self) -> bool:
        return self.orientation >= 5

    def apply(self, points: Points) -> Points:
        mirrored = np.where(self.mirrors, self.size - points, points)
        return mirrored[:, ::-1] if self.swaps_axes else mirrored

    def inverse(self) -> Orient:
        # Only the two quarter turns are not their own inverses.
        size = self.size[::-1] if self.swaps_axes else self.size
        return Orient(size, {6: 8, 8: 6}.get(self.orientation, self.orientation))


@dataclass(frozen=True, slots=True)
class Crop:
    """Keeps `window`, as x_min, y_min, x_max, y_max. A window past the frame pads it, which undoes a crop."""

    size: Size
    window: tuple[float, float, float, float]
    step: Literal["crop"] = "crop"

    def apply(self, points: Points) -> Points:
        return points - self.window[:2]

    def inverse(self) -> Crop:
        (width, height), (left, top, right, bottom) = self.size, self.window
        return Crop((right - left, bottom - top), (-left, -top, width - left, height - top))


@dataclass(frozen=True, slots=True)
class Resize:
    """Stretches the frame to the size `to`."""

    size: Size
    to: Size
    step: Literal["resize"] = "resize"

    def __post_init__(self) -> None:
        if not all(side > 0 for side in (*self.size, *self.to)):
            raise ValueError(f"cannot resize {self.size} to {self.to}")

    def apply(self, points: Points) -> Points:
        return points * self.to / self.size

    def inverse(self) -> Resize:
        return Resize(self.to, self.size)


@dataclass(frozen=True, slots=True)
class Transform:
    """Steps from one frame to another, in order. With none it is the identity."""

    steps: tuple[Orient | Crop | Resize, ...] = ()

    def apply(self, points: ArrayLike) -> Points:
        """Map continuous coordinates, (n, 2) as x, y. The centre of a pixel is its index plus a half."""
        mapped = np.asarray(points, dtype=np.float64)
        if mapped.ndim != 2 or mapped.shape[1] != 2:
            raise ValueError(f"points must have shape (n, 2), not {mapped.shape}")
        for step in self.steps:
            mapped = step.apply(mapped)
        return mapped

    def apply_box(self, box: Box) -> Box:
        return Box.around(self.apply(box.corners))

    def inverse(self) -> Transform:
        return Transform(tuple(step.inverse() for step in reversed(self.steps)))
