"""A validation is a file that anyone can edit, made from labels that anyone can lose. The station counts again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import sqlalchemy as sa

from parcelscope.decision.automation import Versions
from parcelscope.evaluation.validation.record import Misses, Validation
from parcelscope.pipeline import Inspector
from parcelscope.station.errors import ConflictError
from parcelscope.station.parcels.cases import Case, load_cases
from parcelscope.station.parcels.pictures import original
from parcelscope.station.runtime.activation import follow_active
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.store import tables

BATCH = 200

Item = TypeVar("Item")


def recount(station: Station, record: Validation) -> Misses:
    """Each count is the record's or the station's, whichever is less hopeful. It is slow, so hold no lock."""
    with station.database.read() as db:
        policy, cases = policy_in_force(db), [case for case in _cases_with(db, record.photos) if _is_evidence(case)]
    follow_active(station)
    inspector = replace(station.inspector, policy=policy)
    if Versions.of(inspector.model.version, inspector.calibration, policy) != record.versions:
        raise ConflictError("The model, calibration or policy that this process has is not the validated one.")
    severe = [case for case in cases if case.finding and case.finding.condition == "severe"]
    claimed, distinct = record.misses, len({tuple(case.hashes) for case in severe})
    return Misses(
        severe=min(claimed.severe, _parcels(severe), distinct),
        released=max(claimed.released, _parcels([case for case in severe if _releases(station, inspector, case)])),
        sample_rate=min([claimed.sample_rate, *(case.intake.sample_rate or 1 for case in cases)]),
        limit=claimed.limit,
    )


def taken_here(db: sa.Connection, hashes: Collection[str], *where: sa.ColumnElement[bool]) -> int:
    """How many of these photos are in cases that meet `where`."""
    photos = tables.photos.c
    count = sa.select(sa.func.count(photos.sha256.distinct())).select_from(tables.photos)
    count = count.join(tables.cases, tables.cases.c.number == photos.number).where(*where)
    return sum(db.scalar(count.where(photos.sha256.in_(batch))) or 0 for batch in _batches(sorted(set(hashes))))


def _cases_with(db: sa.Connection, hashes: Collection[str]) -> Iterator[Case]:
    photos = tables.photos.c
    found = {
        number
        for batch in _batches(sorted(hashes))
        for number in db.scalars(sa.select(photos.number).where(photos.sha256.in_(batch)))
    }
    for numbers in _batches(sorted(found)):
        yield from load_cases(db, numbers)


def _is_evidence(case: Case) -> bool:
    """As `export` and `validate` choose."""
    fairly_drawn = case.intake.sent_to_a_person and case.intake.sample_rate != 0
    return fairly_drawn and case.finding is not None and not case.erased_photos


def _releases(station: Station, inspector: Inspector, case: Case) -> bool:
    with station.decoding:
        views = [original(station, case, index) for index, photo in enumerate(case.photos) if not photo.refused]
        return inspector.inspect(*views).recommendation.action == "release"


def _parcels(cases: Sequence[Case]) -> int:
    return len({case.parcel for case in cases})


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))
