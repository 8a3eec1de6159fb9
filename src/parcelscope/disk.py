"""Reading a user's file within a limit, and writing only where nothing can be lost."""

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


def require_empty(folder: Path, *allowed: Path) -> None:
    """Raises `FileError` unless `folder` is absent, or holds nothing but `allowed`."""
    if folder.exists() and (not folder.is_dir() or any(child not in allowed for child in folder.iterdir())):
        raise FileError(folder, "is not empty, and nothing is overwritten; choose a new folder")
