"""Finding and opening label files, with errors that name the file, the place and the cause."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TypeVar

import msgspec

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


class DatasetError(ValueError):
    """Labels or predictions that cannot be used. The message is ready for a user."""

    def __init__(self, path: PurePath | str, cause: str, place: str | None = None) -> None:
        super().__init__(f"{path}{f', {place}' if place else ''}: {cause}")


@contextmanager
def blaming(path: PurePath, place: str | None = None) -> Iterator[None]:
    """Give a failure to open or understand something its file and place."""
    try:
        yield
    except DatasetError:
        raise
    except OSError as error:
        raise DatasetError(path, f"cannot be opened ({error.strerror or error})", place) from error
    except UnicodeDecodeError as error:
        raise DatasetError(path, "is not UTF-8 text; save it again with the encoding UTF-8", place) from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise DatasetError(path, str(error), place) from error


def read_bytes(path: Path) -> bytes:
    with blaming(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"is over the limit of {MAX_FILE_BYTES // 10**9} GB")
        return path.read_bytes()


def read_text(path: Path) -> str:
    with blaming(path):
        return read_bytes(path).decode("utf-8-sig")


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
        position = int(byte[1]) if byte else len(text)
        line, near = text.count("\n", 0, position) + 1, text[max(position - 20, 0) : position + 20]
        raise ValueError(f"is not valid JSON at line {line}, near {near!r}: {error}") from error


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


def split_named(*parts: str) -> str | None:
    """train, val or test, if one of these folder or file names means it."""
    return next((found[1].lower() for part in parts if (found := _SPLIT.fullmatch(part))), None)
