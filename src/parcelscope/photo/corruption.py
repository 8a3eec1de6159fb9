"""Signs that part of a picture is lost although its decoder reports nothing. Each check raises `ValueError`."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from parcelscope.photo.containers import end_of_avif, end_of_lossy_webp
from parcelscope.photo.decoding import to_rgb
from parcelscope.photo.jpeg import FILL
from parcelscope.photo.seams import has_seam

SECTOR = 512  # bytes; coded pixels never hold so many zeros in a row, and a file that was not fully written does
TAIL = 32  # bytes; more than an encoder adds when it finishes
LEAST_BAND = 1 / 16  # of a side


def check_file(image: Image.Image, data: bytes) -> None:
    """Check the bytes of a file that decoded without error. Only PNG has checksums, so other formats are probed."""
    match image.format:
        case "PNG":  # Pillow skips the checksums of the pixels while decoding
            Image.open(io.BytesIO(data), formats=["PNG"]).verify()
        case "BMP" | "PPM" | "TIFF":  # bytes that were never written are black pixels
            _check_edges(np.asarray(to_rgb(image)), 0)
        case "WEBP" if end := end_of_lossy_webp(data, SECTOR):
            _check_data_is_used_up(image, data, end)
        case "AVIF" | "HEIF":
            # Metadata may be padded with zeros. Zeros that the picture depends on are a part that was never written.
            if bytes(SECTOR) in data and not _looks_the_same(image, data.replace(bytes(SECTOR), b"\x55" * SECTOR)):
                raise ValueError("part of it was never written")
            is_still_avif = image.format == "AVIF" and not getattr(image, "is_animated", False)
            if is_still_avif and (end := end_of_avif(data, SECTOR)):
                _check_data_is_used_up(image, data, end)


def check_pixels(pixels: NDArray[np.uint8]) -> None:
    """Look for the traces that libjpeg leaves where it lost data. They survive being saved in another format."""
    if has_seam(pixels):
        raise ValueError("its colours break at a seam")
    _check_edges(pixels, FILL)


def _check_edges(pixels: NDArray[np.uint8], fill: int) -> None:
    """Refuse a blank band along one edge. Bands along two opposite edges are a frame, and no loss."""
    sideways = pixels.swapaxes(0, 1)
    for turned in (pixels, pixels[::-1], sideways, sideways[::-1]):  # each edge in turn comes first
        band = turned[: max(round(len(turned) * LEAST_BAND), 1)]
        if (band[0] == fill).all() and (band == fill).all():
            blank_share_opposite = (turned[-1] == fill).all(axis=1).mean()
            if blank_share_opposite < 0.1:
                raise ValueError("a band along its edge is blank")


def _check_data_is_used_up(image: Image.Image, data: bytes, end: int) -> None:
    """Refuse a file whose decoder finished early. Damage can cause that, and the decoder does not report it."""
    altered_tail = bytes(byte ^ 0x55 for byte in data[end - TAIL : end])
    if _looks_the_same(image, data[: end - TAIL] + altered_tail + data[end:]):
        raise ValueError("its data does not end where its picture does")


def _looks_the_same(image: Image.Image, altered: bytes) -> bool:
    try:
        return Image.open(io.BytesIO(altered), formats=[image.format or ""]).tobytes() == image.tobytes()
    except (OSError, ValueError, RuntimeError, EOFError, SyntaxError):
        return False
