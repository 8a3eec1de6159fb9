"""Checking a submitted validation against the station's own records, because anyone can edit a file."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import sqlalchemy as sa

from parcelscope.decision.automation import Versions
from parcelscope.evaluation.validation.promises import Checked, count_promise
from parcelscope.evaluation.validation.record import Releases, Validation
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


def require_borne_out(station: Station, record: Validation) -> None:
    """Raise `ConflictError` unless the promise also holds on the findings that this station has for these photos.

    It inspects the photos again, which is slow, so hold no lock.
    """
    with station.database.read() as db:
        policy, cases = policy_in_force(db), [case for case in _cases_with(db, record.photos) if _is_evidence(case)]
    follow_active(station)
    inspector = replace(station.inspector, policy=policy)
    if Versions.of(inspector.model.version, inspector.calibration, policy) != record.versions:
        raise ConflictError("The model, calibration or policy that this process has is not the validated one.")
    parcel_with_photos: dict[tuple[str, ...], int] = {}
    checked = [
        _checked(station, inspector, case, parcel_with_photos.setdefault(tuple(case.hashes), case.parcel))
        for case in cases
        if record.releases or _is_severe(case)  # the miss rate depends on the severe parcels alone
    ]
    lowest_rate = min((case.intake.sample_rate or 1 for case in cases), default=1)
    own = count_promise(checked, policy).model_copy(update={"sample_rate": lowest_rate})
    if own.proved:
        return
    if isinstance(own, Releases):
        counts = own.summary
    else:
        counts = f"Severe parcels that reviewers found: {own.severe}, of which released: {own.released}."
    raise ConflictError(
        f"This station's own records do not bear this validation out. {counts} At a sample rate of "
        f"{lowest_rate:.1%}, that bounds misses at {own.written(own.bound)}, and the limit is {own.written(own.limit)}."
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
    """Whether a scan counts for a validation, by the same rules that `export` and `validate` use."""
    fairly_drawn = case.intake.sent_to_a_person and case.intake.sample_rate != 0
    return fairly_drawn and case.finding is not None and not case.erased_photos


def _is_severe(case: Case) -> bool:
    return case.finding is not None and case.finding.condition == "severe"


def _checked(station: Station, inspector: Inspector, case: Case, parcel: int) -> Checked:
    with station.decoding:
        views = [original(station, case, index) for index, photo in enumerate(case.photos) if not photo.refused]
        again = inspector.inspect(*views)
    released, assessed = again.recommendation.action == "release", again.assessment.p_severe is not None
    return Checked(parcel, _is_severe(case), released, assessed, case.intake.staged)


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))
