"""From a path, bytes, a PIL image or an array to a `Photo`.

Every kind of source is decoded in full and then treated alike, so one picture gives one result however it is passed.
"""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from parcelscope.digests import digest
from parcelscope.geometry.frames import MAX_PIXELS, TOO_MANY_PIXELS
from parcelscope.photo import bit_depth, corruption, decoding, extra_pictures, jpeg
from parcelscope.photo.compression import declared_jpeg_step, measured_jpeg_step
from parcelscope.photo.decoding import MAX_BYTES, PhotoError, Pixels, UnsupportedPhotoError, refusing
from parcelscope.photo.views import Photo

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Photo


def read_photo(source: PhotoSource, name: str | None = None) -> Photo:
    """Read a photo and set it upright.

    Args:
        source: A path, a file's bytes, a PIL image, or an RGB or grey array of `uint8` or `uint16`.
        name: What to call the photo in records and errors. The default is the file's name, or "photo".

    Raises:
        PhotoError: If it cannot be opened, is damaged or is over a limit. The error gives the cause.

    >>> photo = read_photo(np.zeros((480, 640, 3), np.uint8), "black")
    >>> photo.name, photo.width, photo.height
    ('black', 640, 480)
    """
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


@dataclass(frozen=True)
class _Decoded:
    """A picture as its decoder gave it, before it is set upright."""

    pixels: Pixels
    orientation: int = 1  # as the file states it
    turn: int = 1  # what is left to apply: TIFF and HEIF decoders turn the picture themselves
    jpeg_step: int = 0
    doubts: tuple[str, ...] = ()
    decode_again: Callable[[], Pixels] | None = None


def _from_bytes(data: bytes, name: str) -> Photo:
    _check_size(len(data), name)
    sha256 = digest(data)
    if not data:
        raise PhotoError(name, "the file is empty", sha256)
    with refusing(name, sha256):
        return _photo(_decode_file(data), name, sha256)


def _from_image(image: Image.Image, name: str) -> Photo:
    with refusing(name):
        # Pillow says nothing of lost data or of further pages, so the file is checked too while it is still open.
        if data := _file_behind(image):
            doubts = _decode_file(data).doubts
        elif getattr(image, "is_animated", False):
            doubts = (extra_pictures.NOT_INSPECTED,)
        else:
            doubts = ()
        decoded = _decode_image(image)
        return _photo(replace(decoded, doubts=tuple(dict.fromkeys(decoded.doubts + doubts))), name)


def _from_array(array: NDArray[Any], name: str) -> Photo:
    if array.dtype not in (np.uint8, np.uint16) or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(name, f"an array must be (height, width, 3) RGB in uint8, not {array.shape} in {array.dtype}")
    with refusing(name):
        doubts: tuple[str, ...] = ()
        if array.dtype == np.uint16:
            array, doubts = bit_depth.from_16_bits(array)
        return _photo(replace(_decode_image(Image.fromarray(array)), doubts=doubts), name)


def _decode_file(data: bytes) -> _Decoded:
    image = decoding.open_image(data)
    if image.format in ("JPEG", "MPO"):
        _check_header(image)
        orientation = _orientation(image)
        decode = partial(jpeg.decode, data)
        decoded = _Decoded(decode(), orientation, orientation, declared_jpeg_step(image), decode_again=decode)
    else:
        decoded = _decode_image(image)
        if not decoded.doubts:  # a picture of unknown depth is nearly black, which would pass for lost data
            corruption.check_file(image, data)
    return replace(decoded, doubts=decoded.doubts + extra_pictures.doubts(image, decoded.pixels))


def _decode_image(image: Image.Image) -> _Decoded:
    _check_header(image)
    had_16_bit_colour = bit_depth.has_16_bit_colour(image)
    orientation = _orientation(image, image.info.get("original_orientation"))
    image.load()
    eight_bits, doubts = bit_depth.to_8_bits(image, had_16_bit_colour=had_16_bit_colour)
    pixels = np.asarray(decoding.to_rgb(eight_bits))
    return _Decoded(pixels, orientation, _orientation(image), declared_jpeg_step(image), doubts)


def _photo(decoded: _Decoded, name: str, sha256: str | None = None) -> Photo:
    pixels = decoded.pixels
    corruption.check_pixels(pixels)
    height, width = pixels.shape[:2]
    return Photo(
        name,
        sha256 or digest(f"{width}x{height}".encode() + pixels.tobytes()),
        pixels,
        orientation=decoded.orientation,
        turn=decoded.turn,
        jpeg_step=max(decoded.jpeg_step, measured_jpeg_step(pixels)),
        doubts=decoded.doubts,
        decode_again=decoded.decode_again,
    )


def _read_file(path: Path, name: str) -> bytes:
    try:
        _check_size(path.stat().st_size, name)
        if not path.is_file():  # reading a pipe would wait for ever
            raise PhotoError(name, "it is not a file")
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(name, f"it cannot be opened ({error.strerror})") from error


def _file_behind(image: Image.Image) -> bytes | None:
    """Pillow keeps the file open as `fp` until the pixels are loaded, and as `_fp` if it has several frames."""
    file = getattr(image, "fp", None) or getattr(image, "_fp", None)
    if image.format not in (*decoding.FORMATS, "MPO") or not isinstance(file, io.IOBase) or file.closed:
        return None
    position = file.tell()
    file.seek(0)
    data: bytes = file.read()
    file.seek(position)
    return data


def _check_size(byte_count: int, name: str) -> None:
    if byte_count > MAX_BYTES:
        raise PhotoError(name, f"it is over the limit of {MAX_BYTES // 10**6} MB")


def _check_header(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise UnsupportedPhotoError(f"it is {TOO_MANY_PIXELS}")
    if image.width * image.height == 0:
        raise UnsupportedPhotoError("it has no pixels")
    if image.mode == "F":
        raise UnsupportedPhotoError("its floating-point pixels have no known range; save it with 8 or 16 bits")


def _orientation(image: Image.Image, applied_by_decoder: int | None = None) -> int:
    tag = applied_by_decoder or image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(tag) if tag in range(1, 9) else 1  # some cameras write 0 for "unknown"
