"""The policy in force, and the ones before it. They are in the database, so every process follows a change at once."""

import uuid
from datetime import datetime
from functools import lru_cache

import sqlalchemy as sa

from parcelscope.decision import Policy, SettingsError
from parcelscope.decision.automation import policy_obstacles
from parcelscope.decision.policy import EXAMPLE_POLICY
from parcelscope.decision.policy_changes import reasons_to_revalidate
from parcelscope.record import Frozen
from parcelscope.station.errors import NotFoundError, StationError
from parcelscope.station.runtime.automation_state import CARRIED, automation_state, end_validation, record_automation
from parcelscope.station.runtime.instance import CONSOLE, SYSTEM
from parcelscope.station.runtime.trial_state import end_trial
from parcelscope.station.store import tables, trail
from parcelscope.station.store.trail_search import last_entry, require_unchanged

CHANGED = "policy.changed"
UPGRADED = "An upgrade changed a default setting of the policy, so it is no longer the policy that was validated."

_EXAMPLE = EXAMPLE_POLICY.read_text(encoding="utf-8")
_policies, _entry = tables.policies.c, tables.trail.c
_NEWEST = sa.select(_policies.document).order_by(_policies.number.desc()).limit(1)


class StoredPolicy(Frozen):
    """A policy that is or was in force. Number 0 is the example, with which every station starts."""

    number: int
    text: str
    changed_by: str | None = None
    changed_at: datetime | None = None

    @property
    def policy(self) -> Policy:
        return _parse_stored(self.text)


def policy_text(db: sa.Connection) -> str:
    """The TOML of the policy in force, as it was written, with its comments."""
    return db.scalar(_NEWEST) or _EXAMPLE


def policy_in_force(db: sa.Connection) -> Policy:
    return _parse_stored(policy_text(db))


def policy_history(db: sa.Connection) -> list[StoredPolicy]:
    """Newest first, so the first is the one in force."""
    sealing = (_entry.subject == _policies.id) & (_entry.event == CHANGED)
    query = sa.select(_policies.number, _policies.document, _entry.actor, _entry.at).join(tables.trail, sealing)
    stored = [
        StoredPolicy(number=row.number, text=row.document, changed_by=row.actor, changed_at=row.at)
        for row in db.execute(query.order_by(_policies.number.desc()))
    ]
    return [*stored, StoredPolicy(number=0, text=_EXAMPLE)]


def stored_policy(db: sa.Connection, number: int) -> StoredPolicy:
    """Raises `NotFoundError` if the history has no policy with this number."""
    for stored in policy_history(db):
        if stored.number == number:
            return stored
    raise NotFoundError("There is no such policy.")


def parse_policy(text: str, source: str = "The policy") -> Policy:
    """Raises a `StationError` that names `source` and the fault, if `text` is no valid policy."""
    try:
        return Policy.from_toml(text, source)
    except SettingsError as error:
        raise StationError(str(error)) from error


def change_policy(
    db: sa.Connection, actor: str, text: str, source: str = "The policy", revision: int | None = None
) -> Policy:
    """Put the TOML `text` in force from the next scan. A change that can cause a release ends a validation or trial.

    Raises `StationError` if it is no valid policy, and `ConflictError` if the policy was changed after `revision`.
    """
    policy = parse_policy(text, source)
    if text == policy_text(db):
        return policy
    require_unchanged(last_entry(db, CHANGED), revision, "the policy")
    if policy.version != policy_in_force(db).version:
        _end_or_carry_validation(db, actor, policy)
        if cause := why_evidence_lapses(db, policy):
            end_trial(db, actor, cause)
    trail.keep(db, actor, CHANGED, f"{policy.version}-{uuid.uuid4().hex[:8]}", text)
    return policy


def why_evidence_lapses(db: sa.Connection, policy: Policy) -> str | None:
    """Why what was measured under the policy in force would not hold for `policy`. None if it would hold."""
    reasons = list(reasons_to_revalidate(policy_in_force(db), policy))
    return f"The policy changed: {'; '.join(reasons)}." if reasons else None


def why_validation_would_end(db: sa.Connection, policy: Policy) -> str | None:
    """Why the standing validation would end if `policy` came into force. None if it would not, or if none stands."""
    automation, current = automation_state(db), policy_in_force(db)
    if automation.versions is None:
        return None
    if automation.versions.policy != current.version:
        return UPGRADED
    if cause := why_evidence_lapses(db, policy):
        return cause
    if automation.actions:
        return next(policy_obstacles(policy), None)
    return None


def end_outdated_validation(db: sa.Connection) -> None:
    """At start-up: end a validation if an upgrade has changed what its policy means."""
    versions = automation_state(db).versions
    if versions and versions.policy != policy_in_force(db).version:
        end_validation(db, SYSTEM, UPGRADED)


def apply_policy_file(db: sa.Connection, text: str, source: str) -> str | None:
    """Apply the file of `serve --policy`. Returns a notice for the console if it disagrees with an admin's change.

    A start-up script names the same file at every restart. So a file whose settings were in force before does not undo
    what an admin has set since. A file with new settings is put in force.
    """
    version = parse_policy(text, source).version
    current, *earlier = policy_history(db)
    if current.changed_at is None or current.changed_by == CONSOLE:
        change_policy(db, CONSOLE, text, source)
        return None
    if version == current.policy.version:
        return None
    theirs = (
        f"the policy that {current.changed_by} set under Settings on {current.changed_at.astimezone():%Y-%m-%d %H:%M}"
    )
    if any(stored.policy.version == version for stored in earlier):
        return f"{source} was not applied: {theirs} replaced it, and stays in force. Settings can bring it back."
    change_policy(db, CONSOLE, text, source)
    return f"{source} has new settings, so it replaces {theirs}. Settings can bring that one back."


def _end_or_carry_validation(db: sa.Connection, actor: str, policy: Policy) -> None:
    automation = automation_state(db)
    if cause := why_validation_would_end(db, policy):
        end_validation(db, actor, cause)
    elif automation.versions:
        versions = automation.versions.model_copy(update={"policy": policy.version})
        record_automation(db, actor, CARRIED, automation.model_copy(update={"versions": versions}))


@lru_cache(maxsize=16)
def _parse_stored(text: str) -> Policy:
    return Policy.from_toml(text, "The stored policy")
