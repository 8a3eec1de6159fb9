"""The `gather` command: download the training data."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from parcelscope.cli.common.messages import fail, printable, say

app = typer.Typer()

PROBLEMS_SHOWN = 25


@app.command()
def gather(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="The data folder to fill.")],
    clones: Annotated[
        list[Path] | None,
        typer.Option(
            "--clone", metavar="GIT_DIR", help="A clone of a source, read instead of downloading. Repeatable."
        ),
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Download nothing: use only the clones.")] = False,
) -> None:
    """Gather the training data from its public sources.

    It is about 110 MB, and every file is checked against its hash. A second run
    fetches only what is missing or changed.
    """
    from parcelscope.training import gathering

    sources = gathering.read_sources()
    work = gathering.gather(sources, folder, clones or (), offline=offline)
    try:
        with typer.progressbar(work, len(sources), file=sys.stderr, hidden=not sys.stderr.isatty()) as progress:
            outcomes = list(progress)
    except gathering.GatherError as error:
        fail(str(error))
    except OSError as error:
        fail(f"cannot use {error.filename or folder}: {error.strerror}")

    problems = defaultdict(list)
    for outcome in outcomes:
        if outcome.problem:
            problems[outcome.problem].append(outcome.source.file)
    for problem, files in list(problems.items())[:PROBLEMS_SHOWN]:
        say(f"{files[0]}{f' and {len(files) - 1} more' if files[1:] else ''}: {problem}")
    if near := sum(outcome.near for outcome in outcomes):
        say(f"Near copies: {near}. Their originals are right, but this Pillow encodes JPEG differently.")

    missing = sum(map(len, problems.values()))
    kept = sum(outcome.already_there for outcome in outcomes)
    typer.echo(printable(f"{len(sources) - missing} of {len(sources)} files are in {folder} ({kept} already there)."))
    typer.echo(printable(f"Sources and licences: {gathering.SOURCES}"))
    if missing:
        say(f"Not gathered: {missing}. Run the command again to retry only these.")
        raise typer.Exit(1)
