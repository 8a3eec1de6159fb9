"""The options that say where a station keeps its data, and the opening of it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common.messages import fail, needs_extra

if TYPE_CHECKING:
    from parcelscope.station.runtime.instance import Station

DATA = Path("parcelscope-data")

DataOption = Annotated[Path, typer.Option(metavar="DIR", envvar="PARCELSCOPE_DATA", help="The station's folder.")]
DatabaseOption = Annotated[
    str | None, typer.Option(metavar="URL", envvar="PARCELSCOPE_DATABASE", help="postgresql://..., in place of SQLite.")
]
PhotosOption = Annotated[
    str | None, typer.Option(metavar="URL", envvar="PARCELSCOPE_PHOTOS", help="s3://bucket/prefix, or another folder.")
]


@contextmanager
def opened(
    data: Path, database: str | None = None, photos: str | None = None, *, create: bool = False
) -> Iterator[Station]:
    """Open the station. If it refuses something, here or inside the block, the command stops with the cause."""
    from sqlalchemy.exc import DBAPIError

    from parcelscope.station.errors import StationError
    from parcelscope.station.runtime.instance import Location, Station

    if database:
        with needs_extra("postgres"):
            import psycopg  # noqa: F401
    if photos and photos.startswith("s3://"):
        with needs_extra("s3"):
            import s3fs  # noqa: F401
    location = Location(data, database, photos)
    try:
        with Station(location if create else location.existing()) as station:
            yield station
    except (StationError, OSError) as error:
        fail(str(error))
    except DBAPIError as error:
        fail(f"the database failed: {error.orig}")
