"""Checks that the trail is unbroken, and that everything stored is what the trail says it is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from parcelscope.station.parcels import indexing, linking
from parcelscope.station.parcels.cases import Case, cases_alone
from parcelscope.station.parcels.documents import NumberChange, Ruling
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.models import stored_models
from parcelscope.station.store import tables, trail
from parcelscope.station.store.database import DamagedDatabaseError
from parcelscope.station.upkeep.deliveries_check import delivery_faults
from parcelscope.station.upkeep.settings_check import settings_faults

BATCH = 200

_entry = tables.trail.c


@dataclass(frozen=True, slots=True)
class Verification:
    """`head` is the last entry's hash. Kept elsewhere, it later shows a trail that was cut short or rewritten."""

    entries: int
    head: str
    faults: list[str]


def verify(station: Station, earlier_head: str | None = None) -> Verification:
    """Check the audit trail, the rows and the photos. It reads one snapshot, so it is safe while the station runs."""
    try:
        station.database.check_integrity()
        return _verify_contents(station, earlier_head)
    except DamagedDatabaseError as error:
        return Verification(*trail.GENESIS, faults=[str(error)])


def _verify_contents(station: Station, earlier_head: str | None) -> Verification:
    with station.database.read() as db:
        last = trail.last_link(db, tables.trail)
        faults = list(_check_chain(db))
        if last.number == 0:
            faults.append("The audit trail is empty: this is no station, or a backup that did not finish.")
        if (noted := trail.last_link(db, tables.head)) != last:
            faults.append(f"The audit trail ends at entry {last.number}, which is not its head, entry {noted.number}.")
        if earlier_head and not db.scalar(sa.select(sa.exists().where(_entry.hash == earlier_head))):
            faults.append(f"No entry has the hash {earlier_head}: the trail was cut short or rewritten.")
        documents = [fault for event, table in trail.SEALED.items() for fault in _check_seals(db, event, table)]
        faults += documents or [*_check_cases(station, db), *_check_models(station, db)]  # only from trusted documents
        faults += [*settings_faults(db), *delivery_faults(db)]
    return Verification(last.number, last.hash, faults)


def _check_chain(db: sa.Connection) -> Iterator[str]:
    number, previous = trail.GENESIS
    try:
        with db.execute(tables.trail.select().order_by(_entry.number).execution_options(yield_per=BATCH)) as rows:
            for entry in (trail.Entry(*row) for row in rows):
                if entry.number != number + 1:
                    yield f"The audit trail skips from entry {number} to entry {entry.number}."
                elif entry.hash != entry.hash_after(previous):
                    yield f"Audit entry {entry.number} does not match its hash: it was edited or moved."
                number, previous = entry.number, entry.hash
    except (ValueError, TypeError) as error:  # SQLite takes any value in any column
        yield f"An audit entry after entry {number} was edited, and cannot be read: {error}"


def _check_seals(db: sa.Connection, event: str, table: sa.Table) -> Iterator[str]:
    noun = event.partition(".")[0].capitalize()
    sealing = (_entry.subject == table.c.id) & (_entry.event == event)
    stored = sa.select(table.c.id, table.c.document, _entry.seal, _entry.number).outerjoin(tables.trail, sealing)
    last = 0
    for id, document, seal, number in db.execute(stored.order_by(table.c.number).execution_options(yield_per=BATCH)):
        if seal is None:
            yield f"{noun} {id} has no entry in the audit trail."
        elif seal != trail.sha256(document):
            yield f"{noun} {id} was changed after it was recorded."
        elif number < last:
            yield f"{noun} {id} is stored out of order."
        last = number or last
    gone = ~sa.exists().where(table.c.id == _entry.subject)
    for id in db.scalars(sa.select(_entry.subject).where(_entry.event == event, gone)):
        yield f"{noun} {id} is in the audit trail, but is no longer stored."


def _check_cases(station: Station, db: sa.Connection) -> Iterator[str]:
    records = tables.records.c
    for noun, table in (("Decision", tables.decisions), ("Change of numbers", tables.number_changes)):
        for id in db.scalars(sa.select(table.c.id).where(~sa.exists().where(records.number == table.c.inspection))):
            yield f"{noun} {id} was taken from its inspection."
    for number in linking.misplaced_scans(db):
        yield f"Inspection number {number} is listed under a parcel that is not its own."
    listed = sa.select(records.number, _erased(records.id)).order_by(records.number)
    for rows in db.execute(listed.execution_options(yield_per=BATCH)).partitions():
        erased = dict(rows)
        try:
            yield from _check_batch(station, db, erased)
        except (ValueError, TypeError) as error:
            yield f"The listing of an inspection from number {min(erased)} on was edited, and cannot be read: {error}"


def _check_batch(station: Station, db: sa.Connection, erased: dict[int, bool]) -> Iterator[str]:
    """`erased` says, by each inspection's number, whether its photos were erased."""
    index = _index(db, list(erased))
    for case in cases_alone(db, list(erased)):
        if not _is_own(case, index, erased[case.number]):
            yield f"Inspection {case.id} is listed with a status, detail, photo or decision that is not its own."
        if not erased[case.number]:
            yield from _check_photos(station, case)


Index = dict[tuple[sa.Table, int], list[dict[str, Any]]]


def _index(db: sa.Connection, numbers: Sequence[int]) -> Index:
    index: Index = defaultdict(list)
    for table in indexing.TABLES:
        names = table.columns.keys()
        for row in db.execute(table.select().where(table.c.number.in_(numbers))).all():
            index[table, row.number].append(dict(zip(names, row, strict=True)))
    return index


def _is_own(case: Case, index: Index, erased: bool) -> bool:
    for table, expected in indexing.index_rows(case).items():
        found = index[table, case.number]
        if erased and table is tables.photos:
            found = [row | {"state": "kept"} for row in found if row["state"] != "kept"]
        if len(found) != len(expected) or any(row not in found for row in expected):
            return False
    documents: list[Ruling | NumberChange] = [*case.decisions, *case.number_changes]
    return all(document.inspection_id == case.id for document in documents)


def _check_photos(station: Station, case: Case) -> Iterator[str]:
    for sha256 in case.hashes:
        if fault := _file_fault(station, sha256):
            with station.database.read() as db:  # retention may have run since our snapshot
                if db.scalar(sa.select(_erased(case.id))):
                    return
            yield f"Photo {sha256} of inspection {case.id} {fault}."


def _check_models(station: Station, db: sa.Connection) -> Iterator[str]:
    for model in stored_models(db):
        for name, sha256 in model.files.items():
            if fault := _file_fault(station, sha256):
                yield f"The {name} of model {model.id} {fault}."


def _file_fault(station: Station, sha256: str) -> str | None:
    try:
        return None if trail.sha256(station.photos.get(sha256)) == sha256 else "was changed"
    except FileNotFoundError:
        return "is missing"


def _erased(id: sa.ColumnElement[str] | str) -> sa.Exists:
    return sa.exists().where(_entry.subject == id, _entry.event == "photos.erased")
