"""Turning automation on: the station accepts a validation, and then an admin approves."""

import json
from collections.abc import Collection, Iterator
from typing import Literal

import sqlalchemy as sa

from parcelscope.decision import SettingsError
from parcelscope.decision.automation import Versions, policy_obstacles
from parcelscope.decision.settings import parse_settings
from parcelscope.evaluation.validation.promises import count_promise
from parcelscope.evaluation.validation.record import Validation
from parcelscope.station.access.accounts import User
from parcelscope.station.automation import drift
from parcelscope.station.automation.cross_check import require_borne_out, taken_here
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.runtime import models
from parcelscope.station.runtime.automation_state import (
    ACCEPTED,
    SUBJECT,
    WITHDRAWN,
    AutomationState,
    automation_state,
    end_validation,
    record_automation,
)
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.policies import change_policy, policy_in_force, policy_text
from parcelscope.station.runtime.policy_editing import with_settings
from parcelscope.station.runtime.trial_state import running_trial
from parcelscope.station.store import now, tables, trail

Automatic = Literal["release", "hold"]


class Status(AutomationState):
    """`obstacles` are what keeps an admin from turning automation on."""

    obstacles: tuple[str, ...]
    sample: drift.Drift | None


def status(db: sa.Connection) -> Status:
    automation = automation_state(db)
    missing = [] if automation.validation else ["No passing validation stands for this model, calibration and policy."]
    if running_trial(db):
        missing.append("A trial is running.")
    sample = drift.drift(db, automation.validation) if automation.validation else None
    return Status(**dict(automation), obstacles=(*policy_obstacles(policy_in_force(db)), *missing), sample=sample)


def submit(station: Station, actor: str, content: bytes, source: str) -> Validation:
    """File a validation of what is in force. One that passed then stands; one that did not ends any that stood."""
    refusal = "This is not a validation.json as `validate` writes it."
    try:
        record = parse_settings(content.decode(json.detect_encoding(content)), source, Validation, json.loads)
    except UnicodeDecodeError as error:
        raise StationError(f"{refusal} It is not a text file.") from error
    except SettingsError as error:
        raise StationError(f"{refusal} {str(error)[:300]}") from error
    with station.database.read() as db:
        _require_acceptable(db, record)
    if record.passed:
        require_borne_out(station, record)
    with station.database.write() as db:
        file_validation(db, actor, record)
    return record


def file_validation(db: sa.Connection, actor: str, record: Validation) -> None:
    """Store a validation whose counts can be trusted. Raises `ConflictError` if it is not for what is in force."""
    _require_acceptable(db, record)
    if not db.scalar(sa.select(sa.exists().where(tables.validations.c.id == record.id))):
        trail.keep(db, actor, "validation.filed", record.id, record.model_dump_json())
    if not record.passed:
        end_validation(db, actor, f"Validation {record.id} did not pass.")
    elif automation_state(db).validation != record.id:
        record_automation(db, actor, ACCEPTED, AutomationState(validation=record.id, versions=record.versions))


def turn_on(db: sa.Connection, admin: User, actions: Collection[Automatic]) -> None:
    admin.require("admin")
    if obstacles := status(db).obstacles:
        raise ConflictError(" ".join(obstacles))
    if not actions or not set(actions) <= set(policy_in_force(db).permitted_actions):
        raise StationError("Choose release, hold or both, among the actions that the policy permits.")
    record_automation(
        db,
        admin.name,
        "automation.on",
        automation_state(db).model_copy(update={"actions": tuple(sorted(set(actions)))}),
    )


def approve(db: sa.Connection, admin: User, actions: Collection[Automatic]) -> None:
    """Turn automation on, and make this admin the policy's approver if it names none."""
    if not (policy_in_force(db).approved_by or "").strip():
        signature = f"{admin.name}, {now().astimezone():%Y-%m-%d}"
        change_policy(db, admin.name, with_settings(policy_text(db), {"approved_by": signature}))
    turn_on(db, admin, actions)


def turn_off(db: sa.Connection, actor: str) -> None:
    """Turn automation off. The validation stays valid, so it can be turned on again."""
    if (automation := automation_state(db)).actions:
        record_automation(db, actor, "automation.off", automation.model_copy(update={"actions": ()}))


def filed(db: sa.Connection, limit: int | None = None) -> list[Validation]:
    """The stored validations, newest first."""
    query = sa.select(tables.validations.c.document).order_by(tables.validations.c.number.desc()).limit(limit)
    return [Validation.model_validate_json(document) for document in db.scalars(query)]


def get_validation(db: sa.Connection, id: str) -> Validation:
    """Raises `NotFoundError` if none with this id is on file."""
    if document := db.scalar(sa.select(tables.validations.c.document).where(tables.validations.c.id == id)):
        return Validation.model_validate_json(document)
    raise NotFoundError("There is no such validation.")


def _require_acceptable(db: sa.Connection, record: Validation) -> None:
    if refusal := next(_refusals(db, record), None):
        raise ConflictError(refusal)


def _refusals(db: sa.Connection, record: Validation) -> Iterator[str]:
    policy, used = policy_in_force(db), models.last_used(db)
    if used is None:
        yield "This station has no model yet. Activate the one that was validated."
        return
    if other := record.versions.differences(Versions(**used.values["versions"] | {"policy": policy.version})):
        yield f"This validation is for another {' and '.join(other)} than the station's. Put that in force first."
    promised = count_promise([], policy)
    if (type(record.promise), record.promise.limit) != (type(promised), promised.limit):
        yield "This validation states another limit than its policy does."
    if any(one.versions == record.versions and one.created_at > record.created_at for one in filed(db)):
        yield "A later validation of this model, calibration and policy is on file, and it is the one that counts."
    if leaked := len(models.seen_photos(db, used.values["id"]).intersection(record.photos)):
        yield f"The model was trained or calibrated on {leaked} of this validation's photos."
    if not record.passed:  # a failure can only turn automation off, so it needs no further checks
        return
    if foreign := len(set(record.photos)) - taken_here(db, record.photos):
        yield f"This station never took {foreign} of this validation's photos. Validate on its own export."
    entry = tables.trail.c
    for last in trail.entries(db, entry.subject == SUBJECT, entry.event == WITHDRAWN, limit=1):
        if old := taken_here(db, record.photos, tables.cases.c.created_at <= last.at):
            since = f"{last.at.astimezone():%Y-%m-%d %H:%M}"
            yield f"The random sample ended a validation on {since}. Use later photos: {old} of these are older."
    if cause := drift.past_the_limit(db, record.id):
        yield cause
