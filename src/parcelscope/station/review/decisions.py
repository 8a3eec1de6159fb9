"""The only place where a decision is made."""

import uuid
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from parcelscope.decision.limits import required_by_attributes
from parcelscope.record import Action, Frozen
from parcelscope.station.access.accounts import User
from parcelscope.station.automation import drift
from parcelscope.station.deliveries import rates
from parcelscope.station.deliveries.matching import for_the_policy
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.events import webhooks
from parcelscope.station.parcels import statistics
from parcelscope.station.parcels.cases import Blocker, Case, load_case, set_status, standing_finding, status_of
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.parcels.labels import MAX_SHAPES, Drawing, Finding, Label, to_labels
from parcelscope.station.runtime.instance import AUTOMATION, Station
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.store import now, tables, trail
from parcelscope.station.store.idempotency import Once


class Verdict(Frozen):
    """What a reviewer decides.

    Attributes:
        supersedes: The id of the standing decision, which shows that the reviewer has seen it.
        despite: The ids of the case's blockers, which shows the same of those. A release needs all, and a reason.
    """

    model_config = ConfigDict(str_strip_whitespace=True)

    action: Action
    reason: str | None = Field(default=None, max_length=4000)
    supersedes: str | None = None
    closes_hold: bool = False
    finding: Finding | None = None
    labels: tuple[Drawing, ...] | None = Field(default=None, max_length=MAX_SHAPES)
    despite: tuple[str, ...] = Field(default=(), max_length=100)


class Confirmation(Frozen):
    """`skipped` gives the cause for each inspection that was not released."""

    released: tuple[str, ...]
    skipped: dict[str, str]


def decide(station: Station, user: User, id: str, verdict: Verdict, key: str | None = None) -> Ruling:
    """Record a reviewer's decision. If it repeats the user's own standing decision, that one is returned.

    Raises:
        ConflictError: There is a decision or a blocker that the verdict does not name, or the scan was replaced.
        StationError: The verdict lacks a reason or a finding that it needs.
    """
    user.require("reviewer")
    # Keys never expire, so a request without `despite` keeps the fingerprint that the first release gave it.
    once = Once.of(user.name, key, id, verdict.model_dump_json(exclude=None if verdict.despite else {"despite"}))
    labels = None
    if verdict.labels is not None:  # masks are slow to make, so not under the write lock
        with station.database.read() as db:
            case = load_case(db, id)
        with station.decoding:
            labels = to_labels(verdict.labels, case)
    with station.database.write() as db:
        case = load_case(db, id)
        if done := once.result(db):
            return next(ruling for ruling in case.decisions if ruling.id == done)
        ruling = _repeated(case, user, verdict, labels) or _rule(db, user.name, case, verdict, labels=labels)
        once.remember(db, ruling.id)
        return ruling


def confirm_releases(station: Station, user: User, ids: Sequence[str]) -> Confirmation:
    """Release each of `ids` that is still a recommended release, with nothing against it."""
    user.require("reviewer")
    released, skipped = [], {}
    with station.database.write() as db:
        for id in dict.fromkeys(ids):
            try:
                _confirm(db, user, load_case(db, id))
                released.append(id)
            except (ConflictError, NotFoundError) as refusal:
                skipped[id] = str(refusal)
    return Confirmation(released=tuple(released), skipped=skipped)


def decide_automatically(db: sa.Connection, case: Case, validation: str) -> None:
    """Record an automatic decision. Call it in the transaction that found automation on and the case routine."""
    _rule(db, AUTOMATION, case, Verdict(action=case.recommendation.action), validation=validation)


def _confirm(db: sa.Connection, user: User, case: Case) -> None:
    verdict = Verdict(action="release")
    if case.status == "queued" and case.decision is None:
        raise ConflictError("Release was not recommended, so it needs a review of its own.")
    if case.number_changes and case.decision is None:  # a new number can bring a manifest's attributes
        attributes = for_the_policy(case.intake.sent_attributes, case.receipt)
        if required := required_by_attributes(policy_in_force(db), attributes):
            raise ConflictError(required[0])
    if not _repeated(case, user, verdict, labels=None) or case.blockers:
        _rule(db, user.name, case, verdict, in_batch=True)


def _repeated(case: Case, user: User, verdict: Verdict, labels: tuple[Label, ...] | None) -> Ruling | None:
    """The standing decision, if this is its request again, as after a reply that was lost."""
    standing = case.decision
    if standing is None or (standing.decided_by, standing.labels) != (user.name, labels):
        return None
    compared = {"action", "supersedes", "closes_hold", "finding"}
    same = standing.model_dump(include=compared) == verdict.model_dump(include=compared)
    return standing if same and standing.reason == (verdict.reason or None) else None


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
    blockers = case.blockers if verdict.action == "release" else ()
    if unseen := [one for one in blockers if one.id not in verdict.despite and not _only_waits_for(db, one, case)]:
        raise ConflictError(f"{unseen[0].message} Look at that first.", "blocked", blockers=blockers)
    override = case.recommendation.action not in ("review", verdict.action)  # a review asks for either answer
    if not verdict.reason and (act := _needing_a_reason(case, verdict, override)):
        raise StationError(f"{act} needs a reason.", "reason_needed")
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
        despite=tuple(blocker.id for blocker in blockers),
    )
    if case.intake.needs_finding and verdict.action != "review" and not standing_finding([*case.decisions, ruling]):
        part_of = "a trial" if case.intake.in_trial or case.intake.staged else "the random sample"
        message = f"This parcel is in {part_of}, so record what you found: intact, minor or severe."
        raise StationError(message, "finding_needed")
    details = {"validation": validation} if validation else None
    number = trail.keep(
        db, actor, "decision.made", ruling.id, ruling.model_dump_json(), details, inspection=case.number
    )
    status = status_of(case.recommendation.action, ruling)
    set_status(db, case.number, status)
    if ruling.finding:
        with rates.recounting(db, [case.parcel]):
            listed = tables.cases.update().where(tables.cases.c.number == case.number)
            db.execute(listed, {"damaged": ruling.finding.condition != "intact"})
    statistics.count_decision(db, case, ruling)
    drift.note_finding(db, case, ruling)
    webhooks.enqueue(db, number, case, ruling, status)
    return ruling


def _only_waits_for(db: sa.Connection, blocker: Blocker, case: Case) -> bool:
    """Whether the blocker is a later scan that shows nothing wrong. A reason is enough to release a scan before it."""
    if blocker.inspection is None:
        return False
    other = load_case(db, blocker.inspection)
    return other.looks_fine and other.number > case.number and other.decision is None and case.status != "unconfirmed"


def _check_standing(case: Case, verdict: Verdict) -> None:
    if case.replaced_by:
        raise ConflictError(
            "A retake has replaced this scan. Decide that one.", "replaced", replaced_by=case.replaced_by
        )
    if (standing := case.decision) and verdict.supersedes != standing.id:
        message = f"{standing.decided_by} has already decided {standing.action}. Look at that decision first."
        raise ConflictError(message, "already_decided", decision=standing)
    if standing is None and verdict.supersedes is not None:
        raise ConflictError("There is no decision to supersede.")
    if verdict.closes_hold and (verdict.action != "hold" or case.status not in ("held", "closed")):
        raise StationError("Only a parcel on hold can be closed, and the action stays hold.")


def _needing_a_reason(case: Case, verdict: Verdict, override: bool) -> str | None:
    if case.decision and case.status != "queued":
        return "Changing or closing a decision"
    if override:
        return f"Going against the recommendation to {case.recommendation.action}"
    if verdict.action != "release":
        return None
    if case.blockers:
        return "Releasing this scan while another scan or view of its parcel is not released"
    if any(photo.refused for photo in case.photos):
        return "Releasing a parcel with a view that could not be read"
    if verdict.finding and verdict.finding.condition == "severe":
        return "Releasing a parcel with severe damage"
    return None
