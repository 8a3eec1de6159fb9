"""Was it already like that? A parcel's scans in the order of time, and where damage was first seen."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.parcels.cases import Case, cases_alone
from parcelscope.station.store import tables

MAX_SCANS = 50

Seen = Literal["damage", "no_damage", "unknown"]


class Stop(Frozen):
    """One scan of a parcel. What was `seen` is a person's finding if `by_person`, and otherwise the model's marks."""

    inspection: str
    at: datetime
    checkpoint: str | None
    seen: Seen
    by_person: bool


class History(Frozen):
    """`first_seen` is the first scan with damage. `last_without` is the last before it that showed none."""

    scans: tuple[Stop, ...]
    first_seen: Stop | None
    last_without: Stop | None


def scans_of_parcel(db: sa.Connection, case: Case) -> list[Case]:
    """The parcel's latest scans, oldest first."""
    cases = tables.cases.c
    own = sa.select(cases.number).where(cases.parcel == case.parcel, cases.status != "replaced")
    newest_first = db.scalars(own.order_by(cases.number.desc()).limit(MAX_SCANS)).all()
    return list(cases_alone(db, newest_first[::-1]))


def history_of(scans: list[Case]) -> History:
    stops = [_stop(scan) for scan in scans]
    first = next((place for place, stop in enumerate(stops) if stop.seen == "damage"), None)
    if first is None:
        return History(scans=tuple(stops), first_seen=None, last_without=None)
    # A late view shows the same moment as its scan, so the damage did not appear between the two.
    occasions = [scan.intake.late_view_of or scan.id for scan in scans]
    clean = [
        stops[place]
        for place in range(first)
        if stops[place].seen == "no_damage" and occasions[place] != occasions[first]
    ]
    return History(scans=tuple(stops), first_seen=stops[first], last_without=clean[-1] if clean else None)


def _stop(scan: Case) -> Stop:
    seen: Seen
    if scan.damaged:
        seen = "damage"
    elif scan.finding:
        seen = "no_damage"
    elif scan.kinds:
        seen = "damage"
    else:
        seen = "no_damage" if scan.looks_fine and scan.status not in ("held", "closed") else "unknown"
    by_person = scan.damaged or scan.finding is not None
    return Stop(inspection=scan.id, at=scan.created_at, checkpoint=scan.checkpoint, seen=seen, by_person=by_person)
