"""What a camera writes to the station: its parcels, its changes of state and its gaps."""

import logging
import uuid
from datetime import datetime
from typing import cast

import sqlalchemy as sa

from parcelscope.station.cameras.settings import Camera, State
from parcelscope.station.events import webhooks
from parcelscope.station.events.feed import EventType
from parcelscope.station.intake.scans import Inspected, Scan, store_scan
from parcelscope.station.parcels.identity import identify
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now, trail
from parcelscope.station.store.idempotency import Once
from parcelscope.station.store.tables import cameras
from parcelscope.video.passages import InspectedPassage

log = logging.getLogger(__name__)


def record_passage(station: Station, camera: Camera, result: InspectedPassage, ended_at: datetime) -> None:
    """Store the parcel's record, with the frames that were judged and no others. Safe to repeat."""
    inspection = result.inspection
    assert inspection.passage is not None
    inspection = inspection.model_copy(update={"passage": inspection.passage.model_copy(update={"ended_at": ended_at})})
    scan = Scan([(frame.photo.name, frame.jpeg) for frame in result.frames])
    on_label = identify(result.codes)
    once = Once.of(camera.actor, inspection.id)
    store_scan(station, camera.actor, scan, Inspected(result.inspector, inspection, on_label), [once])


def record_state(station: Station, camera: Camera, state: State, cause: str | None) -> None:
    """A new cause of the same fault is shown, but makes no new event."""
    this = cameras.c.id == camera.id
    with station.database.write() as db:
        changed = db.execute(cameras.update().where(this, cameras.c.state != state).values(state=state, since=now()))
        db.execute(cameras.update().where(this).values(cause=cause))
        if changed.rowcount:
            _announce(db, camera, cast(EventType, f"camera.{state}"), cause=cause)
    if changed.rowcount and cause:
        log.warning("The camera %s is %s: %s.", camera.name, state, cause)


def record_gap(station: Station, camera: Camera, start: datetime, end: datetime, cause: str) -> None:
    with station.database.write() as db:
        db.execute(cameras.update().where(cameras.c.id == camera.id).values(gaps=cameras.c.gaps + 1))
        _announce(db, camera, "camera.gap", cause=cause, started_at=start.isoformat(), ended_at=end.isoformat())
    log.warning("The camera %s saw nothing for %.1f s: %s.", camera.name, (end - start).total_seconds(), cause)


def _announce(db: sa.Connection, camera: Camera, event: EventType, **details: str | None) -> None:
    trail.append(db, camera.actor, event, camera.id, None, name=camera.name, **details)
    webhooks.publish(db, event, {"id": uuid.uuid4().hex, "camera_id": camera.id, "camera": camera.name, **details})
