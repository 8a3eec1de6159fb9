"""Labelled or predicted objects. `Instance` is one object, and `Objects` holds many as arrays."""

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
    """One object, in pixels of the upright photo.

    Attributes:
        label: The name of its class.
        box: Its bounding box.
        mask: Its pixels, or None if it is only a box.
        score: A prediction's confidence. None for a label.
        crowd: Whether it is a region to ignore: missing it is no error, and neither is a prediction inside it.
        attributes: Whatever else the file says about it.
        stated_area: The area that a COCO file gives for it.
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
    """All the objects of a data set as arrays, with one row for each. This is much faster than many `Instance`s.

    Masks and attributes come from functions, so that they are decoded only when they are needed.
    """

    image: Indices  # (n,), into the data set's images
    label: Indices  # (n,), into its classes
    xywh: Floats  # (n, 4), as in COCO. Converting to corners and back could round an IoU across its threshold
    area: Floats
    score: Floats  # NaN for a label
    crowd: Flags
    outlined: Flags  # whether `mask_of` gives a mask
    mask_of: Callable[[int], Mask | None]
    attributes_of: Callable[[int], Mapping[str, Any]]

    @classmethod
    def of(cls, by_image: Sequence[Sequence[Instance]], numbers: Mapping[str, int]) -> Objects:
        """Build the arrays from each photo's instances. `numbers` gives the class number of each label."""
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
        """Return only these rows, in this order."""
        return Objects(
            image=self.image[rows],
            label=self.label[rows],
            xywh=self.xywh.take(rows, axis=0),
            area=self.area[rows],
            score=self.score[rows],
            crowd=self.crowd[rows],
            outlined=self.outlined[rows],
            mask_of=lambda row: self.mask_of(int(rows[row])),
            attributes_of=lambda row: self.attributes_of(int(rows[row])),
        )

    def by_image(self, images: int) -> tuple[Indices, list[int]]:
        """Return `order` and `starts`, such that the rows of image i are `order[starts[i] : starts[i + 1]]`."""
        starts = np.bincount(self.image, minlength=images).cumsum()
        return np.argsort(self.image, kind="stable"), [0, *starts.tolist()]

    def box(self, row: int) -> Box | None:
        """Return a row's box, or None if it has no area. Such rows are kept, because COCO's figures count them."""
        x, y, width, height = self.xywh[row].tolist()
        return Box(x, y, x + width, y + height) if x + width > x and y + height > y else None
