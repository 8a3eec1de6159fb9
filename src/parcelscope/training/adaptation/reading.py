"""Reads a data set's labels in parcelscope's terms, and notes which of them a person confirmed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from parcelscope.datasets import Dataset, DatasetError, ImageInfo, Instance
from parcelscope.datasets.dataset import LABEL_MAPS
from parcelscope.datasets.files import blaming
from parcelscope.datasets.vocabulary import by_model, condition_in, confirmed, our_name
from parcelscope.digests import file_digest
from parcelscope.evidence import DAMAGE_KINDS

from .labelled import DAMAGED, EMPTY, PARCEL, Labelled, Shape

BACKGROUND, UNSTATED = "background", "unknown"
STATED = ("intact", *DAMAGED)
CLASSES = (PARCEL, *STATED, *DAMAGE_KINDS, BACKGROUND)


@dataclass(frozen=True)
class Reading:
    """How to read labels.

    Attributes:
        renamed: parcelscope's name for each of the data set's classes and conditions.
        complete: The labels leave nothing out, so what is not marked is undamaged.
    """

    renamed: Mapping[str, str] = field(default_factory=dict)
    complete: bool = False

    def photos(self, dataset: Dataset) -> list[Labelled]:
        """A `Labelled` for each of the data set's images."""
        with blaming(dataset.source):
            photos = [self._photo(image, instances) for image, instances in dataset]
        if dataset.format == LABEL_MAPS:  # they do not tell touching parcels apart
            photos = [replace(photo, shapes=tuple(photo.damage)) for photo in photos]
        if not self.complete:
            return photos
        # `complete` applies only to what the data set labels. One with no damage labels says nothing of damage.
        kinds = {shape.kind for photo in photos for shape in photo.shapes if shape.confirmed}
        return [_completed(photo, outlined=PARCEL in kinds, marked=bool(kinds - {PARCEL})) for photo in photos]

    def _photo(self, image: ImageInfo, instances: Sequence[Instance]) -> Labelled:
        if image.path is None:
            raise DatasetError(image.name, "is labelled, but the photo was not found")
        shapes = tuple(shape for instance in instances if (shape := self._shape(instance, image)))
        condition = None if by_model(image.attributes) else self._condition(image.attributes, (*STATED, EMPTY))
        with blaming(image.path):
            photo = Labelled(image, image.path, file_digest(image.path), shapes, condition)
        if condition in ("intact", EMPTY) and photo.damaged:
            raise DatasetError(image.path, f"is labelled {condition}, yet also as damaged")
        if condition == EMPTY and any(parcel.confirmed for parcel in photo.parcels):
            raise DatasetError(image.path, "is labelled empty, yet has a parcel")
        return replace(photo, shapes=()) if condition == EMPTY else photo  # drop a model's false parcels

    def _shape(self, instance: Instance, image: ImageInfo) -> Shape | None:
        if (name := self._ours("class", instance.label, CLASSES)) == BACKGROUND:
            return None
        kind, mask = PARCEL if name in STATED else name, instance.mask if instance.mask and instance.mask.area else None
        if not confirmed(instance, image.attributes):
            return Shape(kind, instance.box, mask, confirmed=False)
        return Shape(kind, instance.box, mask, name if name in STATED else self._condition(instance.attributes, STATED))

    def _condition(self, attributes: Mapping[str, Any], known: Sequence[str]) -> str | None:
        stated = condition_in(attributes) or UNSTATED
        condition = self._ours("condition", str(stated), (*known, UNSTATED))
        return None if condition == UNSTATED else condition

    def _ours(self, what: str, theirs: str, known: Sequence[str]) -> str:
        if (name := our_name(theirs, self.renamed)) not in known:
            choices = ", ".join(known)
            raise ValueError(f"the {what} '{theirs}' is none of {choices}. Say which it is with --map '{theirs}=NAME'")
        return name


def _completed(photo: Labelled, *, outlined: bool, marked: bool) -> Labelled:
    said = photo.condition or any(shape.confirmed for shape in photo.shapes)
    if not said and (photo.shapes or by_model(photo.image.attributes)):  # only a model labelled it, so nothing is known
        return photo
    if outlined and not photo.shapes and not photo.condition:
        return replace(photo, condition=EMPTY)
    if marked and not photo.damage and not photo.condition and not photo.damaged:
        return replace(photo, condition="intact", complete=True)
    return replace(photo, complete=marked)
