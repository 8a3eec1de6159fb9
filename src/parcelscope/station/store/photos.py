"""Original photos, each stored once under its SHA-256."""

import errno
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from parcelscope.station.errors import StationError

DRAFT = ".parcelscope-draft-"
ABANDONED_S = 3600
REMOVAL_TIMEOUT_S = 30  # for each request to a bucket


class PhotoStore(Protocol):
    """A missing photo is a `FileNotFoundError`, and any other failure an `OSError`."""

    def put(self, sha256: str, data: bytes) -> None:
        """The photo is whole and durable when this returns."""

    def get(self, sha256: str) -> bytes: ...

    def remove(self, sha256: str) -> None:
        """No copy of the photo is left in the store when this returns. A missing photo is no error."""


def open_photos(location: str) -> PhotoStore:
    """A folder, or `s3://bucket/prefix`."""
    if location.startswith("s3://"):
        return Bucket(location.rstrip("/"))
    if "://" in location:
        raise StationError("Photos are kept in a folder or at s3://bucket/prefix.")
    return Folder(Path(location))


class Folder:
    """Photos on a local disk. This does not use fsspec, which never calls fsync."""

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
            _sync_folder(path.parent)  # otherwise a power cut could bring an erased photo back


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
        """In a bucket with versioning, a plain delete only hides the object. So each version is deleted by its id."""
        bucket, key, _ = self._files.split_path(f"{self._url}/{_key(sha256)}")
        if not self._has_versions(bucket):
            self._call("delete_object", Bucket=bucket, Key=key)
            return
        while versions := self._versions(bucket, key):  # a listing has at most 1,000
            for version in versions:
                self._call("delete_object", Bucket=bucket, Key=key, VersionId=version)

    def _has_versions(self, bucket: str) -> bool:
        """True also if versioning is suspended, because the old versions then stay."""
        try:
            return "Status" in self._call("get_bucket_versioning", Bucket=bucket)
        except OSError as error:
            if error.errno == errno.ENOSYS:  # NotImplemented, from a service that has no versioning
                return False
            raise

    def _versions(self, bucket: str, key: str) -> list[str]:
        listing = self._call("list_object_versions", Bucket=bucket, Prefix=key)
        found = [*listing.get("Versions", []), *listing.get("DeleteMarkers", [])]
        return [version["VersionId"] for version in found if version["Key"] == key]

    def _call(self, operation: str, **parameters: str) -> Any:
        with self._as_os_errors():
            return self._files.call_s3(operation, timeout=REMOVAL_TIMEOUT_S, **parameters)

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
    """A new file name survives a power cut only once its folder is synced. Windows neither needs nor allows that."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
