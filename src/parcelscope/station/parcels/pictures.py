"""A case's photos, as people see them. Pictures are encoded afresh from pixels, so they carry no GPS or other tags."""

from functools import lru_cache

from PIL import Image

from parcelscope.photo import read_photo
from parcelscope.report.overlay import annotate, as_jpeg
from parcelscope.station.errors import ErasedError, NotFoundError
from parcelscope.station.parcels.cases import Case
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store.trail import sha256

THUMBNAIL_SIDE = 320


def cover_index(case: Case) -> int | None:
    """The photo that stands for the scan in a list: the first with predicted damage, or else the first."""
    showable = [index for index, photo in enumerate(case.photos) if case.can_show(photo)]
    damaged = [index for index in showable if any(parcel.damage for parcel in case.photos[index].subjects)]
    return next(iter(damaged + showable), None)


def original(station: Station, case: Case, index: int) -> bytes:
    """The file as it came, with all its tags."""
    return _stored(station, _digest(case, index))


def picture(station: Station, case: Case, index: int, long_side: int) -> bytes:
    """An upright JPEG. Thumbnails are remembered: a list shows fifty, and refreshes itself."""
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
