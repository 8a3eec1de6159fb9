"""Users and their roles."""

import re
import unicodedata
from datetime import datetime
from typing import Literal, get_args

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError, ForbiddenError, NotFoundError, StationError
from parcelscope.station.store import now, tables, trail
from parcelscope.station.store.trail_search import last_entry, require_unchanged

Role = Literal["operator", "reviewer", "admin"]  # each can do all that the one before can
ROLES: tuple[Role, ...] = get_args(Role)

_users = tables.users.c


class User(Frozen):
    name: str
    role: Role
    active: bool = True

    def may(self, role: Role) -> bool:
        """Whether this user can do what `role` can."""
        return self.active and ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        """Raise `ForbiddenError` unless this user can do what `role` can."""
        if not self.may(role):
            raise ForbiddenError(f"This needs the role {role}, and yours is {self.role}.")


class Account(User):
    """A user as an admin sees them. `link_expires_at` is set while a password link waits to be used."""

    has_password: bool
    link_expires_at: datetime | None


def plain_name(name: str) -> str:
    """A name as it is stored. Capitals, extra spaces and curly apostrophes, which phones add, are evened out."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().replace("\u2019", "'").split())


def add_user(db: sa.Connection, actor: str, name: str, role: Role) -> User:
    """Add a user with no password. Raises `StationError` if the name is taken or is not a valid name."""
    user = User(name=plain_name(name), role=role)
    unmarked = "".join(letter for letter in user.name if unicodedata.category(letter)[0] != "M")  # vowel signs
    if len(user.name) > 64 or not re.fullmatch(r"\w[\w .@+'-]*", unmarked):
        raise StationError("A name has 1 to 64 letters, digits, spaces or . @ + ' - and starts with a letter or digit.")
    if list_users(db, _users.name == user.name):
        raise ConflictError(f"There is already a user named {user.name}.")
    db.execute(tables.users.insert(), user.model_dump())
    trail.append(db, actor, "user.added", user.name, role=role)
    return user


def change_user(
    db: sa.Connection, actor: str, name: str, role: Role | None, active: bool | None, revision: int | None = None
) -> User:
    """Change a user's role, or disable or enable them. None leaves a value as it is.

    Users are never removed, so a name in the audit trail always means one person. Raises `ConflictError` if admins
    try to take away their own rights, or if the user was changed after `revision`.
    """
    before = get_user(db, name)
    require_unchanged(last_entry(db, "user.changed", subject=before.name), revision, f"the user {before.name}")
    user = User(name=before.name, role=role or before.role, active=before.active if active is None else active)
    if user.name == actor and not user.may("admin"):
        raise ConflictError("You cannot take away your own rights. Ask another admin.")
    db.execute(tables.users.update().where(_users.name == user.name), {"role": user.role, "active": user.active})
    if not user.active:
        db.execute(tables.credentials.delete().where(tables.credentials.c.owner == user.name))
    trail.append(db, actor, "user.changed", user.name, role=user.role, active=user.active)
    return user


def get_user(db: sa.Connection, name: str) -> User:
    if found := list_users(db, _users.name == plain_name(name)):
        return found[0]
    raise NotFoundError(f"There is no user named {name}.")


def list_users(db: sa.Connection, *where: sa.ColumnElement[bool]) -> list[User]:
    query = sa.select(_users.name, _users.role, _users.active).where(*where).order_by(_users.name)
    return [User(**row) for row in db.execute(query).mappings()]


def list_accounts(db: sa.Connection) -> list[Account]:
    """Every user, by name, with how they can log in."""
    links = tables.credentials.c
    waiting = sa.select(sa.func.max(links.expires_at)).where(
        links.owner == _users.name, links.kind == "link", links.expires_at > now()
    )
    query = sa.select(
        _users.name,
        _users.role,
        _users.active,
        _users.password_hash.is_not(None).label("has_password"),
        waiting.scalar_subquery().label("link_expires_at"),
    )
    return [Account(**row) for row in db.execute(query.order_by(_users.name)).mappings()]
