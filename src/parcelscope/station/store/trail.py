"""The audit trail: each entry's hash covers the entry and the hash before it."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from parcelscope.station.store import tables
from parcelscope.station.store.database import next_number, now

GENESIS = "0" * 64

# The event that seals each kind of document.
SEALED = {
    "inspection.recorded": tables.records,
    "decision.made": tables.decisions,
    "policy.changed": tables.policies,
    "model.added": tables.models,
    "validation.filed": tables.validations,
}


@dataclass(frozen=True, slots=True)
class Entry:
    """`details` is JSON text. `seal` is the SHA-256 of the document that `subject` names, if there is one."""

    number: int
    at: datetime
    actor: str
    event: str
    subject: str
    details: str
    seal: str | None
    hash: str

    @property
    def values(self) -> dict[str, Any]:
        return dict(json.loads(self.details))

    def hash_after(self, previous: str) -> str:
        at = self.at.isoformat(timespec="microseconds")
        return sha256(
            json.dumps([previous, self.number, at, self.actor, self.event, self.subject, self.details, self.seal])
        )


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def append(db: sa.Connection, actor: str, event: str, subject: str, seal: str | None = None, **details: object) -> None:
    """Add an entry in the transaction that makes the change, so that neither can exist without the other."""
    last = db.execute(_LAST).first()
    entry = Entry(last.number + 1 if last else 1, now(), actor, event, subject, json.dumps(details), seal, hash="")
    db.execute(tables.trail.insert(), asdict(replace(entry, hash=entry.hash_after(last.hash if last else GENESIS))))


def keep(
    db: sa.Connection,
    actor: str,
    event: str,
    id: str,
    document: str,
    details: dict[str, str] | None = None,
    **columns: object,
) -> int:
    """Store a document in the table of its `event`, seal it, and return its number."""
    number = next_number(db, SEALED[event])
    db.execute(SEALED[event].insert(), {"number": number, "id": id, "document": document, **columns})
    append(db, actor, event, id, sha256(document), **details or {})
    return number


def entries(db: sa.Connection, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    """Newest first."""
    query = tables.trail.select().where(*where).order_by(tables.trail.c.number.desc()).limit(limit)
    return [Entry(*row) for row in db.execute(query)]


_LAST = sa.select(tables.trail.c.number, tables.trail.c.hash).order_by(tables.trail.c.number.desc()).limit(1)
