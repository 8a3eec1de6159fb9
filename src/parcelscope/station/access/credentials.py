"""Sessions, tokens and links. Only their hashes are stored. They have 256 random bits, so a fast hash is safe."""

import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.access.accounts import User, get_user
from parcelscope.station.errors import ConflictError, NotFoundError
from parcelscope.station.store import now, tables, trail

Kind = Literal["token", "session", "link"]  # a link sets a password once; with no owner, it makes the first admin
LIFETIMES: dict[Kind, timedelta | None] = {"token": None, "session": timedelta(hours=12), "link": timedelta(days=2)}
GRANTING_EVENTS: dict[Kind, str] = {"token": "token.issued", "session": "user.logged_in", "link": "link.issued"}

_credentials, _users = tables.credentials.c, tables.users.c


class Token(Frozen):
    """`label` says what the token is for, as whoever made it put it."""

    id: str
    owner: str
    label: str | None
    created_at: datetime


def issue(db: sa.Connection, kind: Kind, owner: str | None, actor: str | None = None, **details: object) -> str:
    """Make a credential and return its secret, whose first twelve characters are its id.

    Its audit entry has `details`, and is by `actor` or else by its owner. The set-up link has no owner and no entry.
    """
    id, lifetime, created_at = secrets.token_hex(6), LIFETIMES[kind], now()
    secret = f"{id}_{secrets.token_urlsafe(32)}"
    row = {
        "id": id,
        "sha256": trail.sha256(secret),
        "kind": kind,
        "owner": owner,
        "created_at": created_at,
        "expires_at": created_at + lifetime if lifetime else None,
    }
    db.execute(tables.credentials.delete().where(_credentials.expires_at < created_at))
    db.execute(tables.credentials.insert(), row)
    if owner is not None:
        trail.append(
            db, actor or owner, GRANTING_EVENTS[kind], owner, None, id=id, fingerprint=fingerprint(row), **details
        )
    return secret


def grant(db: sa.Connection, actor: str, kind: Kind, name: str, label: str | None = None) -> str:
    """Issue a token, or a link that replaces the user's earlier one. Raises `ConflictError` if they are disabled."""
    user = get_user(db, name)
    if not user.active:
        raise ConflictError(f"{user.name} is disabled.")
    if kind == "link":
        db.execute(tables.credentials.delete().where(_credentials.owner == user.name, _credentials.kind == kind))
    return issue(db, kind, user.name, actor, **({"label": label} if label else {}))


def fingerprint(row: Mapping[str, Any]) -> str:
    """A digest of a row of `credentials` for the audit trail, so that `verify` can tell if the row was edited."""
    return trail.sha256(f"{row['sha256']} {row['expires_at']}")


def valid(kind: Kind, secret: str) -> sa.ColumnElement[bool]:
    """The condition that a row of `credentials` is of this kind, has this secret and has not expired."""
    fresh = _credentials.expires_at.is_(None) | (_credentials.expires_at > now())
    return sa.and_(_credentials.sha256 == trail.sha256(secret), _credentials.kind == kind, fresh)


def holder(db: sa.Connection, kind: Kind, secret: str) -> User | None:
    """The active user whom this secret stands for, or None."""
    query = sa.select(_users.name, _users.role).join(tables.credentials).where(valid(kind, secret), _users.active)
    row = db.execute(query).first()
    return User(name=row.name, role=row.role) if row else None


def list_tokens(db: sa.Connection) -> list[Token]:
    query = sa.select(_credentials.id, _credentials.owner, _credentials.created_at).where(_credentials.kind == "token")
    grants = trail.entries(db, tables.trail.c.event == GRANTING_EVENTS["token"])
    labels = {grant.values["id"]: grant.values.get("label") for grant in grants}
    rows = db.execute(query.order_by(_credentials.created_at)).mappings()
    return [Token(**row, label=labels.get(row["id"])) for row in rows]


def revoke_token(db: sa.Connection, actor: str, id: str) -> None:
    revoking = tables.credentials.delete().where(_credentials.id == id, _credentials.kind == "token")
    if (owner := db.scalar(revoking.returning(_credentials.owner))) is None:
        raise NotFoundError("There is no such token.")
    trail.append(db, actor, "token.revoked", owner, id=id)
