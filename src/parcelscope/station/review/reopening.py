"""Telling the warehouse system that a parcel which was released needs a person again."""

import uuid

import sqlalchemy as sa

from parcelscope.station.events import webhooks
from parcelscope.station.events.feed import EventType
from parcelscope.station.parcels.cases import Case, load_case
from parcelscope.station.store import trail

REOPENED: EventType = "parcel.reopened"


def announce_reopening(db: sa.Connection, actor: str, unreleased: Case) -> None:
    """If another scan of this parcel was released, record and publish that the release no longer covers the parcel."""
    released = [scan.id for scan in unreleased.other_scans if scan.status == "released"]
    if not released:
        return
    trail.append(db, actor, REOPENED, unreleased.id, released=released)
    numbers = load_case(db, released[-1]).tracking_numbers  # by which the warehouse system knows the parcel
    data = webhooks.shipment(unreleased) | {
        "id": uuid.uuid4().hex,
        "inspection_id": unreleased.id,
        "action": "review" if unreleased.status == "queued" else "hold",
        "status": unreleased.status,
        "tracking_number": numbers[0].number if numbers else unreleased.tracking_number,
        "tracking_numbers": [one.number for one in numbers or unreleased.tracking_numbers],
        "released_inspections": released,
    }
    webhooks.publish(db, REOPENED, data)
