"""The table that `inspect` prints. Rows are printed as results arrive, so the column widths are fixed in advance."""

import typer

from parcelscope.cli.common.messages import printable
from parcelscope.record import Inspection
from parcelscope.report.wording import percent, summary

COLOURS = {"release": "green", "review": "yellow", "hold": "red"}
MIN_NAME_WIDTH, MAX_NAME_WIDTH = 5, 40  # a longer name shifts the rest of its row, and is never cut
PASSAGE_WIDTH = 19


def title(name: str, views: int) -> str:
    """The first photo's name, and how many more views the scan has."""
    return printable(name) + (f" (+{views - 1})" if views > 1 else "")


def heading(name_width: int) -> str:
    line = _line(name_width, "Photo", "Parcels", "Packaging", "P(severe)", "Recommended", "Findings")
    return typer.style(line, bold=True)


def row(inspection: Inspection, name_width: int) -> str:
    photos = inspection.photos
    parcels = str(max(len(photo.subjects) for photo in photos))
    return _line(name_width, title(photos[0].name, len(photos)), parcels, *_outcome(inspection))


def passage_heading(video: str) -> str:
    line = _line(PASSAGE_WIDTH, "Parcel, seconds", "Frames", "Packaging", "P(severe)", "Recommended", "Findings")
    return typer.style(f"{printable(video)}\n{line}", bold=True)


def passage_row(number: int, inspection: Inspection) -> str:
    """The row of a parcel in a video. Its findings end with its barcodes."""
    assert inspection.passage is not None
    when = f"{number:>3}  {inspection.passage.start_seconds:.1f} to {inspection.passage.end_seconds:.1f}"
    line = _line(PASSAGE_WIDTH, when, str(len(inspection.photos)), *_outcome(inspection))
    return " ".join([line, *(f"[{printable(code)}]" for code in inspection.passage.barcodes)])


def _outcome(inspection: Inspection) -> tuple[str, str, str, str]:
    p_severe, action = inspection.assessment.p_severe, inspection.recommendation.action
    return (
        _packaging(inspection),
        "none" if p_severe is None else percent(p_severe),
        typer.style(f"{action:<11}", fg=COLOURS[action], bold=True),
        printable(summary(inspection)),
    )


def _packaging(inspection: Inspection) -> str:
    known = {parcel.packaging for photo in inspection.photos for parcel in photo.subjects if parcel.packaging}
    if not known:
        return "-"
    return known.pop() if len(known) == 1 else "mixed"


def _line(name_width: int, name: str, parcels: str, packaging: str, p_severe: str, action: str, findings: str) -> str:
    width = min(max(name_width, MIN_NAME_WIDTH), MAX_NAME_WIDTH)
    return f"{name:<{width}}  {parcels:>7}  {packaging:<9}  {p_severe:>10}  {action}  {findings}"
