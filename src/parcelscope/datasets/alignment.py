"""Matching the photos and classes of predictions to those of their reference."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import DatasetError, blaming
from parcelscope.datasets.names import NameIndex
from parcelscope.datasets.objects import Indices
from parcelscope.datasets.photos import check_size
from parcelscope.spelling import folded


def align(other: Dataset, reference: Dataset, renamed: Mapping[str, str] | None = None) -> Dataset:
    """Renumber `other` so that its photos and classes are those of `reference`.

    Photos and classes are matched by name, and classes in any letter case.

    Args:
        other: Predictions, or a second set of labels.
        reference: The labels to measure against.
        renamed: New names for classes of `other`, applied before matching.

    Returns:
        `other` with the reference's photos, and with the reference's classes followed by any that only `other` uses.

    Raises:
        DatasetError: If the two share no photo or no class, or a photo is ambiguous or has another size.

    Example:
        >>> from parcelscope.datasets import read_dataset
        >>> labels = read_dataset("export/")
        >>> align(read_dataset("predictions.json", like=labels), labels).classes
        ('parcel',)
    """
    new_names = {folded(old): new for old, new in (renamed or {}).items()}
    names = [new_names.get(folded(name), name) for name in other.classes]
    objects, notes = other.objects, list(other.notes)
    if other.images is not reference.images:
        objects = replace(objects, image=_image_numbers(other, reference, notes)[objects.image])
        objects = objects.take(np.flatnonzero(objects.image >= 0))

    classes = list(reference.classes)
    known = {folded(name): number for number, name in enumerate(classes)}
    numbers = np.zeros(len(names), dtype=np.int64)
    used = np.flatnonzero(np.bincount(objects.label, minlength=len(names)))
    for label in used:
        name = names[label]
        if folded(name) not in known:
            known[folded(name)] = len(classes)
            classes.append(name)
        numbers[label] = classes.index(name) if name in classes else known[folded(name)]
    shared = {folded(name) for name in names} & {folded(name) for name in reference.classes}
    if len(used) and reference.classes and not shared:
        theirs, ours = names[used[0]], reference.classes[0]
        cause = f"shares no class with {reference.source}. Say which are the same, as in --map '{theirs}={ours}'"
        raise DatasetError(other.source, cause)
    objects = replace(objects, label=numbers[objects.label])
    return replace(other, images=reference.images, classes=tuple(classes), objects=objects, notes=tuple(notes))


def covered_splits(other: Dataset, reference: Dataset) -> set[str | None]:
    """Return the splits of `reference` in which `other` lists a photo or has an object."""
    if other.images is reference.images:  # formats that list no photos borrow all of the reference's
        return {reference.images[number].split for number in np.unique(other.objects.image)}
    return {reference.images[number].split for number in _image_numbers(other, reference, []) if number >= 0}


def _image_numbers(other: Dataset, reference: Dataset, notes: list[str]) -> Indices:
    """Return the place in `reference` of each photo of `other`, or -1 if it is not there."""
    index, numbers = NameIndex(image.name for image in reference.images), np.full(len(other), -1)
    taken: dict[int, str] = {}
    with blaming(other.source):
        for own, image in enumerate(other.images):
            if (number := index.find(image.name)) is None:
                continue
            match = reference.images[number]
            if number in taken:
                raise ValueError(f"has {match.name} twice, as {taken[number]} and {image.name}")
            check_size(image.name, (image.width, image.height), (match.width, match.height))
            numbers[own], taken[number] = number, image.name
        if other.images and not taken:
            raise ValueError(f"none of its photos, such as {other.images[0].name}, is in {reference.source}")
    if strays := [image.name for image, number in zip(other.images, numbers, strict=True) if number < 0]:
        notes.append(f"{other.source}: photos left out, not being in the reference, such as {strays[0]}: {len(strays)}")
    if absent := len(reference) - len(taken):
        notes.append(f"{other.source}: photos of the reference that it lacks, taken to have no objects: {absent}")
    return numbers
