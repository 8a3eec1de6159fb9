"""The only place where a decision is made."""

import uuid
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from parcelscope.record import Action, Frozen
from parcelscope.station.access.accounts import User
from parcelscope.station.automation import drift
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.events import webhooks
from parcelscope.station.parcels import statistics
from parcelscope.station.parcels.cases import Case, Ruling, load_case, status_of
from parcelscope.station.parcels.labels import MAX_SHAPES, Drawing, Finding, Label, to_label
from parcelscope.station.runtime.instance import AUTOMATION, Station
from parcelscope.station.store import now, tables, trail
from parcelscope.station.store.idempotency import Once


class Verdict(Frozen):
    """A reviewer's act. `supersedes` names the standing decision, which shows that the reviewer has seen it."""

    model_config = ConfigDict(str_strip_whitespace=True)

    action: Action
    reason: str | None = Field(default=None, max_length=4000)
    supersedes: str | None = None
    closes_hold: bool = False
    finding: Finding | None = None
    labels: tuple[Drawing, ...] | None = Field(default=None, max_length=MAX_SHAPES)


class Confirmation(Frozen):
    """`skipped` gives the cause for each inspection that was not released."""

    released: tuple[str, ...]
    skipped: dict[str, str]


def decide(station: Station, user: User, id: str, verdict: Verdict, key: str | None = None) -> Ruling:
    user.require("reviewer")
    once = Once.of(user.name, key, id, verdict.model_dump_json())
    labels = None
    if verdict.labels is not None:  # masks are slow to make, so not under the write lock
        with station.database.read() as db:
            case = load_case(db, id)
        with station.decoding:
            labels = tuple(to_label(drawing, case) for drawing in verdict.labels)
    with station.database.write() as db:
        case = load_case(db, id)
        if done := once.result(db):
            return next(ruling for ruling in case.decisions if ruling.id == done)
        ruling = _rule(db, user.name, case, verdict, labels=labels)
        once.remember(db, ruling.id)
        return ruling


def confirm_releases(station: Station, user: User, ids: Sequence[str]) -> Confirmation:
    """Release each of `ids` that is still a recommended release, with nothing against it."""
    user.require("reviewer")
    released, skipped = [], {}
    with station.database.write() as db:
        for id in dict.fromkeys(ids):
            try:
                case = load_case(db, id)
                if case.decision is None and case.status != "unconfirmed":
                    raise ConflictError("Release was not recommended, so it needs a review of its own.")
                if any(other.status not in ("unconfirmed", "released") for other in case.other_scans):
                    raise ConflictError("Another scan of this tracking number was not released.")
                _rule(db, user.name, case, Verdict(action="release"), in_batch=True)
                released.append(id)
            except (ConflictError, NotFoundError) as refusal:
                skipped[id] = str(refusal)
    return Confirmation(released=tuple(released), skipped=skipped)


def decide_automatically(db: sa.Connection, case: Case, validation: str) -> None:
    """Only for intake, in the transaction in which it found the gate open and the case routine."""
    _rule(db, AUTOMATION, case, Verdict(action=case.recommendation.action), validation=validation)


def _rule(
    db: sa.Connection,
    actor: str,
    case: Case,
    verdict: Verdict,
    labels: tuple[Label, ...] | None = None,
    in_batch: bool = False,
    validation: str | None = None,
) -> Ruling:
    _check_standing(case, verdict)
    override = case.recommendation.action not in ("review", verdict.action)  # a review asks for either answer
    if not verdict.reason and (act := _needing_a_reason(case, verdict, override)):
        raise StationError(f"{act} needs a reason.")
    if case.intake.sampled and verdict.action != "review" and not (verdict.finding or case.finding):
        raise StationError("This parcel is in the random sample, so record what you found: intact, minor or severe.")
    ruling = Ruling(
        id=uuid.uuid4().hex,
        inspection_id=case.id,
        action=verdict.action,
        reason=verdict.reason or None,
        decided_by=actor,
        decided_at=now(),
        supersedes=verdict.supersedes,
        closes_hold=verdict.closes_hold,
        override=override,
        in_batch=in_batch,
        finding=verdict.finding,
        labels=labels,
        validation=validation,
    )
    details = {"validation": validation} if validation else None
    number = trail.keep(
        db, actor, "decision.made", ruling.id, ruling.model_dump_json(), details, inspection=case.number
    )
    status = status_of(case.recommendation.action, ruling)
    for table in (tables.cases, tables.damage):
        db.execute(table.update().where(table.c.number == case.number), {"status": status})
    statistics.count_decision(db, case, ruling)
    drift.note_finding(db, case, ruling)
    webhooks.enqueue(db, number, case, ruling, status)
    return ruling


def _check_standing(case: Case, verdict: Verdict) -> None:
    if (standing := case.decision) and verdict.supersedes != standing.id:
        raise ConflictError(
            f"{standing.decided_by} has already decided {standing.action}. Look at that decision first."
        )
    if standing is None and verdict.supersedes is not None:
        raise ConflictError("There is no decision to supersede.")
    if verdict.closes_hold and (verdict.action != "hold" or case.status not in ("held", "closed")):
        raise StationError("Only a parcel on hold can be closed, and the action stays hold.")
    if verdict.action == "release":
        for other in case.other_scans:
            on_hold = other.status == "held" or (other.status, other.recommended) == ("queued", "hold")
            # Of two scans on hold the earlier goes first, or each would wait for the other.
            if on_hold and (other.earlier or case.status == "unconfirmed"):
                raise ConflictError("Another scan of this tracking number is on hold. Settle that one first.")


def _needing_a_reason(case: Case, verdict: Verdict, override: bool) -> str | None:
    if case.decision and case.status != "queued":
        return "Changing or closing a decision"
    if override:
        return f"Going against the recommendation to {case.recommendation.action}"
    if verdict.action == "release" and verdict.finding and verdict.finding.condition == "severe":
        return "Releasing a parcel with severe damage"
    return None
