"""One run of `inspect`: from paths to rows, records and files."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import typer

from parcelscope.batch import map_in_order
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
    """Every photo under `paths`, and every video. Prints how many other files were skipped."""
    skipped = Skipped()
    photos = Listing(photo for given in paths for photo in photos_under(given, skipped))
    skipped.tell()
    if not photos:
        fail("no photos found in " + printable(", ".join(map(str, paths))))
    return photos


def photos_and_videos(files: Listing) -> tuple[Listing, list[Listed]]:
    videos = [listed for listed in files if listed.is_video]
    return Listing(listed for listed in files if not listed.is_video) if videos else files, videos


@dataclass
class Tally:
    """What a run has given so far."""

    actions: Counter[Action] = field(default_factory=Counter)
    index: Index = field(default_factory=Index)
    faults: int = 0


@dataclass(frozen=True)
class Run:
    inspector: Inspector
    json: bool = False
    out: Path | None = None
    supplied: SuppliedProbability | None = None
    notice: str | None = None
    pdf: bool = False
    one_scan: bool = False

    def inspect(self, photos: Listing, videos: Sequence[Listed] = ()) -> None:
        """Show each result as it arrives, and keep none in memory. Exits with status 1 if any file was refused."""
        tally = Tally()
        try:
            if self.out:
                self.out.mkdir(parents=True, exist_ok=True)
            if photos:
                self._photos(photos, tally)
            for video in videos:
                self._video(video, tally)
            self._sum_up(tally, several=tally.actions.total() > 1 or bool(videos))
        except BrokenPipeError:  # a program such as `head` closed the pipe; Typer then exits quietly
            raise
        except OSError as error:
            fail(f"cannot write the results to {error.filename or self.out or 'standard output'} ({error.strerror})")
        if tally.faults:
            raise typer.Exit(1)

    @property
    def _folder(self) -> ResultsFolder | None:
        return ResultsFolder(self.out, self.notice, self.pdf) if self.out else None

    def _photos(self, photos: Listing, tally: Tally) -> None:
        scans = [list(photos)] if self.one_scan else ([photo] for photo in photos)
        total, views = (1, len(photos)) if self.one_scan else (len(photos), 1)
        name_width = len(table.title(photos.longest_name, views))
        if not self.json:
            typer.echo(table.heading(name_width))
        results = map_in_order(self._one, scans)
        # No progress bar is needed while the rows appear on the terminal.
        for inspection, entry in results if sys.stdout.isatty() else with_progress(results, total):
            self._show(inspection, table.row(inspection, name_width), entry, tally)
            tally.faults += tell_refusals(inspection)

    def _video(self, video: Listed, tally: Tally) -> None:
        from parcelscope.cli.inspection.videos import VideoRun  # FFmpeg is only paid for when there is a video

        run = VideoRun(video, self.inspector, self._folder)
        if not self.json:
            typer.echo(table.passage_heading(video.name))
        for number, inspection, entry in run.results():
            self._show(inspection, table.passage_row(number, inspection), entry, tally)
        tally.faults += run.faults

    def _show(self, inspection: Inspection, row: str, entry: IndexEntry | None, tally: Tally) -> None:
        typer.echo(inspection.model_dump_json().encode() if self.json else row)
        tally.actions[inspection.recommendation.action] += 1
        if entry:
            tally.index.add(entry)

    def _sum_up(self, tally: Tally, *, several: bool) -> None:
        if several and tally.actions:
            tell_actions(tally.actions)
        if self._folder and tally.actions:
            only_report = self._folder.path / tally.index.worst()[0].folder / REPORT
            say(f"Report: {self._folder.write_index(tally.index) if several else only_report}")

    def _one(self, scan: Sequence[Listed]) -> tuple[Inspection, IndexEntry | None]:
        photos = [listed.read() for listed in scan]
        inspection = self.inspector.inspect(*photos, supplied=self.supplied)
        return inspection, self._folder.add(inspection, photos) if self._folder else None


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
