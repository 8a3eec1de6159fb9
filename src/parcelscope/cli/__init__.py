"""The command line. Each group is one thin file that imports heavy things inside its commands."""

from typing import Annotated

import typer

from parcelscope import __version__
from parcelscope.cli import (
    adaptation,
    comparison,
    datasets,
    detection,
    evaluation,
    gathering,
    inspection,
    learning,
    policy,
    reports,
    station,
    training,
    upkeep,
    users,
    validation,
)

# Plain help keeps Rich, which is slow to import, off the path of `--help`.
app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.add_typer(inspection.app)
app.add_typer(policy.app)
app.add_typer(reports.app)
app.add_typer(comparison.app)
app.add_typer(evaluation.app)
app.add_typer(detection.app)
app.add_typer(datasets.app)
app.add_typer(station.app)
app.add_typer(users.app)
app.add_typer(upkeep.app)
app.add_typer(learning.app)
app.add_typer(validation.app)
app.add_typer(gathering.app)
app.add_typer(training.app)
app.add_typer(adaptation.app)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"parcelscope {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Locate parcels in photos, mark visible damage, and recommend release, hold or review.

    Exit status: 0 done; 1 done, with findings or with inputs refused; 2 wrong call.
    """


def main() -> None:
    app(prog_name="parcelscope")
