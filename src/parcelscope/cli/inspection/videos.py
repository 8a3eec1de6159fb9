"""One video in a run of `inspect`: its records, its files and its progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from rich.console import Console
from rich.progress import Progress

from parcelscope.cli.common.messages import say
from parcelscope.listing import Listed
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection
from parcelscope.report.folder import ResultsFolder
from parcelscope.report.pages import IndexEntry
from parcelscope.video.drawing import Marked, write_annotated
from parcelscope.video.files import VideoError, VideoFile
from parcelscope.video.inspecting import passages_in
from parcelscope.video.passages import Gap, InspectedPassage


class _Bar:
    """A progress bar over a video's seconds, if standard error is a terminal."""

    def __init__(self, description: str, seconds: float | None) -> None:
        self.progress = Progress(
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self.progress.add_task(description, total=seconds)

    def reach(self, seconds: float) -> None:
        self.progress.update(self._task, completed=seconds)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Take the bar off the screen while a line is printed."""
        self.progress.stop()
        yield
        self.progress.start()


@dataclass
class VideoRun:
    """`faults` counts the reasons why a part of the video was not inspected."""

    video: Listed
    inspector: Inspector
    folder: ResultsFolder | None
    faults: int = 0
    _marked: list[Marked] = field(default_factory=list)

    def results(self) -> Iterator[tuple[int, Inspection, IndexEntry | None]]:
        """Each parcel's number, record and index entry. The annotated video is written after the last."""
        try:
            yield from self._inspect()
        except VideoError as error:
            self.faults += 1
            kept = " The records made so far are kept." if self._marked else ""
            say(f"Error in {error.name}: {error.cause}.{kept}")
        if not self._marked and not self.faults:
            say(f"No parcel passed in {self.video.name}. A parcel must move past a fixed camera to be inspected.")
        if self.folder and self._marked:
            path = self.folder.claim_video(self.video.name)
            with VideoFile(self.video.path) as video, (bar := _Bar("Drawing", video.seconds)).progress:
                write_annotated(video, self._marked, path, bar.reach)
            say(f"Video: {path}")

    def _inspect(self) -> Iterator[tuple[int, Inspection, IndexEntry | None]]:
        with VideoFile(*self.video) as video, (bar := _Bar("Inspecting", video.seconds)).progress:
            for result in passages_in(video, self.inspector, keep_paths=bool(self.folder), progress=bar.reach):
                with bar.aside():
                    if isinstance(result, Gap):
                        self.faults += 1
                        say(f"Error in {video.name}: {result.message}.")
                    else:
                        self._marked.append(Marked(result.number, result.inspection.recommendation.action, result.path))
                        yield result.number, result.inspection, self._write(result)

    def _write(self, result: InspectedPassage) -> IndexEntry | None:
        if not self.folder:
            return None
        name = f"{PurePath(self.video.name).stem[:50]}-{result.number:03}.jpg"
        entry = self.folder.add(result.inspection, [frame.photo for frame in result.frames], name=name)
        for number, frame in enumerate(result.frames, start=1):
            (self.folder.path / entry.folder / f"frame-{number}.jpg").write_bytes(frame.jpeg)
        return replace(entry, name=f"{self.video.name}, parcel {result.number}")
