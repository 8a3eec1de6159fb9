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
    """A fault that stops a run. The message says what to do."""


class Storage(Protocol):
    """A folder or an S3 prefix. It can be pickled, to send it to a worker.

    If the storage fails, methods raise `OSError`. Such a failure must never be recorded as a refused photo, because a
    resumed run would not try that photo again.
    """

    @property
    def url(self) -> str: ...

    def photos(self, skipped: Callable[[Path], None]) -> Iterator[Listed]:
        """List the photos at any depth, and pass each hidden file or sidecar to `skipped`."""

    def read(self, photo: Listed) -> Photo | PhotoError:
        """Return the decoded photo, or the reason why it is refused."""

    def names(self) -> list[str]:
        """Return the names of the files at the top level."""

    def get(self, name: str) -> bytes:
        """Return a file's content."""

    def create(self, name: str, data: bytes) -> None:
        """Write a new file, whole or not at all. Raise `FileExistsError` if it exists."""


def open_storage(location: str) -> Storage:
    """Return the storage for a folder's path or an s3:// address. Raise `ArchiveError` for any other address.

    >>> open_storage("s3://dock/2026/")
    S3Prefix(url='s3://dock/2026')
    """
    if location.startswith("s3://") and location.rstrip("/") != "s3:":
        return S3Prefix(location.rstrip("/"))
    if "://" in location:
        raise ArchiveError(f"{location} is neither a folder nor s3://bucket/prefix")
    return Folder(str(Path(location).resolve()))


@dataclass(frozen=True)
class Folder:
    url: str

    def photos(self, skipped: Callable[[Path], None]) -> Iterator[Listed]:
        self._require_mounted()
        for photo in photos_under(Path(self.url), skipped):
            # A run resumes by name, so names that are not Unicode must stay distinct.
            yield photo._replace(name=os.fsencode(photo.name).decode(errors="backslashreplace"))

    def read(self, photo: Listed) -> Photo | PhotoError:
        if isinstance(read := photo.read(), PhotoError):
            self._require_mounted()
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
            Path(self.url, name).hardlink_to(draft)  # unlike a rename, this fails if the name is taken
        finally:
            draft.unlink(missing_ok=True)

    def _require_mounted(self) -> None:
        if not Path(self.url).is_dir():
            raise OSError(f"{self.url} is not a folder")
        with os.scandir(self.url) as entries:
            if not any(entries):  # a network share that is not mounted looks like this
                raise OSError(f"{self.url} is empty")


@dataclass(frozen=True)
class S3Prefix:
    """Each machine connects with its own AWS_* settings."""

    url: str

    def photos(self, skipped: Callable[[Path], None]) -> Iterator[Listed]:
        with self._files() as files:
            for key in files.find(self.url):
                name = f"s3://{key}".removeprefix(f"{self.url}/")
                if key.endswith("/"):  # web consoles create such keys to show an empty folder
                    continue
                if "/." in f"/{name}" or Path(name).suffix.lower() in SIDECARS:
                    skipped(Path(name))
                else:
                    yield Listed(key, name)

    def read(self, photo: Listed) -> Photo | PhotoError:
        with self._files() as files, files.open(photo.path, cache_type="none") as file:
            data = file.read(MAX_BYTES + 1)  # one byte over the limit is enough to refuse it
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
