"""What every scene is made of: painted grids that can be bent, cut and marked."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from parcelscope.evidence import Packaging
from parcelscope.training.labels import mark_code

from .noise import Array, unit

COLOUR, GLOSS, RELIEF = slice(0, 3), 3, 4
"""The channels of paint. Relief is a height, in thousandths of a parcel's width."""


def plain(shape: tuple[int, ...], colour: ArrayLike, gloss: float = 0.0) -> Array:
    paint = np.zeros((shape[0], shape[1], 5), np.float32)
    paint[..., COLOUR], paint[..., GLOSS] = colour, gloss
    return paint


def grid(corner: ArrayLike, across: ArrayLike, down: ArrayLike, cells: float) -> Array:
    """A flat sheet's points, (rows, columns, 3). Seen from its front, across runs right and down runs down."""
    rows, columns = (max(2, round(cells * float(np.linalg.norm(side)) ** 0.7)) for side in (down, across))
    v, u = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    return np.asarray(corner + u[..., None] * across + v[..., None] * down, np.float32)


def turned(points: Array, angle: float, axis: int = 1) -> Array:
    return np.asarray(points @ cv2.Rodrigues(np.eye(3)[axis] * angle)[0].T)


@dataclass
class Sheet:
    rest: Array  # (rows, columns, 3), before any damage
    paint: Array  # (height, width, 5)
    underside: bool = False  # never cut, so that the floor is not seen through a hole
    points: Array = field(init=False)
    cut: Array = field(init=False)  # (rows, columns), negative where the sheet is gone
    marks: Array = field(init=False)  # (rows, columns), mark codes

    def __post_init__(self) -> None:
        self.points = self.rest.copy()
        self.cut = np.full(self.rest.shape[:2], 9, np.float32)
        self.marks = np.zeros(self.rest.shape[:2], np.uint8)

    def spread(self, values: Array) -> Array:
        """Values at the grid's points, interpolated over the paint."""
        return cv2.resize(values.astype("f4"), self.paint.shape[1::-1], interpolation=cv2.INTER_LINEAR)

    def mark(self, where: Array, kind: str, *, severe: bool) -> None:
        self.marks[where] = mark_code(kind, severe=severe)

    def normals(self) -> Array:
        """(rows, columns, 3), out of the sheet's front."""
        down, across = np.gradient(self.points, axis=(0, 1))
        return unit(np.cross(down, across) * 1e4)

    def surface(self) -> tuple[Array, Array]:
        """Points and triangles, with the rim of each cut moved onto the cut's true outline."""
        points, kept = self.points, self.cut > 0
        if not kept.all():
            slope = np.array(np.gradient(self.cut))
            step = np.clip(-self.cut * slope / ((slope**2).sum(0) + 1e-9), -1, 1) * ~kept
            tangents = np.gradient(points, axis=(0, 1))
            points = points + step[0, ..., None] * tangents[0] + step[1, ..., None] * tangents[1]
        index = np.arange(kept.size).reshape(kept.shape)
        a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
        triangles = np.stack([a, c, b, b, c, d], -1).reshape(-1, 3)
        return points.reshape(-1, 3), triangles[kept.ravel()[triangles].any(1)]


@dataclass
class Body:
    """A parcel or a prop, standing on y = 0 around the y axis until it is placed."""

    sheets: list[Sheet]
    size: Array
    lining: Array  # the colour of the sheets' backs
    packaging: Packaging | None = None  # None for a prop
    inside: int = 0  # the mark code of whatever is seen of those backs
    clearance: float = 0.0
    gloom: float = 1.0  # how much of their light those backs keep

    def outward(self, rest: Array) -> Array:
        """A surface normal that is continuous around edges, so that bent sheets stay joined."""
        share = (rest - [0, self.size[1] / 2, 0]) / (self.size / 2)
        return unit(share * np.abs(share) ** 9)

    def place(self, turn: float, position: ArrayLike, scale: float = 1.0, pose: Array | None = None) -> None:
        """Turn it about the vertical and move it. A `pose` is a rotation that first tips it onto another side."""
        for sheet in self.sheets:  # what it stands on does not give way
            sheet.points[..., 1] = np.maximum(sheet.points[..., 1], self.clearance)
        if pose is not None:
            posed = np.concatenate([sheet.points.reshape(-1, 3) for sheet in self.sheets]) @ pose
            base = (posed.min(0) + posed.max(0)) / 2
            base[1] = posed[:, 1].min() - 0.002
            for sheet in self.sheets:
                sheet.points = sheet.points @ pose - base
        for sheet in self.sheets:
            sheet.points = (turned(sheet.points, turn) * scale + np.asarray(position)).astype("f4")
