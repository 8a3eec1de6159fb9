"""The photos of a run, each with its name in the record."""

import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from parcelscope.photo import Photo, PhotoError, find_photos, read_photo
from parcelscope.report.folder import is_result

IN_MEMORY_BYTES = 1_000_000
VIDEO_SUFFIXES = (
    ".3gp",
    ".asf",
    ".avi",
    ".flv",
    ".m2ts",
    ".m4v",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".ogv",
    ".ts",
    ".webm",
    ".wmv",
)


class Listed(NamedTuple):
    """A file, and its name in the record: its path below the folder that was given."""

    path: str
    name: str

    @property
    def is_video(self) -> bool:
        return self.path.lower().endswith(VIDEO_SUFFIXES)

    def read(self) -> Photo | PhotoError:
        try:
            return read_photo(self.path, self.name)
        except PhotoError as refusal:
            return refusal


def photos_under(given: Path, skipped: Callable[[Path], None]) -> Iterator[Listed]:
    """Yield `given` if it is a file, or else the photos in it. Pictures written by an earlier run are skipped."""
    for path in find_photos(given, skipped):
        if path == given:
            yield Listed(str(path), path.name or str(path))
        elif is_result(path):
            skipped(path)
        else:
            yield Listed(str(path), path.relative_to(given).as_posix())


class Listing:
    """A list of photos, made before the work starts so that a run never inspects its own output.

    A long list is kept in a temporary file. It can be read any number of times, by one reader at a time.
    """

    def __init__(self, photos: Iterable[Listed]) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._length, self.longest_name = 0, ""
        for photo in photos:
            pickle.dump(tuple(photo), self._file)
            self._length += 1
            self.longest_name = max(self.longest_name, photo.name, key=len)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Listed]:
        self._file.seek(0)
        for _ in range(self._length):
            yield Listed(*pickle.load(self._file))
