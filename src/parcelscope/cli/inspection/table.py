"""The table that `inspect` prints. Rows are printed as results arrive, so the column widths are fixed in advance."""

import typer

from parcelscope.cli.common.messages import printable
from parcelscope.record import Inspection
from parcelscope.report.wording import percent, summary

COLOURS = {"release": "green", "review": "yellow", "hold": "red"}
MIN_NAME_WIDTH, MAX_NAME_WIDTH = 5, 40  # a longer name shifts the rest of its row, and is never cut


def title(name: str, views: int) -> str:
    """The first photo's name, and how many more views the scan has."""
    return printable(name) + (f" (+{views - 1})" if views > 1 else "")


def heading(name_width: int) -> str:
    line = _line(name_width, "Photo", "Parcels", "Packaging", "P(severe)", "Recommended", "Findings")
    return typer.style(line, bold=True)


def row(inspection: Inspection, name_width: int) -> str:
    photos, p_severe, advice = inspection.photos, inspection.assessment.p_severe, inspection.recommendation
    return _line(
        name_width,
        title(photos[0].name, len(photos)),
        str(max(len(photo.subjects) for photo in photos)),
        _packaging(inspection),
        "none" if p_severe is None else percent(p_severe),
        typer.style(f"{advice.action:<11}", fg=COLOURS[advice.action], bold=True),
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
