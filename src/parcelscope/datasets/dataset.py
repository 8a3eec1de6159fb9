"""`Dataset`, which every reader returns, and which evaluation and training take."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parcelscope.datasets.files import DatasetError, split_named
from parcelscope.datasets.objects import Flags, Instance, Objects
from parcelscope.spelling import folded

LABEL_MAPS = "label maps"  # the one format whose instances are whole classes, not single objects
MAX_CLASSES = 2000  # COCO's figures take 100 kB for each


@dataclass(frozen=True, slots=True)
class ImageInfo:
    """One photo of a data set.

    Attributes:
        name: Its path inside the data set, or the name that the label file gives it.
        width, height: Its size in pixels when it is upright, that is, after any EXIF rotation.
        path: Its file, or None if that was not found.
        group: Photos with the same group show the same parcel or scene.
        split: train, val or test, if the data set says so.
        id: Its id in a COCO file.
        attributes: Whatever else the labels say about the whole photo.
    """

    name: str
    width: int
    height: int
    path: Path | None = None
    group: str | None = None
    split: str | None = None
    id: int | str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)


class Sample(NamedTuple):
    """A photo with its objects."""

    image: ImageInfo
    instances: tuple[Instance, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Dataset:
    """Photos and their objects. Iterating over it yields a `Sample` for each photo.

    Attributes:
        source: The file or folder that was read.
        format: The name of its format, such as "COCO".
        images: The photos.
        classes: The names of the classes.
        objects: The objects of all photos, as arrays.
        notes: What the reader skipped or assumed, in words for a user.
        class_ids: Each class's id in a COCO file.
        policy: The labelling policy, if the file states one.
        left_out: Photos of the source that were skipped or are in another split. Predictions for them are no error.
        keypoint_values: In a YOLO pose data set, how many numbers follow the box in each row.
    """

    source: Path
    format: str
    images: tuple[ImageInfo, ...]
    classes: tuple[str, ...]
    objects: Objects
    notes: tuple[str, ...] = ()
    class_ids: Mapping[str, int | str] = field(default_factory=dict)
    policy: str | None = None
    left_out: tuple[ImageInfo, ...] = ()
    keypoint_values: int = 0

    def __post_init__(self) -> None:
        if len(self.classes) > MAX_CLASSES:
            raise DatasetError(self.source, f"has {len(self.classes):,} classes, over the limit of {MAX_CLASSES:,}")

    @classmethod
    def of(
        cls,
        source: Path,
        format: str,
        samples: Iterable[Sample],
        classes: Iterable[str] = (),
        notes: Iterable[str] = (),
    ) -> Dataset:
        """Build a data set from `samples`.

        Labels that `classes` does not list are added after it, in order of name. Labels that differ only in letter case
        or spacing become one class.
        """
        listed = list(samples)
        names = list(dict.fromkeys(classes))
        numbers = {name: number for number, name in enumerate(names)}
        by_spelling = {folded(name): number for name, number in numbers.items()}
        labels = {instance.label for sample in listed for instance in sample.instances}
        for label in sorted(labels - set(numbers)):
            if folded(label) not in by_spelling:
                by_spelling[folded(label)] = len(names)
                names.append(label.strip())
            numbers[label] = by_spelling[folded(label)]
        objects = Objects.of([sample.instances for sample in listed], numbers)
        return cls(source, format, tuple(sample.image for sample in listed), tuple(names), objects, tuple(notes))

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[Sample]:
        order, starts = self.objects.by_image(len(self))
        for number, image in enumerate(self.images):
            instances = map(self.instance, order[starts[number] : starts[number + 1]].tolist())
            yield Sample(image, tuple(filter(None, instances)))

    def instance(self, row: int) -> Instance | None:
        """Return the object in a row of `objects`, or None if its box has no area."""
        objects, score = self.objects, float(self.objects.score[row])
        if (box := objects.box(row)) is None:
            return None
        return Instance(
            label=self.classes[objects.label[row]],
            box=box,
            mask=objects.mask_of(row),
            score=None if math.isnan(score) else score,
            crowd=bool(objects.crowd[row]),
            attributes=objects.attributes_of(row),
            stated_area=float(objects.area[row]),
        )

    def keeping(self, objects: Flags) -> Dataset:
        """Return the same photos with only those objects whose flag is True."""
        return self if objects.all() else replace(self, objects=self.objects.take(np.flatnonzero(objects)))

    def select(self, images: Sequence[int]) -> Dataset:
        """Return a data set of the photos at these places, in this order."""
        numbers = np.full(len(self), -1)
        numbers[list(images)] = np.arange(len(images))
        renumbered = replace(self.objects, image=numbers[self.objects.image])
        kept = renumbered.take(np.flatnonzero(renumbered.image >= 0))
        chosen = tuple(self.images[number] for number in images)
        others = tuple(self.images[number] for number in np.flatnonzero(numbers < 0))
        return replace(self, images=chosen, objects=kept, left_out=self.left_out + others)

    def split(self, name: str) -> Dataset:
        """Return the photos of the split train, val or test. Raise `DatasetError` if it has none."""
        wanted = split_named(name) or name
        if chosen := [number for number, image in enumerate(self.images) if image.split == wanted]:
            return self.select(chosen)
        known = ", ".join(sorted({image.split for image in self.images if image.split})) or "none"
        raise DatasetError(self.source, f"has no split '{name}'; it has {known}")
