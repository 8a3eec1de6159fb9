"""What every detector takes and gives."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from parcelscope.geometry import Box, Mask, Transform
from parcelscope.photo import Photo, View

MAX_DETECTIONS = 300


class DetectorError(ValueError):
    """A detector that cannot be used. The message is ready for a user."""


@dataclass(frozen=True, slots=True)
class Detection:
    """One object, in pixels of the upright photo. `label` indexes the detector's classes; `score` is no probability."""

    label: int
    box: Box
    score: float
    mask: Mask | None = None


class Detector(Protocol):
    """`version` names the family, the file and its hash. `detect` gives the best first, and may run in threads."""

    @property
    def version(self) -> str: ...
    @property
    def classes(self) -> Sequence[str]: ...
    def detect(self, photo: Photo) -> list[Detection]: ...


@dataclass(frozen=True, slots=True)
class Options:
    """`names` replace a checkpoint's own class names, background aside. `side` replaces its input size."""

    min_score: float = 0.05
    names: tuple[str, ...] = ()
    side: int | None = None
    nms_iou: float = 0.5

    def __post_init__(self) -> None:
        if not (0 <= self.min_score <= 1 and 0 <= self.nms_iou <= 1):
            raise DetectorError("the least score and the NMS threshold must be from 0 to 1")
        if self.side is not None and not 32 <= self.side <= 4096:
            raise DetectorError(f"the input size must be from 32 to 4096 pixels, not {self.side}")

    def class_names(self, own: Sequence[str]) -> tuple[str, ...]:
        if self.names and len(self.names) != len(own):
            raise DetectorError(f"{len(self.names)} class names were given, but the detector has {len(own)}")
        return self.names or tuple(own)


def version_of(family: str, name: str, files: Iterable[Path]) -> str:
    digests = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return f"{family}:{name}@{digests.hexdigest()[:12]}"


def whole_view(photo: Photo, short_side: float, long_side: float) -> View:
    """The whole photo in its own proportions, as large as both limits allow."""
    scale = min(short_side / min(photo.width, photo.height), long_side / max(photo.width, photo.height))
    return photo.view(photo.box, max(round(photo.width * scale), 1), max(round(photo.height * scale), 1))


def box_in_photo(corners: ArrayLike, seen_through: Transform, photo: Photo) -> Box | None:
    """A network's `x_min, y_min, x_max, y_max`, mapped back and cut to the frame; None if nothing is left."""
    low, high = seen_through.inverse().apply(np.reshape(corners, (2, 2)))
    return Box(*low, *high) & photo.box if np.isfinite([low, high]).all() and (low < high).all() else None
