"""A folder or an S3 prefix: where photos are read, and where results are kept."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from parcelscope.listing import Listed, photos_under
from parcelscope.photo import MAX_BYTES, Photo, PhotoError, read_photo
from parcelscope.photo.folders import SIDECARS


class ArchiveError(Exception):
    """What stops a run. The message says what to do."""


class Place(Protocol):
    """It can be sent to another machine. A failure of the storage is an `OSError`, and never a photo's refusal."""

    @property
    def url(self) -> str: ...
    def photos(self, skipped: Callable[[Path], None]) -> Iterator[Listed]: ...
    def read(self, photo: Listed) -> Photo | PhotoError: ...
    def names(self) -> list[str]: ...
    def get(self, name: str) -> bytes: ...
    def create(self, name: str, data: bytes) -> None:
        """All or nothing. Raises `FileExistsError` rather than replace a file."""


def place(location: str) -> Place:
    if location.startswith("s3://") and location.rstrip("/") != "s3:":
        return Prefix(location.rstrip("/"))
    if "://" in location:
        raise ArchiveError(f"{location} is neither a folder nor s3://bucket/prefix")
    return Folder(str(Path(location).resolve()))


@dataclass(frozen=True)
class Folder:
    url: str

    def photos(self, skipped: Callable[[Path], None]) -> Iterator[Listed]:
        self._check()
        for photo in photos_under(Path(self.url), skipped):
            # A run resumes by name, so names that are not Unicode must stay distinct.
            yield photo._replace(name=os.fsencode(photo.name).decode(errors="backslashreplace"))

    def read(self, photo: Listed) -> Photo | PhotoError:
        if isinstance(read := photo.read(), PhotoError):
            self._check()
        return read

    def names(self) -> list[str]:
        return [path.name for path in Path(self.url).iterdir()] if Path(self.url).exists() else []

    def get(self, name: str) -> bytes:
        return Path(self.url, name).read_bytes()

    def create(self, name: str, data: bytes) -> None:
        Path(self.url).mkdir(parents=True, exist_ok=True)
        draft = Path(self.url, f".{uuid.uuid4().hex}")
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file)
            Path(self.url, name).hardlink_to(draft)  # where a rename would replace
        finally:
            draft.unlink(missing_ok=True)

    def _check(self) -> None:
        if not Path(self.url).is_dir():
            raise OSError(f"{self.url} is not a folder")
        with os.scandir(self.url) as entries:
            if not any(entries):  # as a share looks where it is not mounted
                raise OSError(f"{self.url} is empty")


@dataclass(frozen=True)
class Prefix:
    """Reached with each machine's own AWS_* settings."""

    url: str

    def photos(self, skipped: Callable[[Path], None]) -> Iterator[Listed]:
        with self._files() as files:
            for key in files.find(self.url):
                name = f"s3://{key}".removeprefix(f"{self.url}/")
                if key.endswith("/"):  # a console's marker of a folder
                    continue
                if "/." in f"/{name}" or Path(name).suffix.lower() in SIDECARS:
                    skipped(Path(name))
                else:
                    yield Listed(key, name)

    def read(self, photo: Listed) -> Photo | PhotoError:
        with self._files() as files, files.open(photo.path, cache_type="none") as file:
            data = file.read(MAX_BYTES + 1)  # enough to be refused
        try:
            return read_photo(data, photo.name)
        except PhotoError as refusal:
            return refusal

    def names(self) -> list[str]:
        with self._files() as files, suppress(FileNotFoundError):
            return [key.rpartition("/")[2] for key in files.ls(self.url) if not key.endswith("/")]
        return []

    def get(self, name: str) -> bytes:
        with self._files() as files:
            return bytes(files.cat_file(f"{self.url}/{name}"))

    def create(self, name: str, data: bytes) -> None:
        with self._files() as files:
            files.pipe_file(f"{self.url}/{name}", data, mode="create")

    @contextmanager
    def _files(self) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError
        from s3fs import S3FileSystem

        try:
            yield S3FileSystem(use_listings_cache=False)  # fsspec keeps the connection
        except FileExistsError:
            raise
        except (BotoCoreError, OSError) as error:
            raise OSError(f"{self.url}: {error}") from error
