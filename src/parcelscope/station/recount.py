"""A validation is a file that anyone can edit, made from labels that anyone can lose. The station counts again."""

from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

import sqlalchemy as sa

from parcelscope.evaluation.validation.record import Misses, Validation
from parcelscope.station.cases import Case, load_cases
from parcelscope.station.store import tables

BATCH = 200

Item = TypeVar("Item")


def recount(record: Validation, cases: Sequence[Case]) -> Misses:
    """`cases` are those with its photos. Each count is the record's or the station's, whichever is less hopeful."""
    severe, rate = [], record.misses.sample_rate
    for case in cases:
        if case.finding and case.intake.sent_to_a_person and case.intake.sample_rate != 0:  # as `validate` chooses
            rate = min(rate, case.intake.sample_rate or 1)
            if case.finding.condition == "severe":
                severe.append(case)
    independent = min(_parcels(severe), len({tuple(case.hashes) for case in severe}))
    return record.misses.model_copy(update={"severe": min(record.misses.severe, independent), "sample_rate": rate})


def cases_with(db: sa.Connection, hashes: Collection[str]) -> Iterator[Case]:
    photos = tables.photos.c
    found = {
        number
        for batch in _batches(sorted(hashes))
        for number in db.scalars(sa.select(photos.number).where(photos.sha256.in_(batch)))
    }
    for numbers in _batches(sorted(found)):
        yield from load_cases(db, numbers)


def _parcels(cases: Sequence[Case]) -> int:
    return len({case.tracking_number or case.id for case in cases})


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))
