"""Finding and opening label files, with errors that name the file, the place and the cause."""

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
_RUN_FOLDERS = ("detect", "segment", "pose", "obb", "classify", "train", "val")  # what YOLO writes under runs/
_SPLIT = re.compile(
    r"(?:instances_|person_keypoints_|obj_)?(train|val|test)(?:ing|id|idation)?\d*(?:_data|\.json)?", re.IGNORECASE
)


class DatasetError(disk.FileError):
    """Labels or predictions that cannot be used."""


@contextmanager
def blaming(path: PurePath, place: str | None = None) -> Iterator[None]:
    """Turn a failure inside the block into a `DatasetError` that names `path`, and the `place` in it."""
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
    """Return the place and text, as ("line 3", "..."), of each line that is neither blank nor a comment."""
    lines = enumerate((line.strip() for line in read_text(path).splitlines()), start=1)
    return [(f"line {number}", line) for number, line in lines if line and not line.startswith("#")]


def decode_json(text: str, kind: type[T]) -> T:
    """Decode `text` into the type `kind`.

    Raises:
        ValueError: With the JSON path of a wrong value, or the line at which the syntax is broken.
    """
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        position = len(text.encode()[: int(byte[1])].decode(errors="ignore")) if byte else len(text)
        line = text.count("\n", 0, position) + 1
        near = text[max(position - 20, 0) : position + 20]
        place = f" at line {line}," if "\n" in text else ""  # in JSON Lines, the caller names the line
        raise ValueError(f"is not valid JSON{place} near {near!r}: {error}") from error


def walk(folder: Path) -> list[Path]:
    """Return every file under `folder` in order of name, except hidden files and the output of YOLO training runs."""

    def refuse(error: OSError) -> None:
        raise DatasetError(error.filename, f"cannot be listed ({error.strerror})")

    def skip(path: Path) -> bool:
        return disk.is_hidden(path) or (path.parent.name == "runs" and path.name in _RUN_FOLDERS)

    return list(disk.walk_files(folder, skip=skip, on_error=refuse))


def with_suffix(files: list[Path], *suffixes: str) -> list[Path]:
    return [path for path in files if path.suffix.lower() in suffixes]


def with_name(files: Iterable[Path], *names: str) -> list[Path]:
    """Return the files that have one of these lower-case `names`, in any letter case."""
    return [path for path in files if path.name.lower() in names]


def split_named(*parts: str) -> str | None:
    """Return train, val or test if one of these folder or file names means it, as "valid" and "val2017" do."""
    return next((found[1].lower() for part in parts if (found := _SPLIT.fullmatch(part))), None)
