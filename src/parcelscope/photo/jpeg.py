"""JPEG, decoded strictly. Left to itself, libjpeg paints lost data grey or shifts the rest, and only warns."""

import re
from contextlib import suppress

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from numpy.typing import NDArray

FILL = 128  # what libjpeg paints where the data ran out
MOST_PADDING = 8  # bytes that a camera may leave before a marker; damage leaves more, or too few
MOST_WITH_RESTARTS = 64  # libjpeg adds up what several markers had before them
MOST_SCANS = 100  # encoders write about ten

_START, _END, _SCAN, _ADOBE = b"\xff\xd8", b"\xff\xd9", 0xDA, 0xEE
_SEQUENTIAL = {0xC0, 0xC1}
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")


def check_scans(data: bytes) -> None:
    """Each scan of a progressive file takes a few bytes, and a pass over the whole picture."""
    if _without_quirks(data)[1].count(bytes([0xFF, _SCAN])) >= MOST_SCANS:  # the first is in the header
        raise ValueError(f"it is over the limit of {MOST_SCANS} progressive scans")


def decode(data: bytes, size: tuple[int, int], reduction: int) -> NDArray[np.uint8]:
    """RGB at 1/1, 1/2, 1/4 or 1/8 of `size`, which skips most of the inverse DCT. Raises `ValueError` on damage."""
    width, height = (-(-side // reduction) for side in size)

    def pixels(data: bytes, *, strict: bool = True) -> NDArray[np.uint8]:
        return np.asarray(simplejpeg.decode_jpeg(data, min_width=width, min_height=height, strict=strict))

    with suppress(ValueError):
        return pixels(data)
    # Only the first warning is reported, so a harmless one must be removed before it can be known to be the only one.
    header, scans = _without_quirks(data)
    restarts = np.frombuffer(b"".join(_RESTART.findall(scans)), np.uint8)
    try:
        return pixels(header + scans + _END)
    except ValueError as warning:
        padding = _PADDING.search(str(warning))
        if not padding or int(padding[1]) > (MOST_WITH_RESTARTS if restarts.size else MOST_PADDING):
            raise
    # Padding cannot be told from data, so it stays, and what it might hide is looked for directly.
    padded = pixels(header + scans + _END, strict=False)
    if (np.diff(restarts) % 8 != 1).any() or (padded[-1, -8:] == FILL).all():
        raise ValueError("part of the picture is missing")
    return padded


def _without_quirks(data: bytes) -> tuple[bytes, bytes]:
    """The header and the scans, less what cameras get wrong without harm.

    That is metadata, stray bytes between segments, the unused scan parameters of a sequential file, and zeros that
    fill a buffer before the end marker.
    """
    header, at, sequential = bytearray(_START), len(_START), False
    while found := _SEGMENT.search(data, at):
        marker, at = found[1][0], found.start(2) + int.from_bytes(found[2])
        sequential |= marker in _SEQUENTIAL
        if marker < 0xE0 or marker == _ADOBE:  # Adobe's segment names the colour space
            header += data[found.start() : at]
        if marker == _SCAN and (end := data.find(_END, at)) >= 0:
            if sequential:
                header[-3:] = (0, 63, 0)
            scans = data[at:end]
            return bytes(header), scans[: len(scans.rstrip(b"\0")) + 2]  # the data itself can end in zeros
    raise ValueError("its end is missing")
