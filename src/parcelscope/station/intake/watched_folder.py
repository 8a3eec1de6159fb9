"""A folder that cameras drop files into. It is polled, which also works on a network share, where no events come."""

import logging
import os
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path

from parcelscope.photo import PhotoError, read_photo
from parcelscope.photo.folders import SIDECARS
from parcelscope.station.errors import StationError
from parcelscope.station.intake.scans import Scan, take_in
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store.idempotency import Once
from parcelscope.station.store.trail import sha256

ACTOR = "(watched folder)"
INSPECTED, SET_ASIDE = "inspected", "set-aside"
IGNORED = SIDECARS | {".crdownload", ".filepart", ".part", ".partial", ".tmp"}
RETRY_S = 30
PATIENCE = 5  # an unreadable file may be one whose writer has paused, so it gets this many times the settling time

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Sighted:
    """A file's size and time of change, and since when, by our own clock, they have stayed the same."""

    stamp: tuple[int, int]
    since: float


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`{tracking}_{view}` and the like, for a name without its extension. Any other field is a shipment attribute."""
    fields = re.findall(r"\{([A-Za-z_]\w*)\}", pattern, re.ASCII)
    if not {"tracking", "scan"} & set(fields) or not len(set(fields)) == len(fields) == pattern.count("{"):
        raise StationError("A pattern has {tracking} or {scan}, and each field once, as in {tracking}_{view}.")
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+)", re.escape(pattern)), re.IGNORECASE)


class Watcher:
    """A file is moved only after its inspection is on disk, and is recognised if a crash leaves it in place."""

    def __init__(self, station: Station, folder: Path, pattern: str | None = None, settle_s: float = 2) -> None:
        if not folder.is_dir():
            raise StationError(f"{folder} is not a folder, so it cannot be watched.")
        if not os.access(folder, os.W_OK):
            raise StationError(f"{folder} is read-only, so inspected files could not be moved out of the way.")
        self._station, self._folder, self._settle_s = station, folder, settle_s
        self._pattern = compile_pattern(pattern) if pattern else None
        self._files: dict[Path, Sighted] = {}
        self._troubles: set[str] = set()

    def poll(self, stopping: threading.Event, clock: float | None = None) -> None:
        clock = time.monotonic() if clock is None else clock
        self._look(clock)
        scans: defaultdict[tuple[Path, frozenset[tuple[str, str]]], list[Path]] = defaultdict(list)
        for path in self._files:
            match = self._pattern and self._pattern.fullmatch(Path(self._name(path)).stem)
            fields = {name: value for name, value in match.groupdict().items() if name != "view"} if match else {}
            scans[path.parent if match else path, frozenset(fields.items())].append(path)
        for (_, shared), paths in scans.items():
            quiet = clock - max(self._files[path].since for path in paths)
            if quiet >= self._settle_s and not stopping.is_set():
                try:
                    self._take(paths, dict(shared), out_of_patience=quiet >= PATIENCE * self._settle_s)
                except Exception as error:  # whatever it is, these stay for a later round, and the others go on
                    log.error("%r waits in the watched folder: %r", paths[0].name, getattr(error, "orig", error))
                    self._files |= {path: Sighted(self._files[path].stamp, clock + RETRY_S) for path in paths}

    def _look(self, clock: float) -> None:
        before, self._files, errors = self._files, {}, list[OSError]()
        for path in sorted(_dropped(self._folder, errors.append)):
            try:
                if stamp := _stamp(path):
                    known = before.get(path)
                    self._files[path] = known if known and known.stamp == stamp else Sighted(stamp, clock)
            except OSError as error:
                errors.append(error)
        told, self._troubles = self._troubles, set(map(str, errors))
        for trouble in self._troubles - told:
            log.error("The watched folder cannot be read whole: %s", trouble)

    def _take(self, paths: list[Path], fields: dict[str, str], out_of_patience: bool) -> None:
        readable: dict[Path, bytes] = {}
        refused: dict[Path, PhotoError] = {}
        for path in paths:
            try:
                with self._station.decoding:
                    read_photo(path, self._name(path))
                readable[path] = path.read_bytes()
            except PhotoError as refusal:
                refused[path] = refusal
        if (refused and not out_of_patience) or any(_stamp(path) != self._files[path].stamp for path in paths):
            return
        causes = {path: refusal.cause for path, refusal in refused.items()}
        try:
            self._inspect(readable, fields, list(refused.values()))
        except (StationError, PhotoError) as refusal:
            causes = dict.fromkeys(paths, str(refusal)) | causes
        for path in sorted(paths, key=causes.__contains__):
            self._move(path, causes.get(path))

    def _inspect(self, files: dict[Path, bytes], fields: dict[str, str], refused: list[PhotoError]) -> None:
        keys = {
            path: Once.of(ACTOR, f"{self._name(path)} {self._files[path].stamp} {sha256(data)}")
            for path, data in files.items()
        }
        with self._station.database.read() as db:  # a crash may have left any of a scan's files behind
            fresh = [path for path in files if not keys[path].result(db)]
        if fresh:
            attributes = {name: value for name, value in fields.items() if name not in ("tracking", "scan")}
            scan = Scan(
                [(self._name(path), files[path]) for path in fresh], fields.get("tracking", ""), attributes, refused
            )
            take_in(self._station, ACTOR, scan, [keys[path] for path in fresh])

    def _move(self, path: Path, cause: str | None) -> None:
        home = self._folder / (SET_ASIDE if cause else f"{INSPECTED}/{date.today()}")
        home.mkdir(parents=True, exist_ok=True)
        name = os.fsencode(path.name)[-200:].decode(errors="ignore")  # a name's limit is in bytes
        places = (home / (f"{number}-{name}" if number else name) for number in count())
        place = next(place for place in places if not os.path.lexists(place))
        if cause:
            place.with_name(f"{place.name}.txt").write_text(f"{self._name(path)}: {cause}\n", encoding="utf-8")
            log.warning("Set aside %r: %s", path.name, cause)
        shutil.move(path, place)  # a subfolder may be a mount of its own

    def _name(self, path: Path) -> str:
        return os.fsencode(path.relative_to(self._folder).as_posix()).decode(errors="replace")


def _dropped(folder: Path, failed: Callable[[OSError], None]) -> Iterator[Path]:
    """Links to folders are not followed: the files that they lead to are not ours to move."""
    for parent, folders, names in os.walk(folder, onerror=failed):
        ours = (INSPECTED, SET_ASIDE) if Path(parent) == folder else ()
        folders[:] = [name for name in folders if name not in ours and not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() not in IGNORED)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:  # renamed since it was listed
        return None
    return status.st_size, status.st_mtime_ns
