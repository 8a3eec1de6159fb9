"""One row of a YOLO label file: a class number, then coordinates as shares of the photo's width and height."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parcelscope.datasets.dataset import MAX_CLASSES, ImageInfo
from parcelscope.datasets.formats.shapes import drawn_box, drawn_polygon
from parcelscope.datasets.objects import Floats, Instance

OVERSHOOT = 0.5  # how far outside 0 to 1 a coordinate is still clipped. Beyond that, it is probably in pixels


@dataclass(frozen=True)
class RowFormat:
    """What the rows of one data set hold. A row alone does not show this.

    Attributes:
        classes: The name of each class number.
        only_named_classes: Whether a number that `classes` lacks is refused. Otherwise the number is its name.
        keypoint_values: In a pose data set, how many numbers follow the box.
        predictions: Whether the rows were written by a model.
        tracked: Whether rows may end in a tracker's id.
    """

    classes: Mapping[int, str]
    only_named_classes: bool
    keypoint_values: int
    predictions: bool
    tracked: bool = False

    def read(self, line: str, image: ImageInfo) -> Instance:
        """After the class, four numbers are a box and six or more a polygon. One number left over is a score."""
        try:
            number, *values = map(float, line.split())
        except ValueError:
            raise ValueError(f"a row is numbers with spaces between and decimal points, not {line[:60]!r}") from None
        if len(values) < 4:
            raise ValueError(f"a row needs a class and at least four numbers, not {line[:60]!r}")
        label = self._label(number)
        track_id = self.track_id(line) if self.tracked else None
        if track_id is not None:
            values.pop()
        values = self._without_keypoints(values)
        score = values.pop() if len(values) % 2 else None
        if score is not None and not 0 <= score <= 1:
            raise ValueError(
                f"the last of an odd count of numbers is a score, from 0 to 1, not {score:g}. "
                "Keypoints need kpt_shape in the YAML file"
            )
        attributes = {} if track_id is None else {"track_id": track_id}
        return replace(_shape(label, values, image), score=score, attributes=attributes)

    def track_id(self, line: str) -> int | None:
        """Return the row's last number if it stands where a tracker's id would, and is a whole number.

        CVAT writes the id after a label's box. Ultralytics writes it after a prediction's score.
        """
        values = line.split()[1:]
        count = len(values) - self.keypoint_values if len(values) >= 4 + self.keypoint_values else len(values)
        fits = count >= 6 and count % 2 == 0 if self.predictions else count == 5
        return int(values[-1]) if fits and values[-1].isdecimal() and len(values[-1]) < 10 else None

    def _label(self, number: float) -> str:
        if self.only_named_classes and number not in self.classes:
            raise ValueError(f"there is no class {number:g} among the {len(self.classes)} named")
        if not number.is_integer() or not 0 <= number < MAX_CLASSES:
            raise ValueError(f"there is no class {number:g}")
        return self.classes.get(int(number), str(int(number)))

    def _without_keypoints(self, values: list[float]) -> list[float]:
        if not self.keypoint_values or len(values) <= 5:
            return values
        end = 4 + self.keypoint_values
        if len(values) in (end, end + 1):
            return values[:4] + values[end:]
        if self.predictions:  # a model that outlines objects may be measured against a pose data set
            return values
        raise ValueError(f"kpt_shape asks for {end} numbers after the class, but the row has {len(values)}")


def look_like_keypoints(lines: Sequence[str]) -> bool:
    """Whether rows that would be read as polygons are more likely boxes with keypoints.

    Such rows all have one length, and in most of them the later points are spread over the box that the first four
    numbers describe. A polygon does that only by rare chance, and a convex one is never doubted.
    """
    if len({len(line.split()) for line in lines}) != 1:
        return False
    try:
        rows = np.array([line.split()[1:] for line in lines], dtype=np.float64)
    except ValueError:
        return False  # reading the rows will name the faulty one
    if not (np.abs(rows) <= 2).all() or rows.shape[1] < 8 or all(map(_is_convex, rows)):
        return False
    after_box = rows.shape[1] - 4
    for step in (2, 3):  # a keypoint is x and y, and may have a visibility
        count, left_over = divmod(after_box, step)
        if count >= 2 and left_over <= 1:  # one number left over is a score
            points = rows[:, 4 : 4 + count * step].reshape(len(rows), count, step)[..., :2]
            if np.mean(list(map(_spread_over_box, rows[:, :2], rows[:, 2:4], points))) > 0.5:
                return True
    return False


def _is_convex(row: Floats) -> bool:
    """A polygon is convex if its turns, to either side, add up to just one full circle."""
    corners = row[: len(row) // 2 * 2].reshape(-1, 2)
    edges = np.roll(corners, -1, axis=0) - corners
    directions = edges[:, 0] + 1j * edges[:, 1]
    turns = np.angle(np.roll(directions, -1) * directions.conj())
    return bool(np.abs(turns).sum() <= 2 * np.pi + 1e-6)


def _spread_over_box(centre: Floats, size: Floats, points: Floats) -> bool:
    offsets = points[points.any(axis=1)] - centre  # a keypoint that is not labelled is written as 0, 0
    if len(offsets) < 2:
        return False
    inside = (np.abs(offsets) <= 0.6 * size).all()
    on_every_side = (offsets.min(axis=0) < -0.1 * size).all() and (offsets.max(axis=0) > 0.1 * size).all()
    spread = (np.ptp(offsets, axis=0) >= 0.5 * size).all()
    return bool(inside and on_every_side and spread)


def _shape(label: str, values: list[float], image: ImageInfo) -> Instance:
    if wild := [value for value in values if not -OVERSHOOT <= value <= 1 + OVERSHOOT]:
        hint = ". Keypoints need kpt_shape in the YAML file" if wild[0] == 2 else ""  # 2 marks a visible keypoint
        raise ValueError(f"coordinates are shares of the photo from 0 to 1, not pixels; found {wild[0]:g}{hint}")
    xy = np.reshape(values, (-1, 2)) * (image.width, image.height)
    if len(xy) > 2:
        return drawn_polygon(label, xy, image)
    centre, size = xy
    if size.min() < 0:
        raise ValueError("a box has a negative width or height")
    return drawn_box(label, [centre - size / 2, centre + size / 2], image)
