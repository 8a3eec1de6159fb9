"""Turns a photo's labels into a target code for each pixel. A pixel that they say nothing about is UNKNOWN."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from parcelscope.photo import read_photo
from parcelscope.training.labels import UNKNOWN, Example, mark_code
from parcelscope.training.looks import CONDITIONS
from parcelscope.training.synthesis.noise import Array

from .labelled import DAMAGED, Labelled, Shape

LONGEST = 1024
MOST_NUMBERED = 200  # higher codes are kept for parcels that augmentation pastes in
DOMINANT = 4  # a parcel gets its photo's condition if it has over this many times the next one's area


@dataclass(frozen=True)
class Painting:
    example: Example
    conditions: Mapping[int, str] = field(default_factory=dict)  # by parcel number


class _Canvas:
    def __init__(self, labelled: Labelled) -> None:
        photo, self._image = read_photo(labelled.path), labelled.image
        size = np.array([photo.width, photo.height])
        reduced = np.maximum(size * min(1, LONGEST / size.max()), 8).round().astype(int)
        self.pixels = photo.view(photo.box, *reduced.tolist()).pixels
        self._columns, self._rows = (
            (np.arange(few) + 0.5) * many / few for few, many in zip(reduced, size, strict=True)
        )

    def filled(self, code: int) -> Array:
        return np.full(self.pixels.shape[:2], code, np.uint8)

    def where(self, shape: Shape) -> Array:
        return shape.region(self._image).sample(self._rows, self._columns)

    def numbered(self, parcels: list[Shape], codes: Array) -> dict[int, Shape]:
        """Paint the parcels, smaller over larger."""
        ordered = dict(enumerate(sorted(parcels, key=lambda parcel: -parcel.region(self._image).area), 1))
        for number, parcel in ordered.items():
            codes[self.where(parcel)] = number if number <= MOST_NUMBERED else UNKNOWN
        return {number: parcel for number, parcel in ordered.items() if number <= MOST_NUMBERED}


def for_locator(labelled: Labelled) -> Painting:
    canvas = _Canvas(labelled)
    codes, confirmed = canvas.filled(0), [parcel for parcel in labelled.parcels if parcel.confirmed]
    for parcel in labelled.parcels:
        if not parcel.confirmed:
            codes[canvas.where(parcel)] = UNKNOWN
    canvas.numbered(confirmed, codes)
    return Painting(Example(canvas.pixels, codes, canvas.filled(UNKNOWN), all(parcel.mask for parcel in confirmed)))


def for_examiner(labelled: Labelled) -> Painting:
    """The targets for the examiner. A parcel outlined only by a model is used too, since that just says where it is."""
    canvas = _Canvas(labelled)
    codes, marks, stated = canvas.filled(0), canvas.filled(0), canvas.filled(0)
    parcels = canvas.numbered(labelled.parcels, codes)
    for region in sorted(labelled.damage, key=lambda region: (region.confirmed, -region.box.area)):
        where = canvas.where(region)
        marks[where] = mark_code(region.kind, severe=region.condition == "severe") if region.confirmed else UNKNOWN
        stated[where] = np.maximum(stated[where], CONDITIONS.index(region.condition))
    marked = (marks > 0) & (marks != UNKNOWN)

    conditions, sound = {}, np.zeros_like(marked)
    culprit = _culprit(codes, marked) if labelled.condition in DAMAGED else None
    for number, parcel in parcels.items():
        surface = codes == number
        # The worst region gives the parcel's condition, but only if every region has a severity.
        severities = stated[surface & marked]
        worst = CONDITIONS[severities.max()] if len(severities) and severities.all() else None
        own = labelled.condition if labelled.condition == "intact" or number == culprit else None
        spotless = labelled.complete and not marks[surface].any() and (labelled.condition is None or marked.any())
        condition = parcel.condition or own or worst or ("intact" if spotless else None)
        if condition == "intact":
            sound |= surface & ~marked
        elif labelled.complete and (surface & marked).any():
            sound |= surface & (marks == 0)
        if condition:
            conditions[number] = condition
    marks[~marked] = np.where(sound[~marked], 0, UNKNOWN)
    return Painting(Example(canvas.pixels, codes, marks), conditions)


def _culprit(codes: Array, marked: Array) -> int | None:
    """The number of the parcel that a damaged photo's label is about, or None if that is not clear."""
    areas = np.bincount(codes[marked] if marked.any() else codes.ravel(), minlength=UNKNOWN)[1:UNKNOWN]
    second, first = np.sort(areas)[-2:]
    return int(areas.argmax()) + 1 if first > DOMINANT * second else None
