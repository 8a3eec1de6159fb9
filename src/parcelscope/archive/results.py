"""A run's results, in numbered files called parts. A photo is done when its record is in a part.

Only one process writes, and a part is written whole or not at all, so no photo is in two parts. If two runs write to
the same results, both try to create the same part, and the second one stops.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from parcelscope import __version__
from parcelscope.archive.formats import FORMATS, FormatName
from parcelscope.archive.storage import ArchiveError, Storage
from parcelscope.pipeline import Inspector
from parcelscope.record import Frozen, Inspection, SchemaVersion

MANIFEST = "_run.json"  # readers of a Parquet folder pass over names that start with an underscore or a dot
# A part is written after this many records or seconds, so a run that is killed loses no more than that.
PART_RECORDS = 2_000
PART_SECONDS = 60


class Manifest(Frozen):
    """The settings and versions of a run. They must be the same on every worker, and when the run resumes."""

    schema_version: SchemaVersion = 1
    photos: str
    format: FormatName
    parcelscope: str
    model: str
    calibration: str | None
    policy: str

    @classmethod
    def of(cls, inspector: Inspector, photos: str, format: FormatName) -> Self:
        return cls(
            photos=photos,
            format=format,
            parcelscope=__version__,
            model=inspector.model.version,
            calibration=inspector.calibration.version if inspector.calibration else None,
            policy=inspector.policy.version,
        )

    def differences(self, other: Self) -> str:
        """Describe how `other` differs, as in "model a1, not b2". The text is empty if it does not."""
        pairs = zip(self, other, strict=True)
        return "; ".join(f"{name} {ours}, not {theirs}" for (name, ours), (_, theirs) in pairs if ours != theirs)


class Results:
    """Writes records to `storage`. Use it in a `with` block, whose end writes the last part.

    Raises:
        ArchiveError: Unless `storage` is empty or holds a run with the same `manifest`.
    """

    def __init__(self, storage: Storage, manifest: Manifest) -> None:
        self._storage = storage
        self._format = FORMATS[manifest.format]
        self._suffix = manifest.format
        names = [name for name in storage.names() if not name.startswith(".")]
        if not names:
            self._create(MANIFEST, manifest.model_dump_json(indent=2).encode())
        elif MANIFEST not in names:
            raise ArchiveError(f"{storage.url} holds other files. Give --out a new or empty place")
        else:
            with self._reading(MANIFEST) as data:
                earlier = Manifest.model_validate_json(data)
            if differences := earlier.differences(manifest):
                raise ArchiveError(f"{storage.url} holds a run with {differences}. Give --out a new place")
        parts = filter(None, (re.fullmatch(rf"part-(\d+)\.{self._suffix}", name) for name in names))
        self._parts = {int(part[1]): part[0] for part in parts}
        self._waiting: list[Inspection] = []
        self._written_at = time.monotonic()

    def done(self) -> set[str]:
        """The names of the photos that have a record."""
        names: set[str] = set()
        for part in self._parts.values():
            with self._reading(part) as data:
                names.update(self._format.names(data))
        return names

    def add(self, record: Inspection) -> None:
        self._waiting.append(record)
        if len(self._waiting) >= PART_RECORDS or time.monotonic() - self._written_at > PART_SECONDS:
            self._write()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write()

    def _write(self) -> None:
        records, self._waiting = self._waiting, []  # first, so that an interrupted write is not made twice
        if records:
            number = max(self._parts, default=0) + 1
            name = f"part-{number:06}.{self._suffix}"
            self._create(name, self._format.write(records))
            self._parts[number] = name
            self._written_at = time.monotonic()

    def _create(self, name: str, data: bytes) -> None:
        try:
            self._storage.create(name, data)
        except FileExistsError as error:
            raise ArchiveError(f"another run is writing to {self._storage.url}") from error

    @contextmanager
    def _reading(self, name: str) -> Iterator[bytes]:
        try:
            yield self._storage.get(name)
        except (ValueError, LookupError) as error:
            remedy = "Give --out a new place" if name == MANIFEST else "Remove it, and its photos are inspected again"
            raise ArchiveError(f"{self._storage.url}/{name} is damaged. {remedy}") from error
