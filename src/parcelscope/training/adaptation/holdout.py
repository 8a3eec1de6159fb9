"""Splits a site's photos into those to train on and those to hold out. Groups and near-duplicates stay together."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from parcelscope.datasets import Dataset, DatasetError, group_numbers
from parcelscope.datasets.splitting.splits import find_leaks, split_dataset

from .labelled import Labelled

HELD_OUT = 0.2
ALIKE = "If a fixed camera makes different parcels look alike, raise --likeness"


def divide(
    dataset: Dataset, photos: Sequence[Labelled], learned: Collection[str], seed: int, likeness: float
) -> tuple[list[Labelled], list[Labelled]]:
    """Returns the photos to train on, and those to hold out. `learned` are hashes that the parent was trained on."""
    images = [replace(image, id=number, split=image.split or "train") for number, image in enumerate(dataset.images)]
    dataset, split = replace(dataset, images=tuple(images)), len({image.split for image in images}) > 1
    parts = _given(dataset, likeness) if split else _dealt(dataset, seed, likeness)
    training, others = ([replace(photos[int(image.id or 0)], image=image) for image in part.images] for part in parts)

    # Do not hold out a group that the parent was trained on: both models would score too well on it.
    grouped = list(zip(group_numbers(parts[1]).tolist(), others, strict=True))
    known = {group for group, photo in grouped if photo.sha256 in learned}
    if not (held_out := [photo for group, photo in grouped if group not in known]):
        raise DatasetError(dataset.source, "the parent was trained on all that would be held out; add new photos")
    return training + [photo for group, photo in grouped if group in known], held_out


def _given(dataset: Dataset, likeness: float) -> tuple[Dataset, Dataset]:
    """The data set's own split. If it has both val and test, val is held out, and test is left for validation."""
    if leaks := [leak for leak in find_leaks(dataset, likeness) if "train" in leak.photos]:
        first, second, *_ = (names[0] for names in leaks[0].photos.values())
        cause = f"its split leaks: {first} and {second} are {leaks[0].cause}. `parcelscope dataset split` makes another"
        raise DatasetError(dataset.source, f"{cause}. {ALIKE}")
    checked = "val" if any(image.split == "val" for image in dataset.images) else "test"
    return dataset.split("train"), dataset.split(checked)


def _dealt(dataset: Dataset, seed: int, likeness: float) -> tuple[Dataset, Dataset]:
    """A new split by groups. The largest group goes to training."""
    try:
        parts = split_dataset(dataset, {"train": 1 - HELD_OUT, "val": HELD_OUT}, seed, likeness)
    except DatasetError as error:
        if error.__cause__:  # an unreadable photo
            raise
        raise ValueError(f"{error}. {ALIKE}") from error
    return parts["train"], parts["val"]
