"""A station: its database, its photos and the model that it inspects with."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from parcelscope.batch import WORKERS
from parcelscope.decision.automation import Versions
from parcelscope.pipeline import Inspector
from parcelscope.station.errors import StationError
from parcelscope.station.runtime.automation_state import end_validation
from parcelscope.station.store import Database, open_photos, tables, trail

SYSTEM = "(station)"  # the actor of what no user did; no user's name can have brackets
CONSOLE = "(command line)"
AUTOMATION = "(automation)"
TRIAL = "(trial)"
SHIPPED = "shipped"  # the id of the model that comes with the program

Change = Callable[[sa.Connection], None]


@dataclass(frozen=True, slots=True)
class Location:
    """Where a station keeps things: in `folder`, unless `database` or `photos` says otherwise."""

    folder: Path
    database: str | None = None
    photos: str | None = None

    @property
    def database_url(self) -> sa.URL:
        if self.database is None:
            return sa.URL.create("sqlite", database=str(self.folder / "station.db"))
        with suppress(ValueError, sa.exc.ArgumentError):
            if (url := sa.make_url(self.database)).get_backend_name() in ("postgresql", "postgres"):
                return url
        raise StationError("A database URL looks like postgresql://user@host/name. Leave it out for SQLite.")

    @property
    def photo_store(self) -> str:
        return self.photos or str(self.folder / "photos")

    def existing(self) -> Self:
        """This location. Raises if it holds no station, so that a mistyped folder is not taken for an empty one."""
        if self.database is None and not (self.folder / "station.db").is_file():
            raise StationError(f"There is no station in {self.folder}. Name its folder with --data.")
        return self


class Station:
    """Safe to share between threads. Other processes may use the same database and photos at the same time."""

    def __init__(self, location: Location) -> None:
        url = location.database_url
        location.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.photos = open_photos(location.photo_store)
        self.database = Database(url)
        self.decoding = threading.BoundedSemaphore(WORKERS)  # held while pixels are in memory
        self.switching = threading.Lock()  # held while a model is loaded and put to use
        self.model_id: str | None = None
        self._inspector: Inspector | None = None

    @property
    def inspector(self) -> Inspector:
        if self._inspector is None:
            raise StationError("This station has no model loaded.")
        return self._inspector

    def use(
        self,
        inspector: Inspector,
        actor: str = SYSTEM,
        id: str = SHIPPED,
        rolled_back: bool = False,
        along_with: Change | None = None,
    ) -> None:
        """Inspect with this model and calibration from now on; scans under way finish with the old ones.

        The policy is not taken from `inspector`: the one in force is in the database. `along_with` runs first, in the
        same transaction, and can refuse the change by raising.
        """
        versions = Versions.of(inspector.model.version, inspector.calibration, inspector.policy)
        used = {"id": id, "versions": versions.model_dump(exclude={"policy"})}
        with self.database.write() as db:
            if along_with:
                along_with(db)
            last = model_history(db, limit=1)
            if not last or any(last[0].values[name] != value for name, value in used.items()):
                trail.append(db, actor, "model.used", "model", None, **used, rolled_back=rolled_back)
                end_validation(db, actor, "The model or its calibration changed.")
        self.take_up(inspector, id)

    def take_up(self, inspector: Inspector, id: str) -> None:
        """Start using a model that is already recorded as the active one."""
        self._inspector, self.model_id = inspector, id

    def finds_its_photos(self) -> bool:
        """False if none of the newest photos is in the store, which usually means that it is the wrong store."""
        photos = tables.photos.c
        newest = sa.select(photos.sha256).where(photos.state == "kept").order_by(photos.number.desc()).limit(20)
        with self.database.read() as db:
            hashes = db.scalars(newest).all()
        for sha256 in hashes:
            with suppress(FileNotFoundError):
                self.photos.get(sha256)
                return True
        return not hashes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()


def model_history(db: sa.Connection, limit: int | None = None) -> list[trail.Entry]:
    """Each change of model, newest first."""
    return trail.entries(db, tables.trail.c.subject == "model", tables.trail.c.event == "model.used", limit=limit)
