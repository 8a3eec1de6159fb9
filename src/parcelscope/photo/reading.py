"""From a path, bytes, a PIL image or an array to a `Photo`."""

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from parcelscope.geometry import Orient
from parcelscope.geometry.frames import MAX_PIXELS, TOO_MANY_PIXELS
from parcelscope.photo import corruption, decoding, jpeg
from parcelscope.photo.compression import jpeg_step
from parcelscope.photo.decoding import MAX_BYTES, PhotoError, refusing
from parcelscope.photo.views import Photo

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Photo


def read_photo(source: PhotoSource, name: str | None = None) -> Photo:
    """Read a photo, or raise `PhotoError` with the cause. `name` replaces the file's name in the record."""
    match source:
        case Photo():
            return source
        case str() | os.PathLike():
            path = Path(source)
            # A file name need not be valid Unicode, but a record must be.
            name = os.fsencode(name or path.name).decode(errors="replace")
            return _from_bytes(_read_file(path, name), name)
        case bytes():
            return _from_bytes(source, name or "photo")
        case Image.Image():
            return _from_image(source, name or "photo")
        case np.ndarray():
            return _from_array(source, name or "photo")
    raise ValueError(f"a photo is a path, bytes, a PIL image or an RGB array, not {type(source).__name__}")


def _read_file(path: Path, name: str) -> bytes:
    try:
        _check_bytes(path.stat().st_size, name)
        if not path.is_file():  # reading a pipe would wait for ever
            raise PhotoError(name, "it is not a file")
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(name, f"it cannot be opened ({error.strerror})") from error


def _check_bytes(count: int, name: str) -> None:
    if count > MAX_BYTES:
        raise PhotoError(name, f"it is over the limit of {MAX_BYTES // 10**6} MB")


def _check_header(image: Image.Image, name: str, sha256: str | None) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(name, f"it is {TOO_MANY_PIXELS}", sha256)
    if image.width * image.height == 0:
        raise PhotoError(name, "it has no pixels", sha256)
    if image.mode == "F":
        raise PhotoError(name, "its floating-point pixels have no known range; save it with 8 or 16 bits", sha256)


def _from_bytes(data: bytes, name: str) -> Photo:
    _check_bytes(len(data), name)
    sha256 = hashlib.sha256(data).hexdigest()
    if not data:
        raise PhotoError(name, "the file is empty", sha256)
    with refusing(name, sha256):
        image = decoding.open_image(data)
        if image.format not in ("JPEG", "MPO"):
            photo = _from_image(image, name, sha256)
            corruption.check_file(image, data)
            return photo
        _check_header(image, name, sha256)
        if image.info.get("progressive"):
            jpeg.check_scans(data)
        orientation = _orientation(image)
        turn, decode = Orient(image.size, orientation), partial(decoding.decode_jpeg, data)
        return Photo(name, sha256, orientation, turn, decode, jpeg_step(image))


def _from_image(image: Image.Image, name: str, sha256: str | None = None) -> Photo:
    with refusing(name, sha256):
        _check_header(image, name, sha256)
        # TIFF and HEIF decoders turn the picture themselves and clear the tag: what is left after loading is ours.
        orientation = _orientation(image, decoded_as=image.info.get("original_orientation"))
        image.load()
        turn = Orient(image.size, _orientation(image))
        rgb = decoding.to_rgb(image)
        sha256 = sha256 or hashlib.sha256(f"{rgb.width}x{rgb.height}".encode() + rgb.tobytes()).hexdigest()
        return Photo(name, sha256, orientation, turn, partial(decoding.reduce, rgb, image.format), jpeg_step(rgb))


def _from_array(array: NDArray[Any], name: str) -> Photo:
    if array.dtype not in (np.uint8, np.uint16) or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(name, f"an array must be (height, width, 3) RGB in uint8, not {array.shape} in {array.dtype}")
    return _from_image(Image.fromarray(array if array.dtype == np.uint8 else (array >> 8).astype(np.uint8)), name)


def _orientation(image: Image.Image, decoded_as: int | None = None) -> int:
    tag = decoded_as or image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(tag) if tag in range(1, 9) else 1  # some cameras write 0 for "unknown"
