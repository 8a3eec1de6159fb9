"""A folder that cameras drop files into. It is polled, which also works on a network share, where no events come."""

import logging
import os
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import count
from pathlib import Path, PurePath

import sqlalchemy as sa

from parcelscope.photo import PhotoError, read_photo
from parcelscope.station.errors import StationError
from parcelscope.station.intake import scans
from parcelscope.station.intake.file_names import Pattern, Reading, choose_reading, final_name, is_finished
from parcelscope.station.intake.scans import Scan, View, stored_before, take_in
from parcelscope.station.parcels import linking
from parcelscope.station.parcels.cases import Case, cases_alone
from parcelscope.station.parcels.tracking_numbers import match_key
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now
from parcelscope.station.store.idempotency import Once
from parcelscope.station.store.trail import sha256

ACTOR = "(watched folder)"
INSPECTED, SET_ASIDE = "inspected", "set-aside"
RETRY_S = 30
PATIENCE = 5  # a file's writer may only have paused, so a broken or unfinished one gets this many settling times
LOOK_AGAIN_S = 1  # while a backlog is worked off
LATE_VIEW_WINDOW = timedelta(days=1)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Sighted:
    """A file in the folder.

    Attributes:
        stamp: Its size and time of change.
        since: From when, by our own clock, those have stayed the same.
        readings: Of its name. There is none if it does not fit the pattern.
    """

    stamp: tuple[int, int]
    since: float
    readings: Sequence[Reading]


class Watcher:
    """A file is moved only after its inspection is on disk, and is recognised if a crash leaves it in place."""

    def __init__(self, station: Station, folder: Path, pattern: str | None = None, settle_s: float = 2) -> None:
        if not folder.is_dir():
            raise StationError(f"{folder} is not a folder, so it cannot be watched.")
        if not os.access(folder, os.W_OK):
            raise StationError(f"{folder} is read-only, so inspected files could not be moved out of the way.")
        self._station, self._folder, self._settle_s = station, folder, settle_s
        self._place = _as_text(folder.resolve())
        self._pattern = Pattern(pattern) if pattern else None
        self._files: dict[Path, Sighted] = {}
        self._announced: set[Path] | None = None
        self._troubles: set[str] = set()

    def poll(self, stopping: threading.Event, clock: float | None = None) -> None:
        """Take in every scan whose files have settled."""
        clock = time.monotonic() if clock is None else clock
        groups, looked_at = self._look(clock), time.monotonic()
        for group in list(groups):
            if stopping.is_set():
                return
            if (elapsed := time.monotonic() - looked_at) > LOOK_AGAIN_S:  # a further view may have come
                clock += elapsed
                groups, looked_at = self._look(clock), time.monotonic()
            paths = groups.get(group, [])
            try:
                self._take_if_settled(group if isinstance(group, Reading) else None, paths, clock)
            except Exception as error:  # whatever it is, these stay for a later round, and the others go on
                log.error("%r waits in the watched folder: %r", paths[0].name, getattr(error, "orig", error))
                self._files |= {path: replace(self._files[path], since=clock + RETRY_S) for path in paths}

    def _look(self, clock: float) -> dict[Reading | Path, list[Path]]:
        """List the folder, and return the files of each scan."""
        before, self._files, errors = self._files, {}, list[OSError]()
        for path in sorted(_dropped(self._folder, errors.append)):
            try:
                if stamp := _stamp(path):
                    known = before.get(path) or Sighted(stamp, clock, self._readings(path))
                    self._files[path] = known if known.stamp == stamp else replace(known, stamp=stamp, since=clock)
            except OSError as error:
                errors.append(error)
        told, self._troubles = self._troubles, set(map(str, errors))
        for trouble in self._troubles - told:
            log.error("The watched folder cannot be read whole: %s", trouble)
        self._announce()

        unambiguous = {file.readings[0] for file in self._files.values() if len(file.readings) == 1}
        groups: defaultdict[Reading | Path, list[Path]] = defaultdict(list)
        for path, file in self._files.items():
            groups[choose_reading(file.readings, unambiguous) if file.readings else path].append(path)
        return groups

    def _readings(self, path: Path) -> list[Reading]:
        stem = PurePath(final_name(_as_text(path.name)) or "").stem
        return self._pattern.readings(path.parent, stem) if self._pattern else []

    def _announce(self) -> None:
        """Tell the database which files wait here, so that no earlier scan of their parcels is released meanwhile."""
        waiting = {path for path, file in self._files.items() if file.readings}
        if waiting == self._announced:
            return
        with self._station.database.write() as db:
            gone = None if self._announced is None else [self._name(path) for path in self._announced - waiting]
            linking.forget_arrivals(db, self._place, gone)
            for path in waiting - (self._announced or set()):
                readings = self._files[path].readings
                keys = {match_key(one.number) for one in readings if one.number}
                keys |= {one.view_group for one in readings if one.view_group}
                linking.note_arrival(db, self._place, self._name(path), keys)
        self._announced = waiting

    def _take_if_settled(self, reading: Reading | None, paths: list[Path], clock: float) -> None:
        finished = [path for path in paths if is_finished(path.name)]
        if not finished:
            return
        quiet_s = clock - max(self._files[path].since for path in paths)
        out_of_patience = quiet_s >= PATIENCE * self._settle_s
        if quiet_s < self._settle_s or (finished != paths and not out_of_patience):
            return
        views = self._read(finished)
        has_refused = any(isinstance(view, PhotoError) for view in views.values())
        has_changed = any(_stamp(path) != self._files[path].stamp for path in finished)
        if has_changed or (has_refused and not out_of_patience):
            return
        for path, case in self._inspect(reading, views).items():
            causes = {photo.name: photo.refused for photo in case.photos}
            self._move(path, causes.get(self._name(path)))

    def _read(self, paths: list[Path]) -> dict[Path, View]:
        """What is over a scan's limits is refused like a broken file, so that the scan is still recorded whole."""
        views: dict[Path, View] = {}
        photos, pixels = 0, 0.0
        for path in paths:
            name = self._name(path)
            try:
                if photos == scans.MAX_VIEWS:
                    raise PhotoError(name, f"its scan has more than {scans.MAX_VIEWS} photos")
                with self._station.decoding:
                    area = read_photo(path, name).box.area
                if pixels + area > scans.MAX_SCAN_PIXELS:
                    raise PhotoError(name, f"its scan has more than {scans.MAX_SCAN_PIXELS // 10**6} megapixels")
                views[path] = name, path.read_bytes()
                photos, pixels = photos + 1, pixels + area
            except PhotoError as refusal:
                views[path] = refusal
        return views

    def _inspect(self, reading: Reading | None, views: dict[Path, View]) -> dict[Path, Case]:
        """The case that each file is in. A crash may have left behind files that are in one already."""
        keys = {path: self._keys(path, view) for path, view in views.items()}
        with self._station.database.read() as db:
            cases = {path: case for path in views if (case := _first_stored(db, keys[path]))}
            fresh = [path for path in views if path not in cases]
            if not fresh:
                return cases
            scan = self._scan(db, reading, {path: views[path] for path in fresh})
        case = take_in(self._station, ACTOR, scan, [keys[path][0] for path in fresh])
        return cases | dict.fromkeys(fresh, case)

    def _keys(self, path: Path, view: View) -> list[Once]:
        """A file is remembered by the first key. One that was refused over a limit can be read the next time."""
        unread = f"{self._name(path)} {self._files[path].stamp}"
        names = [unread] if isinstance(view, PhotoError) else [f"{unread} {sha256(view[1])}", unread]
        return [Once.of(ACTOR, name) for name in names]

    def _scan(self, db: sa.Connection, reading: Reading | None, views: dict[Path, View]) -> Scan:
        files = sorted(views.values(), key=lambda view: isinstance(view, PhotoError))
        if reading is None:  # its name may be just the number, with no view
            bare = Reading(self._folder, (("tracking", _as_text(next(iter(views)).stem)),))
            expects_numbers = self._pattern is not None and "tracking" in self._pattern.fields
            return Scan(files, possible_numbers=[bare.number] if expects_numbers and bare.number else [])
        others = [other for path in views for other in self._files[path].readings if other != reading]
        stems = {_as_text(path.stem) for path in views}
        # Without a number, only the group can lead from another reading of a name to its parcel.
        groups = [one.view_group for one in (reading, *others) if one.view_group and (one is reading or not one.number)]
        return Scan(
            files,
            reading.tracking if reading.number else "",
            reading.attributes,
            possible_numbers=[other.number for other in others if other.number],
            late_view_of=next(filter(None, (_scan_lacking(db, group, stems) for group in groups)), None),
            view_group=reading.view_group,
            watched_folder=self._place,
        )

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
        if self._announced:
            self._announced.discard(path)

    def _name(self, path: Path) -> str:
        return _as_text(path.relative_to(self._folder).as_posix())


def _first_stored(db: sa.Connection, keys: Sequence[Once]) -> Case | None:
    return next(filter(None, (stored_before(db, [key]) for key in keys)), None)


def _scan_lacking(db: sa.Connection, view_group: str, stems: set[str]) -> Case | None:
    """The group's latest scan, if it has none of these views yet. Files that repeat a view begin a new scan."""
    for case in cases_alone(db, linking.newest_with(db, view_group, now() - LATE_VIEW_WINDOW)):
        if any(PurePath(photo.name).stem in stems for photo in case.photos if not photo.refused):
            return None
        if case.intake.late_view_of is None:
            return case
    return None


def _dropped(folder: Path, failed: Callable[[OSError], None]) -> Iterator[Path]:
    """The files in the folder. Links to folders are not followed, so that no file outside it is ever moved."""
    for parent, folders, names in os.walk(folder, onerror=failed):
        ours = (INSPECTED, SET_ASIDE) if Path(parent) == folder else ()
        folders[:] = [name for name in folders if name not in ours and not name.startswith(".")]
        yield from (Path(parent, name) for name in names if final_name(name))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:  # renamed since it was listed
        return None
    return status.st_size, status.st_mtime_ns


def _as_text(name: str | Path) -> str:
    return os.fsencode(name).decode(errors="replace")
