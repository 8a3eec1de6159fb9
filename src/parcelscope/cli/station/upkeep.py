"""`verify`, `backup` and `restore`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common.locations import DATA, DatabaseOption, DataOption, PhotosOption, opened
from parcelscope.cli.common.messages import printable, say

if TYPE_CHECKING:
    from parcelscope.station.runtime.instance import Station

app = typer.Typer()


@app.command()
def verify(
    data: DataOption = DATA,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="An earlier head, which must be in the trail.")
    ] = None,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Check the audit trail and the stored photos."""
    with opened(data, database, photos) as station:
        _check(station, head and head.strip().lower())


@app.command()
def backup(
    to: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    data: DataOption = DATA,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Copy the station, running or not, and verify the copy."""
    with opened(data, database, photos) as source, opened(to, create=True) as target:
        _copy(source, target)


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that backup wrote.")],
    data: DataOption = DATA,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Copy a backup into an empty station, and verify it."""
    with opened(backup) as source, opened(data, database, photos, create=True) as target:
        _copy(source, target)


def _copy(source: Station, target: Station) -> None:
    from parcelscope.report.wording import count
    from parcelscope.station.upkeep.backup import copy_station

    say(f"Copied {count(copy_station(source, target), 'inspection')}.")
    _check(target)


def _check(station: Station, head: str | None = None) -> None:
    from parcelscope.report.wording import count
    from parcelscope.station.upkeep import verification

    result = verification.verify(station, head)
    for fault in result.faults:
        typer.echo(printable(fault))
    if result.faults:
        say(f"Found {count(len(result.faults), 'fault')}.")
        raise typer.Exit(1)
    typer.echo(f"The audit trail, records and photos are intact. Entries: {result.entries}. Head: {result.head}")
