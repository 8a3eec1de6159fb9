"""The options and messages that the commands on labelled data share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from parcelscope.cli.common.messages import fail, printable, say

NOTES_SHOWN = 20
KEPT = 400  # characters at each end of a long message

MapOption = Annotated[
    list[str] | None, typer.Option("--map", metavar="THEIRS=OURS", help="Rename a predicted class. May be repeated.")
]
CrowdsOption = Annotated[bool, typer.Option("--crowds-as-objects", help="Disregard COCO's iscrowd.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, in place of the table.")]


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Stop with a plain message if the block raises `ValueError`, which is how the library refuses bad input."""
    try:
        yield
    except ValueError as error:
        message = str(error)  # it may quote a value of any length
        fail(printable(message if len(message) < 2 * KEPT else f"{message[:KEPT]} ... {message[-KEPT:]}"))
    except OSError as error:
        fail(printable(f"{error.filename}: cannot be used ({error.strerror})"))
    except MemoryError:
        fail("there is not enough memory for this input")


def class_mapping(pairs: Sequence[str] | None) -> dict[str, str]:
    mapping = {}
    for pair in pairs or ():
        theirs, _, ours = (part.strip() for part in pair.partition("="))
        if not theirs or not ours:
            fail(f"--map takes THEIRS=OURS, as in box=parcel, not '{printable(pair)}'")
        mapping[theirs] = ours
    return mapping


def say_notes(notes: Sequence[str]) -> None:
    for note in notes[:NOTES_SHOWN]:
        say(f"Note: {printable(note)}")
    if len(notes) > NOTES_SHOWN:
        say(f"More notes, not shown: {len(notes) - NOTES_SHOWN}")


def echo_json(value: object) -> None:
    """Print JSON in ASCII, so that any file name can be written and none can send control codes to a terminal."""
    import msgspec

    typer.echo(json.dumps(msgspec.to_builtins(value), separators=(",", ":")))


def require_suffix(path: Path | None, *suffixes: str) -> None:
    """Stop unless `path` has one of the suffixes. A result overwrites its file, which must not be a label file."""
    if path and path.suffix.lower() not in suffixes:
        fail(f"{path}: the name of this result must end in {suffixes[0]}")


def write_result(path: Path, content: bytes, inputs: Sequence[Path | None] = ()) -> None:
    """Write `path`, unless it is one of the `inputs`."""
    try:
        if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
            fail(f"{path} is one of the inputs; choose another name for the result")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        fail(f"cannot write {path} ({error.strerror})")


def echo_table(title: str, headings: list[str], rows: list[list[str]], caption: str = "", words: int = 1) -> None:
    """The first `words` columns are text, and the others numbers. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="left" if number < words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(f"\n{printable(title)}", style="bold")
    console.print(table)
    if caption:
        console.print(printable(caption), soft_wrap=True)
