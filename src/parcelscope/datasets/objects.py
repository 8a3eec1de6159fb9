"""Labelled or predicted objects: one as a value, and many as columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parcelscope.geometry import Box, Mask

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

FAR = 1e9  # pixels; no coordinate or size of a real box comes near it, and no area below it overflows


@dataclass(frozen=True, slots=True)
class Instance:
    """One object, in pixels of the upright photo. A label has no `score`.

    A `crowd` is a region that is neither required nor penalised. `stated_area` is COCO's, where a file gives one.
    """

    label: str
    box: Box
    mask: Mask | None = None
    score: float | None = None
    crowd: bool = False
    attributes: Mapping[str, Any] = field(default_factory=dict)
    stated_area: float | None = field(default=None, compare=False)

    @property
    def xywh(self) -> tuple[float, float, float, float]:
        return self.box.x_min, self.box.y_min, self.box.width, self.box.height

    @property
    def area(self) -> float:
        if self.stated_area is not None:
            return self.stated_area
        return self.box.area if self.mask is None else self.mask.area


@dataclass(frozen=True, slots=True, eq=False)
class Objects:
    """All the objects of a data set, a row each. Half a million predictions are too many to be `Instance`s.

    Masks and attributes are looked up by row, so that a reader need not decode those that nobody asks for.
    """

    image: Indices  # (n,), into the data set's images
    label: Indices  # (n,), into its classes
    xywh: Floats  # (n, 4), as COCO stores a box: a trip through corners would move an IoU off its threshold
    area: Floats
    score: Floats  # NaN for a label
    crowd: Flags
    outlined: Flags  # whether `mask_of` gives a mask
    mask_of: Callable[[int], Mask | None]
    attributes_of: Callable[[int], Mapping[str, Any]]

    @classmethod
    def of(cls, by_image: Sequence[Sequence[Instance]], numbers: Mapping[str, int]) -> Objects:
        """`numbers` gives each label's class."""
        rows = [instance for instances in by_image for instance in instances]
        return cls(
            image=np.repeat(np.arange(len(by_image)), [len(instances) for instances in by_image]),
            label=np.array([numbers[row.label] for row in rows], dtype=np.int64),
            xywh=np.array([row.xywh for row in rows]).reshape(-1, 4),
            area=np.array([row.area for row in rows], dtype=np.float64),
            score=np.array([row.score for row in rows], dtype=np.float64),
            crowd=np.array([row.crowd for row in rows], dtype=np.bool_),
            outlined=np.array([row.mask is not None for row in rows], dtype=np.bool_),
            mask_of=lambda row: rows[row].mask,
            attributes_of=lambda row: rows[row].attributes,
        )

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: Indices) -> Objects:
        columns = (self.image, self.label, self.xywh, self.area, self.score, self.crowd, self.outlined)
        taken: list[Any] = [column.take(rows, axis=0) for column in columns]
        taken += [lambda row: self.mask_of(int(rows[row])), lambda row: self.attributes_of(int(rows[row]))]
        return Objects(*taken)

    def by_image(self, images: int) -> tuple[Indices, list[int]]:
        """The rows in order of image, and the `images + 1` places in that order where each image starts."""
        starts = np.bincount(self.image, minlength=images).cumsum()
        return np.argsort(self.image, kind="stable"), [0, *starts.tolist()]

    def box(self, row: int) -> Box | None:
        """None if it has no area. COCO files hold such boxes, and COCO's figures count them."""
        x, y, width, height = self.xywh[row].tolist()
        return Box(x, y, x + width, y + height) if x + width > x and y + height > y else None
