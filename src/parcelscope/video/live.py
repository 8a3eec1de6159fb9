"""Reading a camera: an RTSP stream, a USB device, or a file that is played as if it were one."""

import errno
import re
import sys
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote, urlsplit

import av
import av.error

from parcelscope.video.files import VideoError, VideoFile, decode, video_stream
from parcelscope.video.frames import Frame

OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10, 4
HIDDEN = "***"
NOT_A_SOURCE = "a camera is an rtsp:// or rtsps:// address, a device such as /dev/video0, or a video file"

# Some cameras take their password in the path or the query.
_SECRET_FIELD = re.compile(r"(pass\w*|pw\w*|psw\w*|token|key|auth\w*|secret)=[^&]*", re.IGNORECASE)
_DEVICE_FORMAT = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


@dataclass(frozen=True)
class Source:
    """Where a camera's frames come from. `shown` has no password, and is the only form fit for a log or a page."""

    kind: Literal["stream", "device", "file"]
    shown: str
    location: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """A number is the device with that index. Raises `ValueError`, whose message never quotes an address."""
        text = text.strip()
        scheme, has_scheme, rest = text.partition("://")
        if not text or not text.isprintable():
            raise ValueError(NOT_A_SOURCE)
        if has_scheme and scheme.lower() in ("rtsp", "rtsps"):
            return cls._stream(scheme.lower(), rest)
        if _is_device(text):
            return cls("device", text, f"/dev/video{text}" if text.isdecimal() and _DEVICE_FORMAT == "v4l2" else text)
        if has_scheme or not Path(text).is_file():
            raise ValueError(NOT_A_SOURCE if has_scheme or "@" in text else f"there is no file {text}; {NOT_A_SOURCE}")
        return cls("file", str(Path(text).resolve()), str(Path(text).resolve()))

    @classmethod
    def restore(cls, shown: str, location: str) -> Self:
        """A source that was parsed before. A file that has gone since then fails only when it is read."""
        if "://" in shown:
            return cls("stream", shown, location)
        return cls("device" if _is_device(shown) else "file", shown, location)

    @classmethod
    def _stream(cls, scheme: str, rest: str) -> Self:
        # A password may hold an @, so the login ends at the last one, but before any password in the path or query.
        path = re.search("[/?]", rest)
        secret = path and _SECRET_FIELD.search(rest, path.start())
        login_end = rest.rfind("@", 0, secret.start() if secret else len(rest))
        login, place = rest[: max(login_end, 0)], rest[login_end + 1 :]
        try:
            parts = urlsplit(f"//{place}")
            valid = parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("an RTSP address looks like rtsp://user:password@host:554/path")
        escaped = re.sub(r"%(?![0-9a-fA-F]{2})", "%25", login)
        prefix = f"{quote(escaped, safe=':%')}@" if login else ""
        return cls("stream", f"{scheme}://" + _SECRET_FIELD.sub(rf"\1={HIDDEN}", place), f"{scheme}://{prefix}{place}")

    @property
    def name(self) -> str:
        return Path(self.shown).name if self.kind == "file" else self.shown

    def frames(self) -> Generator[Frame, None, None]:
        """Connect, and yield frames timed from the first. Only a file ends without raising `VideoError`."""
        if self.kind == "file":
            with VideoFile(self.location) as video:
                yield from video.frames()
            return
        if self.kind == "stream":
            # Over UDP, a busy network loses packets in silence. Little probing is needed: the session names the codec.
            form, options = "rtsp", {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "0"}
        else:
            form, options = _DEVICE_FORMAT, {}
        timeout = (OPEN_TIMEOUT_S, READ_TIMEOUT_S)
        try:
            with av.open(self.location, format=form, container_options=options, timeout=timeout) as container:
                yield from decode(container, video_stream(container, self.shown), self.shown)
        except av.FFmpegError as error:  # its own message quotes the address, with the password
            raise VideoError(self.shown, _cause(error)) from None
        raise VideoError(self.shown, "it ended the stream")


def _cause(error: av.FFmpegError) -> str:
    if isinstance(error, av.error.HTTPUnauthorizedError):
        return "it refused the user name or password"
    if isinstance(error, av.error.HTTPNotFoundError):
        return "it has no stream at this path"
    if isinstance(error, av.error.ExitError) or error.errno == errno.ETIMEDOUT:
        return "it stopped answering"
    return f"it cannot be read ({error.strerror})"


def _is_device(text: str) -> bool:
    return text.isdecimal() or text.startswith(("/dev/video", "/dev/v4l/", "video="))
