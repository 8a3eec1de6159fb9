"""Opening and closing a delivery. Its row and its manifest are fingerprinted in the audit trail."""

import json
import uuid
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import StringConstraints

from parcelscope.record import Frozen
from parcelscope.station.deliveries.manifests import Manifest
from parcelscope.station.deliveries.progress import Counts, count_parcels
from parcelscope.station.errors import NotFoundError
from parcelscope.station.events import webhooks
from parcelscope.station.store import Database, next_number, now, tables, trail
from parcelscope.station.store.idempotency import Once

EVENTS = ("delivery.opened", "delivery.closed")

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00]*$")]

_deliveries, _lines = tables.deliveries.c, tables.manifest_lines.c


class Delivery(Frozen):
    """`notes` name the rows of its manifest that were left out. `counts` are as they stand now."""

    id: str
    number: int
    reference: str
    carrier: str | None
    supplier: str | None
    has_manifest: bool
    notes: tuple[str, ...]
    opened_at: datetime
    opened_by: str
    closed_at: datetime | None
    closed_by: str | None
    counts: Counts


class Choice(Frozen):
    id: str
    reference: str


def open_delivery(
    database: Database,
    actor: str,
    reference: str,
    manifest: Manifest | None = None,
    carrier: str | None = None,
    supplier: str | None = None,
    once: Once | None = None,
) -> Delivery:
    """Store a new delivery, unless the request `once` was seen before."""
    id = uuid.uuid4().hex
    lines = [
        {"key": key, "row": line.row, "tracking": line.number, "attributes": json.dumps(line.attributes)}
        for key, line in (manifest.lines.items() if manifest else ())
    ]
    digest = manifest_digest(tuple(line.values()) for line in lines)
    with database.write() as db:
        if once and (done := once.result(db)):
            return load_delivery(db, done)
        number = next_number(db, tables.deliveries)
        row = {
            "number": number,
            "id": id,
            "reference": reference,
            "carrier": carrier or None,
            "supplier": supplier or None,
        }
        row |= {"expected": len(lines), "notes": json.dumps(manifest.notes if manifest else []), "manifest": digest}
        db.execute(tables.deliveries.insert(), row | {"opened_at": now(), "opened_by": actor})
        if lines:
            db.execute(tables.manifest_lines.insert().values(delivery=number), lines)
        _record(db, actor, "delivery.opened", id, reference=reference, expected=len(lines))
        if once:
            once.remember(db, id)
        return load_delivery(db, id)


def close_delivery(db: sa.Connection, actor: str, id: str) -> Delivery:
    """Close a delivery, with its counts in the audit trail, and tell the warehouse system. A repeat changes nothing."""
    if (delivery := load_delivery(db, id)).closed_at:
        return delivery
    db.execute(tables.deliveries.update().where(_deliveries.id == id), {"closed_at": now(), "closed_by": actor})
    _record(db, actor, "delivery.closed", id, **delivery.counts.model_dump())
    closed = load_delivery(db, id)
    data = closed.model_dump(mode="json", exclude={"number", "notes"})
    data |= {"id": uuid.uuid4().hex, "delivery": id, "attributes": shipment_attributes(closed.carrier, closed.supplier)}
    webhooks.publish(db, "delivery.closed", data)
    return closed


def shipment_attributes(carrier: str | None, supplier: str | None) -> dict[str, str]:
    return {name: value for name, value in (("carrier", carrier), ("supplier", supplier)) if value}


def load_delivery(db: sa.Connection, id: str) -> Delivery:
    """Raises `NotFoundError` if there is none with this id."""
    row = db.execute(tables.deliveries.select().where(_deliveries.id == id)).first()
    if row is None:
        raise NotFoundError("There is no such delivery.")
    return _describe(db, row)


def list_deliveries(db: sa.Connection, is_open: bool | None, cursor: int | None, limit: int) -> list[Delivery]:
    """Newest first, from below the `number` that `cursor` gives."""
    query = tables.deliveries.select().order_by(_deliveries.number.desc()).limit(limit)
    if is_open is not None:
        query = query.where(_deliveries.closed_at.is_(None) if is_open else _deliveries.closed_at.is_not(None))
    if cursor:
        query = query.where(_deliveries.number < cursor)
    return [_describe(db, row) for row in db.execute(query).all()]


def open_choices(db: sa.Connection) -> list[Choice]:
    unloading = sa.select(_deliveries.id, _deliveries.reference).where(_deliveries.closed_at.is_(None))
    return [Choice(**row._asdict()) for row in db.execute(unloading.order_by(_deliveries.number.desc()).limit(200))]


def manifest_digest(lines: Iterable[Sequence[object]]) -> str:
    """Of each line's key, row, number and attributes, in the order of their rows."""
    return trail.sha256(json.dumps([list(line) for line in lines]))


def stored_manifest_digest(db: sa.Connection, number: int) -> str:
    lines = sa.select(_lines.key, _lines.row, _lines.tracking, _lines.attributes).where(_lines.delivery == number)
    return manifest_digest(db.execute(lines.order_by(_lines.row)))


def _describe(db: sa.Connection, row: sa.Row[*tuple[Any, ...]]) -> Delivery:
    stored = {name: value for name, value in row._asdict().items() if name in Delivery.model_fields}
    derived = {"notes": json.loads(row.notes), "has_manifest": row.expected > 0}
    return Delivery(**stored | derived, counts=count_parcels(db, row.id, row.expected))


def _record(db: sa.Connection, actor: str, event: str, id: str, **details: object) -> None:
    row = db.execute(tables.deliveries.select().where(_deliveries.id == id)).one()
    trail.append(db, actor, event, id, None, **details, fingerprint=trail.fingerprint([row]))
