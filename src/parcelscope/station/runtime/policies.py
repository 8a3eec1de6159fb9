"""The policy in force. It lives in the database, so every process follows a change at once, and each is recorded."""

import uuid
from functools import lru_cache

import sqlalchemy as sa

from parcelscope.decision import Policy, SettingsError
from parcelscope.decision.policy import EXAMPLE_POLICY
from parcelscope.station.errors import StationError
from parcelscope.station.runtime.automation_state import close_gate
from parcelscope.station.store import tables, trail

_NEWEST = sa.select(tables.policies.c.document).order_by(tables.policies.c.number.desc()).limit(1)


def policy_text(db: sa.Connection) -> str:
    """The TOML as it was written, comments and all."""
    return db.scalar(_NEWEST) or _EXAMPLE


def policy_in_force(db: sa.Connection) -> Policy:
    return _parse(policy_text(db))


def change_policy(db: sa.Connection, actor: str, text: str, source: str = "The policy") -> Policy:
    try:
        policy = Policy.from_toml(text, source)
    except SettingsError as error:
        raise StationError(str(error)) from error
    if policy.version != policy_in_force(db).version:
        close_gate(db, actor, "The policy changed.")
    if text != policy_text(db):
        trail.keep(db, actor, "policy.changed", f"{policy.version}-{uuid.uuid4().hex[:8]}", text)
    return policy


@lru_cache(maxsize=2)
def _parse(text: str) -> Policy:
    return Policy.from_toml(text, "The stored policy")


_EXAMPLE = EXAMPLE_POLICY.read_text(encoding="utf-8")
