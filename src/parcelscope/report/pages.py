"""HTML pages, from fixed templates. They run no script and fetch nothing from a network."""

import heapq
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from jinja2 import Environment, PackageLoader, StrictUndefined

from parcelscope.record import BY_CAUTION, Action, Inspection
from parcelscope.report import links, tables, wording
from parcelscope.report.facts import Facts

INDEX_ROWS = 5_000  # nobody reads more, and the limit keeps memory bounded

PAGES = Environment(
    loader=PackageLoader("parcelscope.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.filters.update(probability=tables.probability, counted=wording.count)
PAGES.globals.update(tables=tables, links=links, notice=None)


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """What the index page shows of an inspection. It is small, so that whole records need not stay in memory."""

    folder: str
    picture: str | None
    name: str
    action: Action
    p_severe: float | None
    summary: str

    @classmethod
    def of(cls, inspection: Inspection, folder: str, picture: str | None) -> Self:
        action, p_severe = inspection.recommendation.action, inspection.assessment.p_severe
        return cls(folder, picture, inspection.photos[0].name, action, p_severe, wording.summary(inspection))

    @property
    def urgency(self) -> tuple[int, float]:
        """Within one action, a parcel that nobody could assess comes before those that were."""
        return BY_CAUTION.index(self.action), 1 if self.p_severe is None else self.p_severe


class Index:
    """The worst `INDEX_ROWS` inspections of a run, and the totals of all."""

    def __init__(self, entries: Iterable[IndexEntry] = ()) -> None:
        self.totals = Counter[Action]()
        self._heap: list[tuple[tuple[int, float], int, IndexEntry]] = []
        for entry in entries:
            self.add(entry)

    def add(self, entry: IndexEntry) -> None:
        self.totals[entry.action] += 1
        push = heapq.heappush if len(self._heap) < INDEX_ROWS else heapq.heappushpop
        push(self._heap, (entry.urgency, -self.totals.total(), entry))  # among equals, the earlier comes first

    def worst(self) -> list[IndexEntry]:
        return [entry for *_, entry in sorted(self._heap, reverse=True)]


def report_page(inspection: Inspection, pictures: Sequence[bytes | None], notice: str | None = None) -> str:
    """A self-contained report. `pictures` has each photo's annotated JPEG, or None for a refused one."""
    embedded = [picture and b64encode(picture).decode() for picture in pictures]
    views = list(zip(Facts.of(inspection).photos, embedded, strict=True))
    return wording.visible(PAGES.get_template("report.html").render(inspection=inspection, views=views, notice=notice))


def index_page(index: Index, notice: str | None = None) -> Iterator[str]:
    """A list of inspections, the worst first, in pieces to write as they come."""
    pieces = PAGES.get_template("index.html").generate(entries=index.worst(), totals=index.totals, notice=notice)
    return map(wording.visible, pieces)
