"""An axis-aligned box."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


@dataclass(frozen=True, slots=True)
class Box:
    """A box in pixels. The maximum edges are exclusive, so `Box(0, 0, 1, 1)` is one pixel.

    Raises:
        ValueError: If a coordinate is not finite, or the box has no area.

    >>> Box(10, 20, 40, 60).area
    1200.0
    >>> Box(0, 0, 4, 4) & Box(2, 2, 9, 9)
    Box(x_min=2.0, y_min=2.0, x_max=4.0, y_max=4.0)
    """

    x_min: float
    y_min: float
    x_max: float
    y_max: float

    def __post_init__(self) -> None:
        for name in self.__slots__:  # plain floats, because a NumPy scalar cannot be written as JSON
            object.__setattr__(self, name, float(getattr(self, name)))
        if not all(map(math.isfinite, self)):
            raise ValueError(f"box {list(self)} is not finite")
        if self.width <= 0 or self.height <= 0:
            raise ValueError(f"box {list(self)} has no area; the order is x_min, y_min, x_max, y_max")

    @classmethod
    def around(cls, points: ArrayLike) -> Box:
        """The smallest box that holds `points`, (n, 2) as x, y."""
        xy = np.asarray(points, dtype=np.float64)
        return cls(*xy.min(axis=0), *xy.max(axis=0))

    @property
    def width(self) -> float:
        return self.x_max - self.x_min

    @property
    def height(self) -> float:
        return self.y_max - self.y_min

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def corners(self) -> NDArray[np.float64]:
        """(4, 2) as x, y, clockwise from the top left."""
        left, top, right, bottom = self
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])

    def window(self, centre: ArrayLike, size: ArrayLike) -> Box:
        """A box with this centre and size, each as x, y, moved and shrunk as needed to fit inside this one."""
        low, high = np.reshape(self, (2, 2))
        extent = np.minimum(size, high - low)
        corner = np.clip(np.asarray(centre) - extent / 2, low, high - extent)
        return Box(*corner, *(corner + extent))

    def __and__(self, other: Box) -> Box | None:
        """The part that both cover, or None."""
        left, top = max(self.x_min, other.x_min), max(self.y_min, other.y_min)
        right, bottom = min(self.x_max, other.x_max), min(self.y_max, other.y_max)
        return Box(left, top, right, bottom) if left < right and top < bottom else None

    def __iter__(self) -> Iterator[float]:
        return iter((self.x_min, self.y_min, self.x_max, self.y_max))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.float64]:
        return np.array(tuple(self), dtype=dtype)
