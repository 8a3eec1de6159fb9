"""One run of `inspect`: from paths to rows, records and files."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import typer

from parcelscope.batch import BATCH_WORKERS, WORKERS, map_in_order
from parcelscope.cli.common.messages import fail, printable, say
from parcelscope.cli.inspection import table
from parcelscope.decision import SuppliedProbability
from parcelscope.listing import Listed, Listing, photos_under
from parcelscope.pipeline import Inspector
from parcelscope.record import BY_CAUTION, Action, Inspection
from parcelscope.report.folder import REPORT, ResultsFolder
from parcelscope.report.pages import Index, IndexEntry
from parcelscope.report.wording import count

Item = TypeVar("Item")


@dataclass
class Skipped:
    """Counts the files that a listing leaves out."""

    files: int = 0
    first: str = ""

    def __call__(self, path: Path) -> None:
        self.files, self.first = self.files + 1, self.first or path.name

    def tell(self) -> None:
        if self.files:
            say(f"Skipped {count(self.files, 'hidden, sidecar or result file')}, such as {printable(self.first)}.")


def list_photos(paths: Sequence[Path]) -> Listing:
    """Every photo under `paths`. Prints how many other files were skipped."""
    skipped = Skipped()
    photos = Listing(photo for given in paths for photo in photos_under(given, skipped))
    skipped.tell()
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
    one_scan: bool = False
    batched: bool = False

    def inspect(self, photos: Listing) -> None:
        """Show each result as it arrives, and keep none in memory. Exits with status 1 if any file was refused."""
        try:
            if self.out:
                self.out.mkdir(parents=True, exist_ok=True)
            refused = self._all(photos)
        except BrokenPipeError:  # a program such as `head` closed the pipe; Typer then exits quietly
            raise
        except OSError as error:
            fail(f"cannot write the results to {error.filename or self.out or 'standard output'} ({error.strerror})")
        if refused:
            raise typer.Exit(1)

    def _all(self, photos: Listing) -> int:
        scans = [list(photos)] if self.one_scan else ([photo] for photo in photos)
        total, views = (1, len(photos)) if self.one_scan else (len(photos), 1)
        name_width = len(table.title(photos.longest_name, views))
        if not self.json:
            typer.echo(table.heading(name_width))
        actions, index, refused = Counter[Action](), Index(), 0
        results = map_in_order(self._one, scans, BATCH_WORKERS if self.batched else WORKERS)
        # No progress bar is needed while the rows appear on the terminal.
        for inspection, entry in results if sys.stdout.isatty() else with_progress(results, total):
            typer.echo(inspection.model_dump_json().encode() if self.json else table.row(inspection, name_width))
            actions[inspection.recommendation.action] += 1
            refused += tell_refusals(inspection)
            if entry:
                index.add(entry)
        if total > 1:
            tell_actions(actions)
        if self.out:
            page = total > 1 and ResultsFolder(self.out, self.notice).write_index(index)
            say(f"Report: {page or self.out / index.worst()[0].folder / REPORT}")
        return refused

    def _one(self, scan: Sequence[Listed]) -> tuple[Inspection, IndexEntry | None]:
        photos = [listed.read() for listed in scan]
        inspection = self.inspector.inspect(*photos, supplied=self.supplied)
        return inspection, ResultsFolder(self.out, self.notice, self.pdf).add(inspection, photos) if self.out else None


def tell_refusals(inspection: Inspection) -> int:
    refused = [photo for photo in inspection.photos if photo.refused]
    for photo in refused:
        print(printable(f"Refused {photo.name}: {photo.refused}."), file=sys.stderr)  # a progress bar moves below this
    return len(refused)


def tell_actions(actions: Counter[Action]) -> None:
    say("Recommended: " + ", ".join(f"{actions[action]} {action}" for action in reversed(BY_CAUTION)) + ".")


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    """`items`, with a bar if standard error is a terminal. Rich is slow to import, so it is imported late."""
    if total == 1 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total, description="Inspecting")
