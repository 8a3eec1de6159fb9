"""The one value that every reader gives, and that evaluation and training take."""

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
    """A photo. Its size is that of the upright picture, and `path` is None if the file was not found.

    Photos with one `group` show the same parcel or scene. `split` is train, val or test, if its folder says so.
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
    image: ImageInfo
    instances: tuple[Instance, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Dataset:
    """Photos and their objects. Iterate it for `Sample`s.

    `notes` say what the reader skipped or assumed, and `policy` is the labelling policy, if the file states one.
    """

    source: Path
    format: str
    images: tuple[ImageInfo, ...]
    classes: tuple[str, ...]
    objects: Objects
    notes: tuple[str, ...] = ()
    class_ids: Mapping[str, int | str] = field(default_factory=dict)
    policy: str | None = None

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
        """Classes that `classes` does not list follow it, in order of name. Spellings of one are joined."""
        listed, numbers = list(samples), {name: number for number, name in enumerate(dict.fromkeys(classes))}
        names, known = list(numbers), {folded(name): number for name, number in numbers.items()}
        for label in sorted({instance.label for sample in listed for instance in sample.instances} - set(numbers)):
            numbers[label] = known.setdefault(folded(label), len(names))
            if numbers[label] == len(names):
                names.append(label.strip())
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
        """The object in a row of `objects`, or None if its box has no area."""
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
        """The same images, with only the flagged rows of their objects."""
        return self if objects.all() else replace(self, objects=self.objects.take(np.flatnonzero(objects)))

    def select(self, images: Sequence[int]) -> Dataset:
        """The data set of these images, in this order."""
        numbers = np.full(len(self), -1)
        numbers[list(images)] = np.arange(len(images))
        renumbered = replace(self.objects, image=numbers[self.objects.image])
        kept = renumbered.take(np.flatnonzero(renumbered.image >= 0))
        return replace(self, images=tuple(self.images[number] for number in images), objects=kept)

    def split(self, name: str) -> Dataset:
        wanted = split_named(name) or name
        if chosen := [number for number, image in enumerate(self.images) if image.split == wanted]:
            return self.select(chosen)
        known = ", ".join(sorted({image.split for image in self.images if image.split})) or "none"
        raise DatasetError(self.source, f"has no split '{name}'; it has {known}")
