"""JPEG, decoded strictly. Left to itself, libjpeg paints lost data grey or shifts the rest, and only warns."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from numpy.typing import NDArray
from PIL import Image

FILL = 128  # what libjpeg paints where the data ran out
MOST_PADDING = 8  # bytes that a camera may leave before a marker; damage leaves more, or too few
MOST_WITH_RESTARTS = 64  # libjpeg adds up what several markers had before them
MOST_SCANS = 100  # encoders write about ten

_START, _END, _SCAN, _ADOBE = b"\xff\xd8", b"\xff\xd9", 0xDA, 0xEE
_SEQUENTIAL, _PROGRESSIVE = {0xC0, 0xC1}, {0xC2, 0xCA}
_FRAMES = {*_SEQUENTIAL, *_PROGRESSIVE, 0xC3}
_UNNAMED_SAMPLING = "Could not determine subsampling"
_AFTER_DATA = re.compile(rb"\xff[\xc4\xd0-\xd7\xda]")  # the markers that can follow coded pixels
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")


def decode(data: bytes) -> NDArray[np.uint8]:
    """A JPEG's pixels as RGB. Raises `ValueError` if any of its data is lost."""
    _check_scan_count(data)
    with suppress(ValueError):
        return np.asarray(simplejpeg.decode_jpeg(data, strict=True))
    # libjpeg reports only its first warning. Harmless causes are removed, so that they cannot hide a serious one.
    header, scans = _without_quirks(data)
    restarts = np.frombuffer(b"".join(_RESTART.findall(scans)), np.uint8)
    if (np.diff(restarts) % 8 != 1).any() and b"\xff\xda" not in scans:  # each further scan counts from 0 again
        raise ValueError("part of the picture is missing")
    try:
        return np.asarray(simplejpeg.decode_jpeg(header + scans + _END, strict=True))
    except ValueError as warning:
        if _UNNAMED_SAMPLING in str(warning):
            return _decode_with_pillow(header, scans)
        padding = _PADDING.search(str(warning))
        if not padding or int(padding[1]) > (MOST_WITH_RESTARTS if restarts.size else MOST_PADDING):
            raise
    # Padding cannot be told from data, so it stays, and what it might hide is looked for directly.
    pixels = np.asarray(simplejpeg.decode_jpeg(header + scans + _END, strict=False))
    if (np.diff(restarts) % 8 != 1).any() or (pixels[-1, -8:] == FILL).all():
        raise ValueError("part of the picture is missing")
    return pixels


def precision(data: bytes) -> int:
    """The bits a sample that the header states, or 8 if it states none."""
    frame = next((segment for segment in _segments(data) if segment.marker in _FRAMES), None)
    return frame.content[4] if frame else 8


def _check_scan_count(data: bytes) -> None:
    """Each scan of a progressive file takes a few bytes, but costs a pass over the whole picture."""
    is_progressive = any(segment.marker in _PROGRESSIVE for segment in _segments(data))
    if is_progressive and _without_quirks(data)[1].count(b"\xff\xda") >= MOST_SCANS:  # the first is in the header
        raise ValueError(f"it is over the limit of {MOST_SCANS} progressive scans")


def _decode_with_pillow(header: bytes, scans: bytes) -> NDArray[np.uint8]:
    """For a colour sampling that the strict decoder does not take, such as 4:1:0.

    Pillow passes on no warnings. So the file is decoded twice more, to see that its data ends where its picture does.
    """

    def pixels(scans: bytes) -> NDArray[np.uint8]:
        return np.asarray(Image.open(io.BytesIO(header + scans + _END), formats=["JPEG"]).convert("RGB"))

    decoded, noise = pixels(scans), bytes(range(1, 33))
    with_more_data = _AFTER_DATA.sub(lambda marker: noise + marker[0], scans) + noise
    if not np.array_equal(pixels(with_more_data), decoded):
        raise ValueError("part of the picture is missing")
    tail = scans[-2 * MOST_PADDING :]
    is_long_enough = len(scans) > 64 * MOST_PADDING  # the last bytes of a very plain picture may change no pixel
    if is_long_enough and b"\xff\xda" not in scans and np.array_equal(pixels(scans.removesuffix(tail)), decoded):
        raise ValueError("its data does not end where its picture does")
    return decoded


class _Segment(NamedTuple):
    marker: int
    content: bytes  # with the marker and the length
    end: int


def _segments(data: bytes) -> Iterator[_Segment]:
    """The header's segments, up to the one that starts the first scan. Stray bytes between them are passed over."""
    position = len(_START)
    while found := _SEGMENT.search(data, position):
        marker, position = found[1][0], found.start(2) + int.from_bytes(found[2])
        yield _Segment(marker, data[found.start() : position], position)
        if marker == _SCAN:
            return


def _without_quirks(data: bytes) -> tuple[bytes, bytes]:
    """The header and the scans, without the harmless faults that some cameras write.

    Removed are metadata, stray bytes between segments, the unused scan parameters of a sequential file, and zeros that
    fill a buffer before the end marker.
    """
    header, is_sequential = bytearray(_START), False
    for segment in _segments(data):
        is_sequential |= segment.marker in _SEQUENTIAL
        if segment.marker < 0xE0 or segment.marker == _ADOBE:  # Adobe's segment names the colour space
            header += segment.content
        if segment.marker == _SCAN and (end := data.find(_END, segment.end)) >= 0:
            if is_sequential:
                header[-3:] = (0, 63, 0)
            scans = data[segment.end : end]
            return bytes(header), scans[: len(scans.rstrip(b"\0")) + 2]  # the data itself can end in zeros
    raise ValueError("its end is missing")
