"""Which scans count in a stage of a trial."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from parcelscope.decision import Policy, recommend
from parcelscope.decision.recommendation import obstacles
from parcelscope.evaluation.validation.promises import Checked
from parcelscope.station.parcels.cases import Case, cases_alone
from parcelscope.station.runtime.models import seen_photos
from parcelscope.station.runtime.trial_state import TrialState
from parcelscope.station.store import tables

BATCH = 200

SEEN_BEFORE = "their parcel or photo was used before this step"
OTHER_MODEL = "another model or calibration inspected them"
NO_NUMBER = "they are staged but have no number, so they cannot be told apart"

_cases, _decisions = tables.cases.c, tables.decisions.c


@dataclass(frozen=True, slots=True)
class Entry:
    """What a trial needs to know of one scan.

    Attributes:
        condition: A person's finding, or None if there is none yet.
        released: The model and the policy recommended release, before the trial sent the scan to a person.
        assessable: The photos were good enough to give a damage score.
    """

    number: int
    id: str
    parcel: int
    hashes: tuple[str, ...]
    model: str
    calibration: str | None
    staged: bool
    has_number: bool
    condition: str | None
    released: bool
    assessable: bool

    @property
    def severe(self) -> bool:
        return self.condition == "severe"

    @property
    def checked(self) -> Checked:
        return Checked(self.parcel, self.severe, self.released, self.assessable, self.staged)


@dataclass(frozen=True, slots=True)
class Evidence:
    """`counted` have a finding, and `waiting` lack one. `left_out` counts the other scans, by cause."""

    counted: list[Entry]
    waiting: list[Entry]
    left_out: dict[str, int]


def gather(db: sa.Connection, trial: TrialState, policy: Policy) -> Evidence:
    """The scans of the trial's current stage, or of its last one.

    In the proof, scans count in the order of arrival, up to the first would-be release that has no finding. Otherwise
    a doubtful parcel could be left in the queue while the clear ones fill the count. A miss counts wherever it is.
    """
    seen = seen_photos(db, trial.model_id)
    evidence = Evidence([], [], {})
    parcel_of_photo: dict[str, int] = {}
    held_up = False
    for entry in _entries(db, trial, policy):
        parcel = min(parcel_of_photo.setdefault(digest, entry.parcel) for digest in entry.hashes or [entry.id])
        if cause := _why_left_out(entry, trial, seen):
            evidence.left_out[cause] = evidence.left_out.get(cause, 0) + 1
        elif entry.condition is None:
            evidence.waiting.append(entry)
            held_up |= entry.released and trial.calibration is not None
        elif not held_up or (entry.severe and entry.released):
            evidence.counted.append(replace(entry, parcel=parcel))
    return evidence


def cases_in_batches(db: sa.Connection, numbers: Sequence[int]) -> Iterator[Case]:
    for start in range(0, len(numbers), BATCH):
        yield from cases_alone(db, numbers[start : start + BATCH])


def _why_left_out(entry: Entry, trial: TrialState, seen: set[str]) -> str | None:
    if entry.parcel < trial.first or not seen.isdisjoint(entry.hashes):  # a parcel has the number of its first scan
        return SEEN_BEFORE
    if entry.model != trial.model or trial.calibration not in (None, entry.calibration):
        return OTHER_MODEL
    return NO_NUMBER if entry.staged and not entry.has_number else None


# Reading thousands of records takes seconds, and progress is asked for often. So each database's entries are kept, by
# the scan's number and the numbers of its last decision and its last change of tracking number.
_Key = tuple[int, int | None, int | None]
_remembered: WeakKeyDictionary[sa.Engine, dict[_Key, Entry]] = WeakKeyDictionary()
_reading = threading.Lock()


def _entries(db: sa.Connection, trial: TrialState, policy: Policy) -> list[Entry]:
    last_changes = [
        sa.select(sa.func.max(table.c.number)).where(table.c.inspection == _cases.number).scalar_subquery()
        for table in (tables.decisions, tables.number_changes)
    ]
    in_stage = _cases.number.between(trial.first, 2**31 - 1 if trial.last is None else trial.last)
    query = sa.select(_cases.parcel, _cases.number, *last_changes).where(in_stage, _cases.status != "replaced")
    parcels = {(number, decision, change): parcel for parcel, number, decision, change in db.execute(query)}
    with _reading:
        known = _remembered.get(db.engine, {})
        changed = [key for key in parcels if key not in known]
        for key, case in zip(changed, cases_in_batches(db, [key[0] for key in changed]), strict=True):
            known[key] = _entry(case, policy)
        _remembered[db.engine] = {key: known[key] for key in parcels}
    return [replace(known[key], parcel=parcels[key]) for key in sorted(parcels)]


def _entry(case: Case, policy: Policy) -> Entry:
    return Entry(
        number=case.number,
        id=case.id,
        parcel=case.parcel,
        hashes=tuple(case.hashes),
        model=case.provenance.model,
        calibration=case.provenance.calibration,
        staged=case.intake.staged,
        has_number=case.tracking_number is not None,
        condition=case.finding.condition if case.finding else None,
        released=was_released(case, policy),
        assessable=not obstacles(case.photos),
    )


def was_released(case: Case, policy: Policy) -> bool:
    """Whether the photos alone earned a recommended release. Making the policy stricter later does not hide a miss."""
    return case.intake.drawn_from == "release" or recommend(case.photos, case.assessment, policy).action == "release"
