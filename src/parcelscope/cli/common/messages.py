"""What every command says on standard error."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a file name cannot control the terminal or fake a line."""
    return "".join(letter if _harmless(letter) else letter.encode("unicode_escape").decode() for letter in text)


def _harmless(letter: str) -> bool:
    return letter.isprintable() or unicodedata.category(letter) == "Zs"  # macOS puts a narrow space in file names


def say(message: str) -> None:
    typer.echo("\n".join(map(printable, message.split("\n"))), err=True)


def fail(message: str) -> NoReturn:
    """Print the error, and exit with status 2."""
    say(f"Error: {message}")
    raise typer.Exit(2)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional feature: a missing package then names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] == "parcelscope":
            raise
        fail(
            f"this needs the '{extra}' extra ({error.name} is not installed). "
            f'In the parcelscope folder, run: pip install ".[{extra}]"'
        )
