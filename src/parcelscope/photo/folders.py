"""Which files of a folder are photos."""

from collections.abc import Callable, Iterator
from pathlib import Path

from parcelscope.disk import is_hidden, walk_files

SIDECARS = frozenset(
    {".aae", ".csv", ".db", ".html", ".ini", ".json", ".jsonl", ".log", ".md", ".toml", ".txt", ".xml", ".xmp"}
    | {".yaml", ".yml"}
)


def find_photos(path: Path, skipped: Callable[[Path], None]) -> Iterator[Path]:
    """Yield `path` if it is a file, or else the files at every depth under it, in order of name.

    Photos are recognised by content, so only hidden files and known sidecars are left out. `skipped` is called with
    each of those. Any other file that is no photo, and any folder that cannot be listed, is refused when it is read.
    """

    def skip(child: Path) -> bool:
        left_out = is_hidden(child) or (child.suffix.lower() in SIDECARS and child.is_file())
        if left_out:
            skipped(child)
        return left_out

    return walk_files(path, skip=skip)
