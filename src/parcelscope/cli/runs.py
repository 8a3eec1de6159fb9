"""One run of `inspect`: from paths to rows, records and files."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from parcelscope.batch import map_in_order
from parcelscope.cli import table
from parcelscope.cli.messages import fail, printable, say
from parcelscope.decision import SuppliedProbability
from parcelscope.photo import Photo, PhotoError, find_photos, read_photo
from parcelscope.pipeline import Inspector
from parcelscope.record import BY_CAUTION, Inspection
from parcelscope.report.folder import REPORT, ResultsFolder, is_result
from parcelscope.report.pages import IndexEntry
from parcelscope.report.wording import count


class Listed(NamedTuple):
    """A file, and its name in the record: its path below the folder that was given."""

    path: str
    name: str

    def read(self) -> Photo | PhotoError:
        try:
            return read_photo(self.path, self.name)
        except PhotoError as refusal:
            return refusal


def list_photos(paths: Sequence[Path]) -> list[Listed]:
    """Every photo under `paths`. What is left out is counted aloud."""
    photos: list[Listed] = []
    skipped: list[Path] = []
    for given in paths:
        for path in find_photos(given, skipped.append):
            if path != given and is_result(path):
                skipped.append(path)
            else:
                name = (path.name or str(path)) if path == given else path.relative_to(given).as_posix()
                photos.append(Listed(str(path), name))
    if skipped:
        say(f"Skipped {count(len(skipped), 'hidden, sidecar or result file')}, such as {printable(skipped[0].name)}.")
    if not photos:
        fail("no photos found in " + printable(", ".join(map(str, paths))))
    return photos


@dataclass(frozen=True)
class Run:
    inspector: Inspector
    json: bool = False
    out: Path | None = None
    supplied: SuppliedProbability | None = None
    notice: str | None = None
    pdf: bool = False

    def inspect(self, scans: Sequence[Sequence[Listed]]) -> None:
        """Show each result as it comes. Exits with status 1 if any file was refused."""
        try:
            if self.out:
                self.out.mkdir(parents=True, exist_ok=True)
            refused = self._all(scans)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough; Typer leaves quietly
            raise
        except OSError as error:
            fail(f"cannot write the results to {error.filename or self.out or 'standard output'} ({error.strerror})")
        if refused:
            raise typer.Exit(1)

    def _all(self, scans: Sequence[Sequence[Listed]]) -> int:
        totals: Counter[str] = Counter()
        entries: list[IndexEntry] = []
        name_width = max(len(table.title(scan[0].name, len(scan))) for scan in scans)
        if not self.json:
            typer.echo(table.heading(name_width))
        with _progress(len(scans)) as progress:
            for inspection, entry in progress.track(
                map_in_order(self._one, scans), len(scans), description="Inspecting"
            ):
                typer.echo(inspection.model_dump_json().encode() if self.json else table.row(inspection, name_width))
                totals[inspection.recommendation.action] += 1
                entries += [entry] if entry else []
                for photo in inspection.photos:
                    if photo.refused:
                        totals["refused"] += 1
                        progress.console.out(printable(f"Refused {photo.name}: {photo.refused}."), highlight=False)
        if len(scans) > 1:
            say("Recommended: " + ", ".join(f"{totals[action]} {action}" for action in reversed(BY_CAUTION)) + ".")
        if self.out:
            index = len(scans) > 1 and ResultsFolder(self.out, self.notice).write_index(entries)
            say(f"Report: {index or self.out / entries[0].folder / REPORT}")
        return totals["refused"]

    def _one(self, scan: Sequence[Listed]) -> tuple[Inspection, IndexEntry | None]:
        photos = [listed.read() for listed in scan]
        inspection = self.inspector.inspect(*photos, supplied=self.supplied)
        return inspection, ResultsFolder(self.out, self.notice, self.pdf).add(inspection, photos) if self.out else None


def _progress(scans: int) -> Progress:
    """A bar on standard error, unless results are already scrolling past on the terminal."""
    console = Console(stderr=True)
    hidden = scans == 1 or sys.stdout.isatty() or not console.is_terminal
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
