"""The photos on which a model does worst, and those on which two people disagree most."""

import io
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np
from PIL import Image

from parcelscope.datasets import Dataset, ImageInfo
from parcelscope.datasets.files import blaming
from parcelscope.datasets.objects import Floats, Indices
from parcelscope.evaluation.figures import Agreement, Shape
from parcelscope.evaluation.matching import OUTCOMES, Matches
from parcelscope.evaluation.overlaps import mask_or_box
from parcelscope.evaluation.pictures import GROUND, difference
from parcelscope.evaluation.semantic import IGNORED, SemanticMeasure
from parcelscope.geometry import Mask
from parcelscope.photo import read_photo
from parcelscope.photo.decoding import Pixels

CASES = 12
SIDE = 560
MARKS = 200  # of each kind in a picture; more could not be told apart


@dataclass(frozen=True, slots=True)
class Mark:
    """A box over a picture. `style` is shared, missed or extra."""

    style: str
    box: Sequence[float]
    text: str


@dataclass(frozen=True, slots=True)
class Case:
    """One photo of the gallery."""

    image: ImageInfo
    summary: str
    jpeg: str  # in base 64
    marks: Sequence[Mark] = ()


def worst_matches(matches: Matches, shape: Shape) -> Iterator[Case]:
    """The photos with the most errors. For masks, the pixels of the missed and the wrong ones are tinted."""
    reference, predictions = matches.reference, matches.predictions
    for number in _highest(matches.counts_by("image", len(reference))[:, 1:].sum(axis=1)):
        image, here = reference.images[number], predictions.objects.image == number
        right, wrong = (np.flatnonzero(here & which).tolist() for which in (matches.right, matches.wrong))
        missed = np.flatnonzero(matches.missed & (reference.objects.image == number)).tolist()
        errors = [
            *_marks(reference, "missed", dict.fromkeys(missed, "missed")),
            *_marks(predictions, "extra", {row: OUTCOMES[matches.outcome[row]] for row in wrong}),
        ]
        pixels = _thumbnail(image)
        if shape == "mask":
            empty = Mask.empty(image.width, image.height)
            truth, found = (
                reduce(or_, (mask_or_box(dataset, row) for row in rows), empty).sample(*_grid(image, pixels))
                for dataset, rows in ((reference, missed), (predictions, wrong))
            )
            pixels = difference(pixels, truth, found, opacity=0.5)
        marks = [*_marks(predictions, "shared", dict.fromkeys(right[:MARKS], "right")), *errors[:MARKS]]
        yield Case(image, _summary(Counter(mark.text for mark in errors)), _jpeg(pixels), marks)


def worst_maps(measure: SemanticMeasure) -> Iterator[Case]:
    """The photos with the lowest IoU over all classes."""
    errors = measure.error_share
    for number in _highest(errors):
        image = measure.reference.images[number]
        pixels = _thumbnail(image)
        truth, found = (labels[np.ix_(*_grid(image, pixels))] for labels in measure.maps(number))
        tinted = difference(pixels, truth >= 0, (found >= 0) & (truth != IGNORED), truth == found, opacity=0.6)
        yield Case(image, f"IoU over all classes {1 - errors[number]:.3f}", _jpeg(tinted))


def most_disputed(agreement: Agreement, reference: Dataset) -> Iterator[Case]:
    images = {image.name: image for image in reference.images}
    for name, _ in Counter(one.image for one in agreement.disagreements).most_common(CASES):
        here = [one for one in agreement.disagreements if one.image == name]
        marks = [Mark("missed", box, one.reference_class or "") for one in here[:MARKS] if (box := one.reference_box)]
        marks += [Mark("extra", box, one.second_class or "") for one in here[:MARKS] if (box := one.second_box)]
        yield Case(images[name], _summary(Counter(one.kind for one in here)), _jpeg(_thumbnail(images[name])), marks)


def _highest(errors: Floats | Indices) -> list[int]:
    return list(np.argsort(-errors, kind="stable")[: min(CASES, int(np.count_nonzero(errors)))].tolist())


def _grid(image: ImageInfo, thumbnail: Pixels) -> list[Indices]:
    """The photo's rows and columns at the centres of the thumbnail's pixels."""
    sides = zip(thumbnail.shape, (image.height, image.width), strict=False)
    return [((np.arange(small) + 0.5) * full / small).astype(np.int64) for small, full in sides]


def _marks(dataset: Dataset, style: str, texts: Mapping[int, str]) -> Iterator[Mark]:
    for row, text in texts.items():
        if box := dataset.objects.box(row):
            yield Mark(style, list(box), f"{dataset.classes[dataset.objects.label[row]]}: {text}")


def _summary(kinds: Counter[str]) -> str:
    return "; ".join(kind if number == 1 else f"{kind} ({number})" for kind, number in kinds.most_common())


def _thumbnail(image: ImageInfo) -> Pixels:
    """The photo, or a plain ground of its shape if the labels came without it."""
    scale = SIDE / max(image.width, image.height)
    width, height = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    if image.path is None:
        return np.full((height, width, 3), GROUND, dtype=np.uint8)
    with blaming(image.path):
        photo = read_photo(image.path)
        return photo.view(photo.box, width, height).pixels


def _jpeg(pixels: Pixels) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=80)
    return b64encode(file.getvalue()).decode()
