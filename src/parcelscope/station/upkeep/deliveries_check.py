"""Checks that deliveries, their manifests and claims are what the audit trail says they are."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from parcelscope.station.deliveries import claims, records
from parcelscope.station.store import tables, trail


def delivery_faults(db: sa.Connection) -> Iterator[str]:
    """A sentence for each delivery or claim that was changed in the database with no audit entry."""
    try:
        deliveries = db.execute(tables.deliveries.select()).all()
        yield from _compare(db, "Delivery", records.EVENTS, {row.id: trail.fingerprint([row]) for row in deliveries})
        for row in deliveries:
            if records.stored_manifest_digest(db, row.number) != row.manifest:
                yield f"The manifest of delivery {row.id} was changed."
        ids = db.scalars(sa.select(tables.claims.c.id)).all()
        yield from _compare(db, "Claim", claims.EVENTS, {id: claims.claim_fingerprint(db, id) for id in ids})
    except (ValueError, TypeError, KeyError) as error:  # SQLite takes any value in any column
        yield f"A delivery, a claim or its audit entry was edited, and cannot be read: {error}"


def _compare(db: sa.Connection, noun: str, events: Sequence[str], stored: dict[str, str]) -> Iterator[str]:
    oldest_first = reversed(trail.entries(db, tables.trail.c.event.in_(events)))
    recorded = {entry.subject: entry.values["fingerprint"] for entry in oldest_first}
    for id in sorted(recorded.keys() | stored.keys()):
        if id not in stored:
            yield f"{noun} {id} is in the audit trail, but is no longer stored."
        elif stored[id] != recorded.get(id):
            yield f"{noun} {id} is not as the audit trail has it."
