"""One decoded frame of a video."""

from dataclasses import dataclass
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from parcelscope.digests import digest
from parcelscope.photo import Photo

Array = NDArray[Any]

SMALL_SIDE = 320  # the long side of the copy in which motion is followed
JPEG_QUALITY = 95
_PLANAR_8_BIT = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame stays in its decoder's format, because few frames are ever needed at full size.

    Attributes:
        seconds: Its time, from the start of the video.
        picture: What the decoder gave, before it is set upright.
        quarter_turns: The anticlockwise quarter turns that set it upright.
        small: An upright RGB copy, `SMALL_SIDE` pixels long.
        damaged: Whether data was lost in this frame, or in one that it is decoded from.
    """

    seconds: float
    picture: av.VideoFrame
    quarter_turns: int
    small: Array
    damaged: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """The upright width and height."""
        width, height = self.picture.width, self.picture.height
        return (height, width) if self.quarter_turns % 2 else (width, height)

    @property
    def scale(self) -> Array:
        """What to multiply x and y in `small` by, to get pixels of the upright frame."""
        return np.asarray(np.divide(self.size, self.small.shape[1::-1]))

    def grey(self) -> Array:
        """The upright brightness at full size. It is a view of the decoder's memory, so it costs nothing."""
        plane = self.picture.planes[0]
        rows: Array = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        return np.rot90(rows[: plane.height, : plane.width], self.quarter_turns)

    def pixels(self, long_side: int | None = None) -> Array:
        """Upright RGB, at full size or with its long side reduced to `long_side`."""
        return _upright_rgb(self.picture, self.quarter_turns, long_side, VideoReformatter())

    def is_same_picture(self, other: "Frame") -> bool:
        return np.array_equal(self.small, other.small)

    def as_evidence(self, name: str) -> tuple[Photo, bytes]:
        """This frame as a JPEG file, and the photo in that file. So what is judged is exactly what can be stored."""
        bgr = cv2.cvtColor(self.pixels(), cv2.COLOR_RGB2BGR)
        _, file = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        jpeg = file.tobytes()
        return Photo(name, digest(jpeg), np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB), np.uint8)), jpeg


class FrameMaker:
    """Makes `Frame`s from one decoder's pictures, and reuses its scalers. For one thread."""

    def __init__(self) -> None:
        self._converter, self._shrinker = VideoReformatter(), VideoReformatter()

    def make(self, picture: av.VideoFrame, seconds: float, *, damaged: bool = False) -> Frame:
        quarter_turns = round(picture.rotation / 90) % 4
        if picture.format.name not in _PLANAR_8_BIT:
            picture = self._converter.reformat(picture, format="yuv420p", threads=1)
        small = _upright_rgb(picture, quarter_turns, SMALL_SIDE, self._shrinker)
        return Frame(seconds, picture, quarter_turns, small, damaged)


def _upright_rgb(picture: av.VideoFrame, quarter_turns: int, long_side: int | None, scaler: VideoReformatter) -> Array:
    shrinkage = min(long_side / max(picture.width, picture.height), 1) if long_side else 1
    width, height = max(round(picture.width * shrinkage), 1), max(round(picture.height * shrinkage), 1)
    rgb = scaler.reformat(picture, width, height, "rgb24", interpolation="AREA", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, quarter_turns))
