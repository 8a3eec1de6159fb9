"""Checks that users, credentials, webhooks and the retention rule are what the audit trail says they are."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import httpx2
import sqlalchemy as sa

from parcelscope.station.access import credentials
from parcelscope.station.events import webhooks
from parcelscope.station.events.feed import DECISION_EVENTS
from parcelscope.station.store import now, tables, trail
from parcelscope.station.upkeep.retention import retention_in_force

Row = sa.Row[*tuple[Any, ...]]


def settings_faults(db: sa.Connection) -> Iterator[str]:
    """A sentence for each setting that was changed in the database with no audit entry.

    Entries written before fingerprints were recorded are checked as far as they go: a token's owner and a webhook's
    host are, but not their secrets.
    """
    try:
        yield from _check_users(db)
        yield from _check_credentials(db)
        yield from _check_webhooks(db)
        yield from _check_retention(db)
    except (ValueError, TypeError, KeyError, httpx2.InvalidURL) as error:  # SQLite takes any value in any column
        yield f"A setting or its audit entry was edited, and cannot be read: {error}"


def _oldest_first(db: sa.Connection, *events: str) -> list[trail.Entry]:
    return trail.entries(db, tables.trail.c.event.in_(events))[::-1]


def _check_users(db: sa.Connection) -> Iterator[str]:
    rights = {entry.subject: entry.values for entry in _oldest_first(db, "user.added", "user.changed")}
    passwords = {entry.subject: entry.values for entry in _oldest_first(db, "password.set")}
    users = {user.name: user for user in db.execute(tables.users.select())}
    for name in sorted(rights.keys() - users.keys()):
        yield f"User {name} is in the audit trail, but is no longer stored."
    for name, user in users.items():
        if name not in rights:
            yield f"User {name} has no entry in the audit trail."
        elif (user.role, user.active) != (rights[name]["role"], rights[name].get("active", True)):
            yield f"The role or state of user {name} is not the one in the audit trail."
        if not _password_matches(user.password_hash, passwords.get(name)):
            yield f"The password of user {name} is not the one in the audit trail."


def _password_matches(password_hash: str | None, recorded: dict[str, Any] | None) -> bool:
    if password_hash is None or recorded is None:
        return password_hash is None and recorded is None
    return recorded.get("fingerprint") in (None, trail.sha256(password_hash))


def _check_credentials(db: sa.Connection) -> Iterator[str]:
    granted = _credentials_in_force(db)
    # The set-up link has no owner and no entry. It works only while no admin has a password, which is checked above.
    stored = {row.id: row for row in db.execute(tables.credentials.select()) if row.owner is not None}
    for id, row in stored.items():
        expired = row.expires_at is not None and row.expires_at < now()
        if not expired and not _was_granted(db, row, granted.get(id)):
            yield f"The {row.kind} {id} of user {row.owner} is not one that the audit trail grants."
    for id, entry in granted.items():
        if entry.event == "token.issued" and id not in stored:
            yield f"The token {id} of user {entry.subject} was removed with no entry in the audit trail."


def _credentials_in_force(db: sa.Connection) -> dict[str, trail.Entry]:
    """Replay the trail. Returns the entry that granted each credential which has not been ended since, by its id."""
    ending = ("token.revoked", "user.logged_out", "user.changed", "password.set")
    by_owner: dict[str, dict[str, trail.Entry]] = {}
    for entry in _oldest_first(db, *credentials.GRANTING_EVENTS.values(), *ending):
        held, values = by_owner.get(entry.subject, {}), entry.values
        if entry.event == "user.changed" and not values["active"]:
            held = {}
        elif entry.event == "password.set":
            held = {id: grant for id, grant in held.items() if grant.event == "token.issued"}
        elif entry.event == "link.issued":
            held = {id: grant for id, grant in held.items() if grant.event != "link.issued"}
        elif entry.event in ("token.revoked", "user.logged_out"):
            held.pop(values["id"], None)
        if entry.event in credentials.GRANTING_EVENTS.values() and "id" in values:
            held[values["id"]] = entry
        by_owner[entry.subject] = held
    return {id: entry for held in by_owner.values() for id, entry in held.items()}


def _was_granted(db: sa.Connection, row: Row, entry: trail.Entry | None) -> bool:
    if entry is None:
        return row.kind == "session" and _is_from_an_older_log_in(db, row)
    if (entry.event, entry.subject) != (credentials.GRANTING_EVENTS[row.kind], row.owner):
        return False
    return entry.values.get("fingerprint") in (None, credentials.fingerprint(row._asdict()))


def _is_from_an_older_log_in(db: sa.Connection, session: Row) -> bool:
    """Older entries do not name their session. Such a session is matched with its log-in by the time."""
    columns = tables.trail.c
    entries = trail.entries(
        db,
        columns.subject == session.owner,
        columns.event.in_(["user.logged_in", "password.set"]),
        columns.at.between(session.created_at - timedelta(minutes=1), session.created_at),
    )
    ends_in_time = session.expires_at is not None and session.expires_at - session.created_at < timedelta(hours=13)
    return ends_in_time and any("fingerprint" not in entry.values for entry in entries)


def _check_webhooks(db: sa.Connection) -> Iterator[str]:
    latest = {
        entry.subject: entry for entry in _oldest_first(db, "webhook.added", "webhook.changed", "webhook.removed")
    }
    recorded = {id: entry.values for id, entry in latest.items() if entry.event != "webhook.removed"}
    stored = {row.id: row for row in db.execute(tables.webhooks.select())}
    for id in sorted(recorded.keys() - stored.keys()):
        yield f"Webhook {id} was removed with no entry in the audit trail."
    for id, receiver in stored.items():
        if id not in recorded:
            yield f"Webhook {id} has no entry in the audit trail."
        elif not _webhook_matches(receiver, recorded[id]):
            yield f"The address, secret or state of webhook {id} is not the one in the audit trail."


def _webhook_matches(receiver: Row, recorded: dict[str, Any]) -> bool:
    if tuple(recorded.get("events", DECISION_EVENTS)) != webhooks.events_of(receiver):
        return False
    if "fingerprint" in recorded:
        return bool(
            recorded["fingerprint"] == webhooks.fingerprint(receiver) and recorded["enabled"] == receiver.enabled
        )
    return bool(receiver.enabled and httpx2.URL(receiver.url).raw_host.decode() == recorded["host"].strip("[]"))


def _check_retention(db: sa.Connection) -> Iterator[str]:
    stored = {row.status: row.days for row in db.execute(tables.retention.select())}
    if stored != retention_in_force(db).model_dump(exclude_none=True):
        yield "The retention rule is not the one in the audit trail."
