"""A backup is a station in a folder of its own, so backing up, restoring and moving to PostgreSQL are one copy."""

import sqlalchemy as sa

from parcelscope.station.core import Station
from parcelscope.station.errors import StationError
from parcelscope.station.models import stored_models
from parcelscope.station.store import tables, trail

BATCH = 500


def copy_station(source: Station, target: Station) -> int:
    """Copy one snapshot of a running station into an empty one, and return the number of inspections.

    The rows arrive in one transaction, after the photos: a copy that is interrupted is still empty.
    """
    with source.database.read() as origin, target.database.write() as copy:
        if trail.entries(copy, limit=1):
            raise StationError("The destination already holds a station. Name a new folder or an empty database.")
        if not trail.entries(origin, limit=1):
            raise StationError("There is nothing to copy: the source is empty, or is a backup that did not finish.")
        kept = sa.select(tables.photos.c.sha256).where(tables.photos.c.state == "kept").distinct()
        for sha256 in origin.scalars(kept.execution_options(yield_per=BATCH)):
            target.photos.put(sha256, _original(source, sha256))
        for sha256 in {digest for model in stored_models(origin) for digest in model.files.values()}:
            target.photos.put(sha256, _original(source, sha256))
        for table in tables.metadata.sorted_tables:
            for rows in origin.execute(table.select().execution_options(yield_per=BATCH)).mappings().partitions():
                copy.execute(table.insert(), [dict(row) for row in rows])
        return copy.scalar(sa.select(sa.func.count()).select_from(tables.records)) or 0


def _original(source: Station, sha256: str) -> bytes:
    try:
        return source.photos.get(sha256)
    except FileNotFoundError as error:
        raise StationError(
            f"The stored file {sha256} is missing. If a photo was just erased, try again; if not, run verify."
        ) from error
