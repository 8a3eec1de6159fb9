"""Random secrets that stand for a user. Only their hashes are stored; with 256 bits, a fast hash is enough."""

import secrets
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.access.accounts import User, get_user
from parcelscope.station.errors import ConflictError, NotFoundError
from parcelscope.station.store import now, tables, trail

Kind = Literal["token", "session", "link"]  # a link sets a password once; with no owner, it makes the first admin
LIFETIMES: dict[Kind, timedelta | None] = {"token": None, "session": timedelta(hours=12), "link": timedelta(days=2)}

_credentials, _users = tables.credentials.c, tables.users.c


class Token(Frozen):
    id: str
    owner: str
    created_at: datetime


def issue(db: sa.Connection, kind: Kind, owner: str | None) -> str:
    """Its first twelve characters are its id, by which it is listed and revoked."""
    id, lifetime = secrets.token_hex(6), LIFETIMES[kind]
    secret = f"{id}_{secrets.token_urlsafe(32)}"
    db.execute(tables.credentials.delete().where(_credentials.expires_at < now()))
    row = {"id": id, "sha256": trail.sha256(secret), "kind": kind, "owner": owner, "created_at": now()}
    db.execute(tables.credentials.insert(), {**row, "expires_at": lifetime and now() + lifetime})
    return secret


def grant(db: sa.Connection, actor: str, kind: Kind, name: str) -> str:
    """Issue a token or a link for a user, on the record. A link replaces the user's earlier one."""
    if not (user := get_user(db, name)).active:
        raise ConflictError(f"{user.name} is disabled.")
    if kind == "link":
        db.execute(tables.credentials.delete().where(_credentials.owner == user.name, _credentials.kind == kind))
    secret = issue(db, kind, user.name)
    trail.append(db, actor, f"{kind}.issued", user.name, id=secret.partition("_")[0])
    return secret


def valid(kind: Kind, secret: str) -> sa.ColumnElement[bool]:
    fresh = _credentials.expires_at.is_(None) | (_credentials.expires_at > now())
    return sa.and_(_credentials.sha256 == trail.sha256(secret), _credentials.kind == kind, fresh)


def holder(db: sa.Connection, kind: Kind, secret: str) -> User | None:
    query = sa.select(_users.name, _users.role).join(tables.credentials).where(valid(kind, secret), _users.active)
    row = db.execute(query).first()
    return User(name=row.name, role=row.role) if row else None


def list_tokens(db: sa.Connection) -> list[Token]:
    query = sa.select(_credentials.id, _credentials.owner, _credentials.created_at).where(_credentials.kind == "token")
    return [Token(**row) for row in db.execute(query.order_by(_credentials.created_at)).mappings()]


def revoke_token(db: sa.Connection, actor: str, id: str) -> None:
    revoking = tables.credentials.delete().where(_credentials.id == id, _credentials.kind == "token")
    if (owner := db.scalar(revoking.returning(_credentials.owner))) is None:
        raise NotFoundError("There is no such token.")
    trail.append(db, actor, "token.revoked", owner, id=id)
