"""A case's photos, as people see them. Pictures are encoded afresh from pixels, so they carry no GPS or other tags."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from parcelscope.geometry import Box, Mask
from parcelscope.photo import read_photo
from parcelscope.record import PhotoRecord
from parcelscope.report.overlay import annotate, as_jpeg
from parcelscope.station.errors import ErasedError, NotFoundError
from parcelscope.station.parcels.cases import Case
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store.trail import sha256

OUTLINE_SIDE = 1200  # masks are traced on a grid of at most this many cells a side
THUMBNAIL_SIDE = 320


@dataclass(frozen=True, slots=True)
class Outline:
    """A shape for a page to draw. `path` is SVG path data in the photo's pixels, to be filled even-odd."""

    kind: str
    box: tuple[float, ...]
    path: str | None
    predicted: tuple[int, ...] | None


def original(station: Station, case: Case, index: int) -> bytes:
    """The file as it came, with all its tags."""
    return _stored(station, _digest(case, index))


def picture(station: Station, case: Case, index: int, long_side: int) -> bytes:
    """An upright JPEG. Thumbnails are remembered: a list shows fifty, and loads itself again twice a minute."""
    return (_remembered if long_side <= THUMBNAIL_SIDE else _picture)(station, _digest(case, index), long_side)


def overlay(station: Station, case: Case, index: int) -> bytes:
    with station.decoding:
        return as_jpeg(annotate(read_photo(original(station, case, index)), case.photos[index]))


def _digest(case: Case, index: int) -> str:
    if not 0 <= index < len(case.photos) or case.photos[index].refused:
        raise NotFoundError("There is no such photo.")
    if (digest := case.photos[index].sha256 or "") in case.erased_photos:
        raise ErasedError("This photo has been erased.")
    return digest


def _stored(station: Station, digest: str) -> bytes:
    if sha256(data := station.photos.get(digest)) != digest:
        raise OSError(f"photo {digest} does not match its hash")
    return data


def _picture(station: Station, digest: str, long_side: int) -> bytes:
    with station.decoding:
        return as_jpeg(Image.fromarray(read_photo(_stored(station, digest)).fitted(long_side).pixels))


_remembered = lru_cache(maxsize=200)(_picture)


def predicted_outlines(photo: PhotoRecord) -> list[Outline]:
    outlines = []
    for number, parcel in enumerate(photo.parcels):
        outlines.append(_outline("parcel", parcel.box, parcel.mask, (number,)))
        outlines += [_outline(one.kind, one.box, one.mask, (number, at)) for at, one in enumerate(parcel.damage)]
    return outlines


def labelled_outlines(case: Case, index: int) -> list[Outline] | None:
    """From the last decision that has labels, or None if none has."""
    if (labels := case.labels) is None:
        return None
    return [_outline(label.kind, label.box, label.mask, label.predicted) for label in labels if label.photo == index]


def _outline(kind: str, box: Box, mask: Mask | None, predicted: tuple[int, ...] | None) -> Outline:
    return Outline(kind, tuple(box), _trace(mask) if mask else None, predicted)


def _trace(mask: Mask) -> str:
    if (extent := mask.box) is None:
        return ""
    step = -(-max(mask.width, mask.height) // OUTLINE_SIDE)
    left, top, right, bottom = map(int, extent)
    cells = mask.sample(np.arange(top, bottom, step), np.arange(left, right, step))
    contours, _ = cv2.findContours(cells.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = (
        cv2.approxPolyDP(contour, 0.8, True).reshape(-1, 2) * step + (left + 0.5, top + 0.5) for contour in contours
    )
    return "".join("M" + " ".join(f"{x:g},{y:g}" for x, y in ring) + "Z" for ring in rings)
