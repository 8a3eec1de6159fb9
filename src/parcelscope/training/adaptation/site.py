"""A site's labelled photos, split into a training set and a held-out set."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Self

from parcelscope.datasets import Dataset, DatasetError
from parcelscope.datasets.splitting.duplicates import LIKENESS

from .holdout import ALIKE, divide
from .labelled import Labelled

FEW_HELD_OUT = 10
LEAST_DAMAGED = 3
"""From intact parcels alone, the examiner would learn that whatever this camera sees is intact."""


@dataclass(frozen=True)
class Site:
    training: Sequence[Labelled]
    held_out: Sequence[Labelled]
    unlabelled: int = 0
    unfound: int = 0

    def __post_init__(self) -> None:
        if not self.for_locator and not self.for_examiner:
            unfound = f" Photos in which the parent finds no parcel: {self.unfound}." if self.unfound else ""
            raise ValueError(
                f"too little to train on: label the parcels, or damage on {LEAST_DAMAGED} training photos.{unfound}"
            )

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        photos: Sequence[Labelled],
        *,
        learned: Collection[str] = (),
        seed: int = 0,
        likeness: float = LIKENESS,
    ) -> Self:
        """`photos` are the data set's. `learned` are the hashes of those that the parent was trained on."""
        useful = [number for number, photo in enumerate(photos) if photo.teaches_locating or photo.teaches_examining]
        if not useful:
            raise DatasetError(dataset.source, "has no parcel, damage or condition that a person labelled")
        training, held_out = divide(dataset.select(useful), [photos[n] for n in useful], learned, seed, likeness)
        return cls(training, held_out, len(photos) - len(useful))

    def outlined(self, training: Sequence[Labelled]) -> Self:
        """The site with its training photos replaced by these, in which the parcels have been outlined.

        A photo that has a condition but no parcel is dropped, because nothing can be learned from it.
        """
        kept = [photo for photo in training if photo.parcels or photo.teaches_locating]
        return replace(self, training=kept, unfound=len(training) - len(kept))

    @property
    def for_locator(self) -> list[Labelled]:
        photos = [photo for photo in self.training if photo.teaches_locating]
        return photos if any(photo.parcels for photo in photos) else []

    @property
    def for_examiner(self) -> list[Labelled]:
        photos = [photo for photo in self.training if photo.teaches_examining]
        return photos if sum(bool(photo.damaged) for photo in photos) >= LEAST_DAMAGED else []

    @property
    def notes(self) -> list[str]:
        unchecked = self.for_examiner and not {True, False} <= {photo.damaged for photo in self.held_out}
        unlocated = self.for_locator and not any(photo.teaches_locating for photo in self.held_out)
        notes = {
            f"photos left out, having no label by a person: {self.unlabelled}": self.unlabelled,
            f"photos left out, since the parent finds no parcel in them: {self.unfound}": self.unfound,
            "no parcel is labelled, so locating stays as it is": not self.for_locator,
            f"under {LEAST_DAMAGED} training photos show damage, so examining stays as it is": not self.for_examiner,
            "the held-out photos lack damaged or intact parcels, so the ranking of damage is unchecked": unchecked,
            "no held-out photo has its parcels labelled, so locating is unchecked": unlocated,
            f"few photos are held out, so their figures say little. {ALIKE}": len(self.held_out) < FEW_HELD_OUT,
        }
        return [note for note, applies in notes.items() if applies]

    @property
    def digest(self) -> str:
        """A digest that changes with any photo, any label, or the split."""
        parts = [
            [(photo.sha256, photo.condition, photo.complete, [*map(astuple, photo.shapes)]) for photo in part]
            for part in (self.training, self.held_out)
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
