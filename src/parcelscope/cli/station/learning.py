"""`export`, `model` and `automation`: the station's side of learning a site."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from parcelscope.cli.common import labels
from parcelscope.cli.common.locations import DATA, DatabaseOption, DataOption, PhotosOption, opened
from parcelscope.cli.common.messages import printable, say
from parcelscope.cli.data.datasets import OutOption

app = typer.Typer()
app.add_typer(model := typer.Typer(name="model", help="The station's models.", no_args_is_help=True))
app.add_typer(
    automation := typer.Typer(name="automation", help="The station's automatic decisions.", no_args_is_help=True)
)

Day = Annotated[datetime | None, typer.Option(metavar="YYYY-MM-DD", formats=["%Y-%m-%d"], help="This day included.")]


@app.command()
def export(
    out: OutOption,
    since: Day = None,
    until: Day = None,
    data: DataOption = DATA,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Write the station's reviewed inspections as a COCO data set."""
    from parcelscope.station.exports.reviewed_dataset import export_dataset
    from parcelscope.station.parcels.search import Search
    from parcelscope.station.runtime.instance import CONSOLE

    with labels.refusing_bad_input(), opened(data, database, photos) as station:
        period = Search(since=since.date() if since else None, until=until.date() if until else None, order="oldest")
        summary = export_dataset(station, CONSOLE, period, out)
    labels.say_notes([f"Scans left out ({cause}): {number}" for cause, number in summary.left_out.items()])
    say(f"Wrote {out}. Scans: " + ", ".join(f"{n} {name}" for name, n in sorted(summary.conditions.items())) + ".")


@model.command()
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A model folder.")],
    data: DataOption = DATA,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Keep a copy of a model in the station, and print its id."""
    from parcelscope.station.runtime.instance import CONSOLE
    from parcelscope.station.runtime.models import add_model

    with opened(data, database, photos) as station:
        typer.echo(add_model(station, CONSOLE, folder).id)


@model.command("list")
def list_(data: DataOption = DATA, database: DatabaseOption = None) -> None:
    """Show the models, newest first."""
    from parcelscope.station.runtime.models import list_models

    with opened(data, database) as station, station.database.read() as db:
        rows = [
            [
                one.id,
                one.name,
                one.model,
                one.calibration or "none",
                "active" * one.active or "worse than its parent" * one.worse_than_parent,
            ]
            for one in list_models(db)
        ]
    labels.echo_table("Models", ["Id", "Name", "Model", "Calibration", ""], rows, words=5)


@model.command()
def activate(
    id: Annotated[str, typer.Argument(metavar="ID")],
    data: DataOption = DATA,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Inspect with this model from now on. A change turns automation off."""
    from parcelscope.station.runtime import activation
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database, photos) as station:
        activation.activate(station, CONSOLE, id)
    say(f"Model {id} is active. A running station takes it up within seconds.")


@model.command()
def rollback(data: DataOption = DATA, database: DatabaseOption = None, photos: PhotosOption = None) -> None:
    """Go back to the model before this one. It turns automation off."""
    from parcelscope.station.runtime.activation import roll_back
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database, photos) as station:
        say(f"Model {roll_back(station, CONSOLE)} is active again.")


@automation.command()
def submit(
    record: Annotated[Path, typer.Argument(metavar="validation.json")],
    data: DataOption = DATA,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """File a validation. If it passed, an admin can then turn automation on; if not, exit with 1."""
    from parcelscope.evaluation.validation.tables import verdict
    from parcelscope.station.automation import approval
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database, photos) as station:
        filed = approval.submit(station, CONSOLE, record.read_bytes(), str(record))
    say(f"Validation {filed.id} is on file. {verdict(filed)}")
    raise typer.Exit(0 if filed.passed else 1)


@automation.command()
def status(data: DataOption = DATA, database: DatabaseOption = None) -> None:
    """Show what is automated, or what stands in the way."""
    from parcelscope.station.automation import approval

    with opened(data, database) as station, station.database.read() as db:
        now = approval.status(db)
    state = f"On for {' and '.join(now.actions)}." if now.actions else "Off."
    for line in filter(
        None, (state, now.validation and f"Validation {now.validation} stands.", now.cause, *now.obstacles)
    ):
        typer.echo(printable(line))


@automation.command()
def off(data: DataOption = DATA, database: DatabaseOption = None) -> None:
    """Turn automatic decisions off. Only a named admin turns them on, on the station's pages or its API."""
    from parcelscope.station.automation import approval
    from parcelscope.station.runtime.instance import CONSOLE

    with opened(data, database) as station, station.database.write() as db:
        approval.turn_off(db, CONSOLE)
    say("Automatic decisions are off.")
