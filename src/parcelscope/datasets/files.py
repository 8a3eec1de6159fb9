"""Finding and opening label files, with errors that name the file, the place and the cause."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TypeVar

import msgspec

from parcelscope import disk

T = TypeVar("T")

MAX_FILE_BYTES = 2_000_000_000
PHOTO_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".gif",
        ".heic",
        ".heif",
        ".jfif",
        ".jpeg",
        ".jpg",
        ".mpo",
        ".png",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)
_SPLIT = re.compile(r"(?:instances_|obj_)?(train|val|test)(?:ing|id|idation)?\d*(?:_data|\.json)?", re.IGNORECASE)


class DatasetError(disk.FileError):
    """Labels or predictions that cannot be used."""


@contextmanager
def blaming(path: PurePath, place: str | None = None) -> Iterator[None]:
    """Give a failure to open or understand something its file and place."""
    try:
        yield
    except DatasetError:
        raise
    except disk.FileError as error:
        raise DatasetError(path, error.cause, place) from error
    except OSError as error:
        raise DatasetError(path, f"cannot be opened ({error.strerror or error})", place) from error
    except RecursionError as error:
        raise DatasetError(path, "is nested too deeply", place) from error
    except (ValueError, OverflowError) as error:
        raise DatasetError(path, str(error), place) from error


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    with blaming(path):
        return disk.read_text(path, limit)


def read_lines(path: Path) -> list[tuple[str, str]]:
    """The place and text of each line that is neither blank nor a comment."""
    lines = enumerate((line.strip() for line in read_text(path).splitlines()), start=1)
    return [(f"line {number}", line) for number, line in lines if line and not line.startswith("#")]


def decode_json(text: str, kind: type[T]) -> T:
    """`text` as a `kind`. A `ValueError` gives the JSON path of a wrong value, or the line of broken syntax."""
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        position = len(text.encode()[: int(byte[1])].decode(errors="ignore")) if byte else len(text)
        line, near = text.count("\n", 0, position) + 1, text[max(position - 20, 0) : position + 20]
        place = f" at line {line}," if "\n" in text else ""  # a line of JSON Lines has its own number already
        raise ValueError(f"is not valid JSON{place} near {near!r}: {error}") from error


def walk(folder: Path) -> list[Path]:
    """Every file under `folder` that is not hidden, in order of name."""

    def refuse(error: OSError) -> None:
        raise DatasetError(error.filename, f"cannot be listed ({error.strerror})")

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        # A link back up the tree would never end, and macOS leaves its own folder in a ZIP file.
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and not real.is_relative_to((real / name).resolve())
        ]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def with_suffix(files: list[Path], *suffixes: str) -> list[Path]:
    return [path for path in files if path.suffix.lower() in suffixes]


def with_name(files: Iterable[Path], *names: str) -> list[Path]:
    """Windows does not tell `Groups.csv` from `groups.csv`, so neither do its users."""
    return [path for path in files if path.name.lower() in names]


def split_named(*parts: str) -> str | None:
    """train, val or test, if one of these folder or file names means it."""
    return next((found[1].lower() for part in parts if (found := _SPLIT.fullmatch(part))), None)
