"""Adding and removing photo files without holding the database's write lock, because a photo store can be slow.

Inspections with the same photo share one file. So an upload can put a file just as retention removes it. To keep that
from losing a photo, every removal is announced in the `removals` table first, and an upload commits only if no removal
of its files was under way at any time since it put them.
"""

import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa

from parcelscope.station.store import tables
from parcelscope.station.store.database import Database, now
from parcelscope.station.store.photos import PhotoStore
from parcelscope.station.store.tables import removals

REMOVAL_LIFETIME = timedelta(minutes=5)  # far longer than a store's time-out, after which a removal cannot arrive
UPLOAD_PATIENCE_S = 10

_photos = tables.photos.c


@contextmanager
def write_with_photos(database: Database, store: PhotoStore, originals: Mapping[str, bytes]) -> Iterator[sa.Connection]:
    """Put `originals`, which are keyed by SHA-256, in the store. Then open a write transaction to record them in.

    Raises `OSError` if the store fails, or if one of these very files is being removed and that takes too long.
    """
    deadline = time.monotonic() + UPLOAD_PATIENCE_S
    while True:
        with database.read() as db:
            busy, erased_before = _being_removed(db, originals), _count_erased(db, originals)
        if not busy:
            for sha256, data in originals.items():
                store.put(sha256, data)
            with database.write() as db:
                if not _being_removed(db, originals) and _count_erased(db, originals) == erased_before:
                    yield db
                    return
        if time.monotonic() > deadline:
            raise TimeoutError("An identical photo is being erased, and the photo store has not finished that.")
        time.sleep(0.1)


def marked_files(db: sa.Connection, *where: sa.ColumnElement[bool]) -> list[str]:
    """The hashes of photos that are on record as erased but may still be in the store, oldest first."""
    marked = sa.select(_photos.sha256).where(_photos.state == "erasing", *where).order_by(_photos.number)
    return list(dict.fromkeys(db.scalars(marked)))


def remove_file(database: Database, store: PhotoStore, sha256: str) -> None:
    """Finish erasing a marked photo. The file stays if another inspection keeps it.

    Raises `OSError` if the store fails. The photo then stays marked, and this can be called again.
    """
    this_file, removal = _photos.sha256 == sha256, uuid.uuid4().hex
    finish = tables.photos.update().where(this_file, _photos.state == "erasing").values(state="erased")
    with database.write() as db:
        states = set(db.scalars(sa.select(_photos.state).where(this_file).distinct()))
        if "kept" in states or "erasing" not in states:
            db.execute(finish)
            return
        db.execute(removals.delete().where(removals.c.expires_at < now()))
        db.execute(removals.insert(), {"id": removal, "sha256": sha256, "expires_at": now() + REMOVAL_LIFETIME})
    store.remove(sha256)  # after a failure the announcement stays, because the request may yet reach the store
    with database.write() as db:
        db.execute(finish)
        db.execute(removals.delete().where(removals.c.id == removal))


def _being_removed(db: sa.Connection, hashes: Collection[str]) -> bool:
    announced = sa.exists().where(removals.c.sha256.in_(list(hashes)), removals.c.expires_at > now())
    return bool(db.scalar(sa.select(announced)))


def _count_erased(db: sa.Connection, hashes: Collection[str]) -> int:
    erased = sa.select(sa.func.count()).where(_photos.sha256.in_(list(hashes)), _photos.state == "erased")
    return db.scalar(erased) or 0
