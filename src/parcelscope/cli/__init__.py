"""The command line. Commands import heavy libraries inside their functions, so that `--help` is quick."""

import io
import sys
from typing import Annotated, NoReturn

import typer

from parcelscope import __version__
from parcelscope.cli import demo
from parcelscope.cli.common.messages import say
from parcelscope.cli.data import compare, datasets, evaluate
from parcelscope.cli.inspection import detect, inspect, policy, reports
from parcelscope.cli.station import learning, serve, upkeep, users
from parcelscope.cli.training import gather, recipe, train, validation

# Plain help keeps Rich, which is slow to import, off the path of `--help`.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.add_typer(inspect.app)
app.add_typer(demo.app)
app.add_typer(policy.app)
app.add_typer(reports.app)
app.add_typer(compare.app)
app.add_typer(evaluate.app)
app.add_typer(detect.app)
app.add_typer(datasets.app)
app.add_typer(serve.app)
app.add_typer(users.app)
app.add_typer(upkeep.app)
app.add_typer(learning.app)
app.add_typer(train.app)
app.add_typer(validation.app)
app.add_typer(gather.app)
app.add_typer(recipe.app)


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that a non-ASCII name cannot crash a redirected run
        sys.stdout.reconfigure(errors="backslashreplace")
    if "" in sys.argv[1:]:  # as a path, it would mean the whole working folder
        _stop("an argument is empty. Is a shell variable unset?")
    try:
        app(prog_name="parcelscope")
    except OSError as error:  # such as a full disk, if the command did not handle it
        _stop(str(error))


def _stop(cause: str) -> NoReturn:
    say(f"Error: {cause}")
    sys.exit(2)
