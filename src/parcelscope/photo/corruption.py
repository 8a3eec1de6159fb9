"""Signs that part of a picture is lost although its decoder reports nothing. Each check raises `ValueError`."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from parcelscope.photo.jpeg import FILL

SECTOR = 512  # bytes; coded pixels never hold so many zeros in a row, and a file that was not fully written does
TAIL = 32  # bytes; more than an encoder adds when it finishes
LEAST_BAND = 1 / 16  # of a side
UNCOMPRESSED = ("BMP", "PPM", "TIFF")  # where unwritten bytes are black pixels


def check_file(image: Image.Image, data: bytes) -> None:
    """What can be told from the bytes of a decoded file. Only PNG has checksums, so the others are probed."""
    match image.format:
        case "PNG":  # Pillow skips the checksums of the pixels while decoding
            Image.open(io.BytesIO(data), formats=["PNG"]).verify()
        case "WEBP" if end := _end_of_lossy_pixels(data):
            # After damage the decoder runs out of data, which it reports, or finishes with some unread.
            tail = bytes(byte ^ 0x55 for byte in data[end - TAIL : end])
            if _looks_the_same(image, data[: end - TAIL] + tail + data[end:]):
                raise ValueError("its data does not end where its picture does")
        case "AVIF" | "HEIF" if bytes(SECTOR) in data:  # metadata may be padded with zeros
            if not _looks_the_same(image, data.replace(bytes(SECTOR), b"\x55" * SECTOR)):
                raise ValueError("part of it was never written")


def whole(pixels: NDArray[np.uint8], format: str | None) -> NDArray[np.uint8]:
    """`pixels`, unless one edge alone has the blank band that a lenient decoder or an unfinished copy leaves."""
    for fill in (FILL, 0) if format in UNCOMPRESSED else (FILL,):
        for turned in (pixels, pixels[::-1], pixels.swapaxes(0, 1), pixels.swapaxes(0, 1)[::-1]):
            band = turned[: max(round(len(turned) * LEAST_BAND), 1)]
            if (band[0] == fill).all() and (band == fill).all() and (turned[-1] == fill).all(axis=1).mean() < 0.1:
                raise ValueError("a band along its edge is blank")
    return pixels


def _looks_the_same(image: Image.Image, altered: bytes) -> bool:
    try:
        return Image.open(io.BytesIO(altered), formats=[image.format or ""]).tobytes() == image.tobytes()
    except (OSError, ValueError, RuntimeError, EOFError, SyntaxError):
        return False


def _end_of_lossy_pixels(webp: bytes) -> int | None:
    """None for a file that is lossless, animated or so plain that it has next to no data."""
    at = 12  # past the RIFF header
    while at < len(webp):
        length = int.from_bytes(webp[at + 4 : at + 8], "little")
        if webp[at : at + 4] == b"VP8 " and length >= SECTOR:
            return at + 8 + length
        at += 8 + length + length % 2
    return None
