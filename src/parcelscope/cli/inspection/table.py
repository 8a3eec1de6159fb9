"""The terminal table. Its rows are printed one at a time, so its columns are fixed in advance."""

import typer

from parcelscope.cli.common.messages import printable
from parcelscope.record import Inspection
from parcelscope.report.wording import percent, summary

COLOURS = {"release": "green", "review": "yellow", "hold": "red"}
NAME_WIDTH = (5, 40)  # a longer name pushes its own row along, and is never cut


def title(name: str, views: int) -> str:
    return printable(name) + (f" (+{views - 1})" if views > 1 else "")


def heading(name_width: int) -> str:
    return typer.style(_line(name_width, "Photo", "Parcels", "P(severe)", "Recommended", "Findings"), bold=True)


def row(inspection: Inspection, name_width: int) -> str:
    photos, p_severe, advice = inspection.photos, inspection.assessment.p_severe, inspection.recommendation
    return _line(
        name_width,
        title(photos[0].name, len(photos)),
        str(max(len(photo.subjects) for photo in photos)),
        "none" if p_severe is None else percent(p_severe),
        typer.style(f"{advice.action:<11}", fg=COLOURS[advice.action], bold=True),
        printable(summary(inspection)),
    )


def _line(name_width: int, name: str, parcels: str, p_severe: str, action: str, findings: str) -> str:
    width = min(max(name_width, NAME_WIDTH[0]), NAME_WIDTH[1])
    return f"{name:<{width}}  {parcels:>7}  {p_severe:>10}  {action}  {findings}"
