"""Results on disk. Nothing that is already there is ever overwritten."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from parcelscope.photo import Photo, PhotoError
from parcelscope.record import Decision, Inspection, record_json
from parcelscope.report.overlay import annotate, as_jpeg, label_map, marked_and_unmarked
from parcelscope.report.pages import Index, IndexEntry, index_page, report_page

RECORD, REPORT, PDF = "record.json", "report.html", "report.pdf"


@dataclass(frozen=True, slots=True)
class ResultsFolder:
    """An existing folder, with one subfolder an inspection. `notice` is shown on every page. Thread-safe."""

    path: Path
    notice: str | None = None
    pdf: bool = False

    def add(
        self,
        inspection: Inspection,
        photos: Sequence[Photo | PhotoError | None],
        decision: Decision | None = None,
        name: str | None = None,
    ) -> IndexEntry:
        """Write the record, the report and each photo's pictures, in a folder named after the file `name`.

        The default is the first photo's name.
        """
        folder = self._claim(_stem(name or inspection.photos[0].name), "", Path.mkdir)
        (folder / RECORD).write_text(record_json(inspection, decision, indent=2) + "\n", encoding="utf-8")
        pictures: dict[str, bytes | None] = {}
        pairs: dict[int, tuple[bytes, bytes]] = {}  # for the PDF
        for number, (photo, record) in enumerate(zip(photos, inspection.photos, strict=True), start=1):
            name = f"annotated-{number}.jpg"
            pictures[name] = None
            if isinstance(photo, Photo) and not record.refused:
                if self.pdf:
                    pairs[number] = marked_and_unmarked(photo, record)
                pictures[name] = jpeg = pairs[number][0] if self.pdf else as_jpeg(annotate(photo, record))
                (folder / name).write_bytes(jpeg)
                label_map(photo, record).save(folder / f"labels-{number}.png", compress_level=1)
        (folder / REPORT).write_text(report_page(inspection, list(pictures.values()), self.notice), encoding="utf-8")
        if self.pdf:
            from parcelscope.report.pdf import pdf_with_pictures  # Typst is slow to import

            (folder / PDF).write_bytes(pdf_with_pictures(inspection, pairs, decision, self.notice))
        return IndexEntry.of(inspection, folder.name, next((name for name in pictures if pictures[name]), None))

    def write_index(self, index: Index) -> Path:
        path = self._claim("index", ".html", partial(Path.touch, exist_ok=False))
        with path.open("w", encoding="utf-8") as page:
            page.writelines(index_page(index, self.notice))
        return path

    def claim_video(self, name: str) -> Path:
        """Create the empty file that the annotated copy of the video `name` is to be written to."""
        return self._claim(f"{_stem(name)}-annotated", ".mp4", partial(Path.touch, exist_ok=False))

    def _claim(self, stem: str, suffix: str, create: Callable[[Path], None]) -> Path:
        """Create the first free path of `stem`, `stem-2`, ... This is atomic, so two runs never get the same one."""

        def numbered(number: int) -> Path:
            return self.path / f"{stem}-{number}{suffix}"

        path = self.path / f"{stem}{suffix}"
        while True:
            with suppress(FileExistsError):
                create(path)
                return path
            # A binary search: every photo of an archive may be a front.jpg, and counting up would be slow.
            path = numbered(bisect_left(range(2**30), True, lo=2, key=lambda n: not os.path.lexists(numbered(n))))


def is_result(path: Path) -> bool:
    """Whether `path` is a picture, a video or a PDF that a `ResultsFolder` wrote, which is nothing to inspect."""
    if re.fullmatch(r".+-annotated(-\d+)?\.mp4", path.name):
        return any(path.parent.glob(f"*/{RECORD}"))
    ours = path.name == PDF or re.fullmatch(r"(annotated|frame)-\d+\.jpg|labels-\d+\.png", path.name)
    return bool(ours) and path.with_name(RECORD).exists()


def _stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", PurePath(name).stem).lstrip("-")[:60] or "photo"
