"""Backup, restore and moving to PostgreSQL. A backup is itself a station, so all three copy one station to another."""

import sqlalchemy as sa

from parcelscope.station.errors import StationError
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.models import stored_models
from parcelscope.station.store import tables, trail

BATCH = 500


def copy_station(source: Station, target: Station) -> int:
    """Copy one snapshot of a running station into an empty one, and return the number of inspections.

    The rows arrive in one transaction, after the files: a copy that is interrupted is still empty. A file that the
    source has lost is left for `verify` to name, so that one fault does not cost the rest its backup.
    """
    with target.database.read() as copy:
        _require_empty(copy)
    tried, copied = set[str](), set[str]()
    while True:
        with source.database.read() as origin:
            if not trail.entries(origin, limit=1):
                raise StationError("There is nothing to copy: the source is empty, or is a backup that did not finish.")
            wanted = _files(origin)
            copied.update(sha256 for sha256 in wanted if sha256 not in copied and _copy_file(source, target, sha256))
            # One that is missing for the first time may have been erased since the snapshot: the next will say so.
            if tried.issuperset(missing := set(wanted) - copied):
                for sha256 in copied.difference(wanted):
                    target.photos.remove(sha256)
                return _copy_rows(origin, target)
            tried |= missing


def _require_empty(db: sa.Connection) -> None:
    if trail.entries(db, limit=1):
        raise StationError("The destination already holds a station. Name a new folder or an empty database.")


def _files(db: sa.Connection) -> list[str]:
    """The files to copy, oldest first, because retention may soon erase those."""
    photos = tables.photos.c
    kept = db.scalars(sa.select(photos.sha256).where(photos.state == "kept").order_by(photos.number)).all()
    return [*kept, *(sha256 for model in stored_models(db) for sha256 in model.files.values())]


def _copy_file(source: Station, target: Station, sha256: str) -> bool:
    try:
        data = source.photos.get(sha256)
    except FileNotFoundError:
        return False
    target.photos.put(sha256, data)
    return True


def _copy_rows(origin: sa.Connection, target: Station) -> int:
    with target.database.write() as copy:
        _require_empty(copy)
        for table in tables.metadata.sorted_tables:
            for rows in origin.execute(table.select().execution_options(yield_per=BATCH)).mappings().partitions():
                copy.execute(table.insert(), [dict(row) for row in rows])
        return copy.scalar(sa.select(sa.func.count()).select_from(tables.records)) or 0
