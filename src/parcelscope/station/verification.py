"""Checks that the trail is unbroken, and that everything stored is what the trail says it is."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from parcelscope.station.cases import Case, load_cases
from parcelscope.station.core import Station
from parcelscope.station.models import stored_models
from parcelscope.station.store import tables, trail

BATCH = 200


@dataclass(frozen=True, slots=True)
class Verification:
    """`head` is the last entry's hash. Kept elsewhere, it later shows a trail that was cut short or rewritten."""

    entries: int
    head: str
    faults: list[str]


def verify(station: Station, earlier_head: str | None = None) -> Verification:
    """Safe while the station runs: the rows are read from one snapshot."""
    faults, count, head, seen = [], 0, trail.GENESIS, earlier_head in (None, trail.GENESIS)
    with station.database.read() as db:
        for row in db.execute(tables.trail.select().order_by(tables.trail.c.number).execution_options(yield_per=BATCH)):
            entry = trail.Entry(*row)
            if entry.number != count + 1:
                faults.append(f"The audit trail skips from entry {count} to entry {entry.number}.")
            elif entry.hash != entry.hash_after(head):
                faults.append(f"Audit entry {entry.number} does not match its hash: it was edited or moved.")
            count, head, seen = entry.number, entry.hash, seen or entry.hash == earlier_head
        if not seen:
            faults.append(f"No entry has the hash {earlier_head}: the trail was cut short or rewritten.")
        documents = [fault for event, table in trail.SEALED.items() for fault in _check_seals(db, event, table)]
        faults += documents or [*_check_cases(station, db), *_check_models(station, db)]  # only from trusted documents
    return Verification(count, head, faults)


def _check_seals(db: sa.Connection, event: str, table: sa.Table) -> Iterator[str]:
    entry, noun = tables.trail.c, event.partition(".")[0].capitalize()
    sealing = (entry.subject == table.c.id) & (entry.event == event)
    stored = sa.select(table.c.id, table.c.document, entry.seal, entry.number).outerjoin(tables.trail, sealing)
    last = 0
    for id, document, seal, number in db.execute(stored.order_by(table.c.number).execution_options(yield_per=BATCH)):
        if seal is None:
            yield f"{noun} {id} has no entry in the audit trail."
        elif seal != trail.sha256(document):
            yield f"{noun} {id} was changed after it was recorded."
        elif number < last:
            yield f"{noun} {id} is stored out of order."
        last = number or last
    for id in db.scalars(
        sa.select(entry.subject).where(entry.event == event, ~sa.exists().where(table.c.id == entry.subject))
    ):
        yield f"{noun} {id} is in the audit trail, but is no longer stored."


def _check_cases(station: Station, db: sa.Connection) -> Iterator[str]:
    records, entry = tables.records.c, tables.trail.c
    erased = sa.exists().where(entry.subject == records.id, entry.event == "photos.erased").label("erased")
    listed = sa.select(records.number, tables.cases.c.status, tables.cases.c.tracking, erased).outerjoin(tables.cases)
    for rows in db.execute(listed.execution_options(yield_per=BATCH)).partitions():
        for row, case in zip(rows, load_cases(db, [row.number for row in rows]), strict=True):
            theirs = all(ruling.inspection_id == case.id for ruling in case.decisions)
            if (row.status, row.tracking) != (case.status, case.tracking_number) or not theirs:
                yield f"Inspection {case.id} is listed with a status, number or decision that is not its own."
            if not row.erased:
                yield from _check_photos(station, case)


def _check_models(station: Station, db: sa.Connection) -> Iterator[str]:
    for model in stored_models(db):
        for name, sha256 in model.files.items():
            try:
                if trail.sha256(station.photos.get(sha256)) != sha256:
                    yield f"The {name} of model {model.id} was changed."
            except FileNotFoundError:
                yield f"The {name} of model {model.id} is missing."


def _check_photos(station: Station, case: Case) -> Iterator[str]:
    for sha256 in case.hashes:
        try:
            if trail.sha256(station.photos.get(sha256)) != sha256:
                yield f"Photo {sha256} of inspection {case.id} was changed."
        except FileNotFoundError:
            with station.database.read() as db:  # retention may have run since our snapshot
                if not trail.entries(db, tables.trail.c.subject == case.id, tables.trail.c.event == "photos.erased"):
                    yield f"Photo {sha256} of inspection {case.id} is missing."
