"""Finding a user's files, reading them within a limit, and writing only where nothing can be lost."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath


class FileError(ValueError):
    """A file or folder that cannot be used. The message is ready for a user."""

    def __init__(self, path: PurePath | str, cause: str, place: str | None = None) -> None:
        super().__init__(f"{path}{f', {place}' if place else ''}: {cause}")
        self.cause = cause


def read_bytes(path: Path, limit: int) -> bytes:
    """A file of more than `limit` bytes is refused unread. A pipe has no size, and is read up to the limit."""
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                if len(data := file.read(-1 if path.is_file() else limit + 1)) <= limit:
                    return data
    except OSError as error:
        raise FileError(path, f"cannot be opened ({error.strerror})") from error
    raise FileError(path, f"is over the limit of {limit / 10**6:,g} MB")


def read_text(path: Path, limit: int) -> str:
    """UTF-8, with or without the byte-order mark that Windows writes."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileError(path, "is not UTF-8 text; save it again with the encoding UTF-8") from error


def is_hidden(path: Path) -> bool:
    """Whether the name starts with a dot, or is the folder that macOS adds to a ZIP file."""
    return path.name.startswith(".") or path.name == "__MACOSX"


def walk_files(
    folder: Path,
    *,
    skip: Callable[[Path], bool] = is_hidden,
    on_error: Callable[[OSError], None] | None = None,
    follow_links: bool = True,
) -> Iterator[Path]:
    """Yield the files at every depth under `folder`, in order of name.

    Args:
        folder: Where to start.
        skip: Asked about each file and folder. If it returns True, that path and all below it are left out.
        on_error: Called when a folder cannot be listed. Without it, that folder is yielded as if it were a file, so
            that the caller meets the error when it reads it.
        follow_links: Whether to enter links to folders. A link back up the tree is never entered.
    """

    def walk(current: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
        try:
            children = sorted(current.iterdir(), key=lambda child: child.name)
        except OSError as error:
            if on_error:
                on_error(error)
            else:
                yield current
            return
        real = current.resolve()
        if real in ancestors:
            return
        for child in children:
            if skip(child):
                continue
            if not os.path.isdir(child):  # noqa: PTH112 (Path.is_dir raises where permission is denied)
                yield child
            elif follow_links or not child.is_symlink():
                yield from walk(child, (*ancestors, real))

    return walk(folder, tuple(Path(os.path.realpath(folder)).parents))


def require_empty(folder: Path, *allowed: Path) -> None:
    """Raises `FileError` unless `folder` is absent, or holds nothing but `allowed`."""
    if folder.exists() and (not folder.is_dir() or any(child not in allowed for child in folder.iterdir())):
        raise FileError(folder, "is not empty, and nothing is overwritten; choose a new folder")
