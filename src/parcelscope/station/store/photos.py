"""Original photos, each stored once under its SHA-256."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from parcelscope.station.errors import StationError

DRAFT = ".parcelscope-draft-"
ABANDONED_S = 3600


class PhotoStore(Protocol):
    """A missing photo is a `FileNotFoundError`, and any other failure an `OSError`."""

    def put(self, sha256: str, data: bytes) -> None:
        """The photo is whole and durable when this returns."""

    def get(self, sha256: str) -> bytes: ...
    def remove(self, sha256: str) -> None: ...


def open_photos(location: str) -> PhotoStore:
    """A folder, or `s3://bucket/prefix`."""
    if location.startswith("s3://"):
        return Bucket(location.rstrip("/"))
    if "://" in location:
        raise StationError("Photos are kept in a folder or at s3://bucket/prefix.")
    return Folder(Path(location))


class Folder:
    """Not through fsspec, which never calls fsync."""

    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        _sync_folder(root.parent)
        for draft in root.glob(f"{DRAFT}*"):  # left by a process that was killed, unless it is being written now
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > ABANDONED_S:
                    draft.unlink()

    def put(self, sha256: str, data: bytes) -> None:
        path = self._root / _key(sha256)
        path.parent.mkdir(exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=self._root, prefix=DRAFT)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(handle)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        _sync_folder(path.parent)
        _sync_folder(self._root)

    def get(self, sha256: str) -> bytes:
        return (self._root / _key(sha256)).read_bytes()

    def remove(self, sha256: str) -> None:
        with suppress(FileNotFoundError):
            (path := self._root / _key(sha256)).unlink()
            _sync_folder(path.parent)  # or a power cut could bring back what is on record as erased


class Bucket:
    """S3-compatible storage, reached with the usual AWS_* settings."""

    def __init__(self, url: str) -> None:
        from s3fs import S3FileSystem

        self._url, self._files = url, S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        with self._as_os_errors():
            if not self._files.exists(bucket := url.split("/")[2]):
                raise StationError(f"The bucket {bucket} does not exist, or these credentials cannot see it.")

    def put(self, sha256: str, data: bytes) -> None:
        with self._as_os_errors():
            self._files.pipe_file(f"{self._url}/{_key(sha256)}", data)

    def get(self, sha256: str) -> bytes:
        with self._as_os_errors():
            return bytes(self._files.cat_file(f"{self._url}/{_key(sha256)}"))

    def remove(self, sha256: str) -> None:
        with self._as_os_errors(), suppress(FileNotFoundError):
            self._files.rm_file(f"{self._url}/{_key(sha256)}")

    @contextmanager
    def _as_os_errors(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError

        try:
            yield
        except BotoCoreError as error:
            raise OSError(f"{self._url}: {error}") from error


def _key(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def _sync_folder(folder: Path) -> None:
    """A new name is durable only once its folder is. Windows cannot open a folder, and journals names itself."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
