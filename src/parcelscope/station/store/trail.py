"""The audit trail: each entry's hash covers the entry and the hash before it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from parcelscope.station.store import tables
from parcelscope.station.store.database import next_number, now


class Link(NamedTuple):
    number: int
    hash: str


GENESIS = Link(0, "0" * 64)

# The event that seals each kind of document.
SEALED = {
    "inspection.recorded": tables.records,
    "decision.made": tables.decisions,
    "tracking_numbers.changed": tables.number_changes,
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


def fingerprint(rows: Iterable[Iterable[object]]) -> str:
    """A digest of rows that can change. It goes into the entry about their change, so `verify` can spot later edits."""
    return sha256(json.dumps([list(row) for row in rows], default=str))


def append(db: sa.Connection, actor: str, event: str, subject: str, seal: str | None = None, **details: object) -> None:
    """Add an entry in the transaction that makes the change, so that neither can exist without the other."""
    last = max(last_link(db, tables.head), last_link(db, tables.trail))  # so that deleted entries leave a visible gap
    entry = Entry(last.number + 1, now(), actor, event, subject, json.dumps(details), seal, hash="")
    entry = replace(entry, hash=entry.hash_after(last.hash))
    db.execute(tables.trail.insert(), asdict(entry))
    db.execute(tables.head.delete())
    db.execute(tables.head.insert(), {"number": entry.number, "hash": entry.hash})


def last_link(db: sa.Connection, table: sa.Table) -> Link:
    """The number and hash of the trail's last entry, read from `table`: the trail itself, or its head row."""
    last = db.execute(_LAST[table]).first()
    return Link(*last) if last else GENESIS


def keep(
    db: sa.Connection,
    actor: str,
    event: str,
    id: str,
    document: str,
    details: dict[str, str] | None = None,
    **columns: object,
) -> int:
    """Store a document in the table for its `event`, put its hash in the trail, and return its number."""
    number = next_number(db, SEALED[event])
    db.execute(SEALED[event].insert(), {"number": number, "id": id, "document": document, **columns})
    append(db, actor, event, id, sha256(document), **details or {})
    return number


def entries(db: sa.Connection, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    """The entries that meet the conditions, newest first."""
    query = tables.trail.select().where(*where).order_by(tables.trail.c.number.desc()).limit(limit)
    return [Entry(*row) for row in db.execute(query)]


_LAST = {
    table: sa.select(table.c.number, table.c.hash).order_by(table.c.number.desc()).limit(1)
    for table in (tables.trail, tables.head)
}
