"""Which files of a folder are photos."""

from collections.abc import Callable, Iterator
from pathlib import Path

SIDECARS = frozenset(
    {".aae", ".csv", ".db", ".html", ".ini", ".json", ".jsonl", ".log", ".md", ".toml", ".txt", ".xml", ".xmp"}
    | {".yaml", ".yml"}
)


def find_photos(path: Path, skipped: Callable[[Path], None]) -> Iterator[Path]:
    """`path` itself, or the files anywhere under it in order of name.

    Photos are read by content, so only hidden files and known sidecars are left out, and `skipped` is told of each.
    Whatever else is no photo, or cannot be listed, is refused by name when it is read.
    """
    yield from _walk(path, skipped, ())


def _walk(path: Path, skipped: Callable[[Path], None], above: tuple[Path, ...]) -> Iterator[Path]:
    try:
        names = sorted(child.name for child in path.iterdir())
    except OSError:
        yield path
        return
    if (real := path.resolve()) in above:  # a link back up the tree
        return
    for name in names:
        child = path / name
        if name.startswith(".") or (child.suffix.lower() in SIDECARS and child.is_file()):
            skipped(child)
        else:
            yield from _walk(child, skipped, (*above, real))
