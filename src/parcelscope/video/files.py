"""Reading a video file."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Self

import av
from av.container import InputContainer

from parcelscope.video.frames import Frame, FrameMaker

MAX_PIXELS = 8192 * 4320
MIN_SIDE = 64
MISSING_END = 0.5  # seconds; a file whose frames end this long before its stated length was cut short
# Only plain containers: FFmpeg would also follow a playlist to other files, or to the network.
_FILE_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg", "protocol_whitelist": "file"}


class VideoError(ValueError):
    """A video or camera that cannot be read, or not to its end. The message is ready for a user."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self.name, self.cause = name, cause


class VideoFile:
    """An open video file. Use it in a `with` block.

    Attributes:
        name: What records and errors call it.
        seconds: Its stated length, or None if it states none.

    Raises:
        VideoError: If the file cannot be opened, or holds no video.
    """

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        path = Path(path)
        self.name = os.fsencode(name or path.name).decode(errors="replace")  # a record must be valid Unicode
        self._container = _open(path, self.name)
        try:
            self._stream = video_stream(self._container, self.name)
        except VideoError:
            self._container.close()
            raise
        self._stream.codec_context.thread_type = "AUTO"  # this delays frames, which matters only for a camera
        self.seconds = _stated_seconds(self._container, self._stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._container.close()

    def frames(self) -> Iterator[Frame]:
        """Every frame, in order. If the file is cut short, raises `VideoError` after the last frame that it has."""
        last = None
        try:
            for last in decode(self._container, self._stream, self.name):
                yield last
        except av.FFmpegError as error:
            reached = last.seconds if last else 0
            raise VideoError(self.name, f"it cannot be read after {reached:.1f} s ({error.strerror})") from error
        if last is None:
            raise VideoError(self.name, "it has no frame that can be read")
        end = last.seconds + float(last.picture.duration * (last.picture.time_base or 0))
        if self.seconds and end < self.seconds - MISSING_END:
            raise VideoError(self.name, f"it is cut short: it ends at {end:.1f} s of {self.seconds:.1f} s")


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The container's main video. Raises `VideoError` if there is none that can be used."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise VideoError(name, "it holds no video that can be decoded")
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > MAX_PIXELS:
        raise VideoError(name, "its frames are larger than 8K (8192 by 4320 pixels)")
    stream.codec_context.options = {"max_pixels": MAX_PIXELS}
    return stream


def decode(container: InputContainer, stream: av.VideoStream, name: str) -> Iterator[Frame]:
    """The stream's frames, timed from the first. After lost data, frames are `damaged` until the next key frame."""
    maker, damaged = FrameMaker(), False
    usual_step = 1 / float(stream.guessed_rate or 25)
    origin, seconds = None, -usual_step
    for packet in container.demux(stream):
        try:
            pictures = packet.decode()
        except av.InvalidDataError:
            damaged = True
            continue
        for picture in pictures:
            assert isinstance(picture, av.VideoFrame)
            if min(picture.width, picture.height) < MIN_SIDE:
                raise VideoError(name, f"its frames are under {MIN_SIDE} pixels wide or high")
            lost_data = packet.is_corrupt or picture.is_corrupt or bool(picture.decode_error_flags)
            damaged = lost_data or (damaged and not picture.key_frame)
            if picture.time is None:
                seconds += usual_step
            else:
                if origin is None or picture.time - origin <= seconds:  # the first frame, or a clock that was set back
                    origin = picture.time - (seconds + usual_step)
                seconds = picture.time - origin
            yield maker.make(picture, seconds, damaged=damaged)


def _open(path: Path, name: str) -> InputContainer:
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise VideoError(name, "the file is empty")
    except OSError as error:
        raise VideoError(name, f"it cannot be opened ({error.strerror})") from error
    if not path.is_file():  # reading a pipe would wait for ever
        raise VideoError(name, "it is not a file")
    try:
        return av.open(path, container_options=_FILE_OPTIONS)
    except PermissionError as error:
        raise VideoError(name, f"it cannot be opened ({error.strerror})") from error
    except av.FFmpegError as error:
        raise VideoError(name, "it is not a video, or it was cut short before its index was written") from error


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float | None:
    """The length of the video itself. The container's length also covers sound, which may run on for longer."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base
    match stream.metadata.get("DURATION", "").split(":"):  # Matroska keeps it in a tag
        case [hours, minutes, seconds] if (hours + minutes + seconds).replace(".", "", 1).isdecimal():
            return 3600 * float(hours) + 60 * float(minutes) + float(seconds)
    return None
