"""Setting a password by a one-time link, and logging in with it."""

import threading
import unicodedata
import uuid
from datetime import timedelta

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from parcelscope.station.access import credentials
from parcelscope.station.access.accounts import add_user, list_users, plain_name
from parcelscope.station.errors import ForbiddenError, NotLoggedInError, StationError, TooManyAttemptsError
from parcelscope.station.store import Database, now, tables, trail

MIN_LENGTH = 10
WINDOW_MINUTES = 15
FAILURES_BY_NAME, FAILURES_BY_ADDRESS = 10, 50

_hasher = PasswordHasher()
_hashing = threading.Lock()  # each hash takes 64 MB
_users, _attempts, _credentials = tables.users.c, tables.attempts.c, tables.credentials.c


def first_link(database: Database) -> str | None:
    """The secret of a link that makes the first admin, or None if an admin can already log in."""
    with database.write() as db:
        return None if _has_admin(db) else credentials.issue(db, "link", None)


def link_owner(db: sa.Connection, secret: str) -> str | None:
    """The user whom a link is for, or None for the set-up link. Raises `ForbiddenError` if it no longer works."""
    link = db.execute(tables.credentials.select().where(credentials.valid("link", secret))).first()
    if link is None or (link.owner is None and _has_admin(db)):
        raise ForbiddenError("This link has been used or has expired. Ask an admin for a new one.")
    owner: str | None = link.owner
    return owner


def redeem_link(database: Database, secret: str, name: str, password: str) -> str:
    """Set a password with a link, end the user's other sessions, and return the secret of a new session."""
    if len(password) < MIN_LENGTH:
        raise StationError(f"A password needs at least {MIN_LENGTH} characters.")
    name = plain_name(name)
    with database.read() as db:
        invited = link_owner(db, secret)
    if invited is not None and invited != name:
        raise StationError(f"This link is for the user {invited}.")
    with _hashing:  # hashing can wait for other log-ins, so do it before the write lock
        hashed = _hasher.hash(_as_typed(password))
    with database.write() as db:
        if link_owner(db, secret) is None:
            add_user(db, name, name, "admin")
        db.execute(tables.users.update().where(_users.name == name), {"password_hash": hashed})
        db.execute(tables.credentials.delete().where(_credentials.owner == invited, _credentials.kind != "token"))
        db.execute(tables.attempts.delete().where(_attempts.name == trail.sha256(name)))
        trail.append(db, name, "password.set", name, fingerprint=trail.sha256(hashed))
        return credentials.issue(db, "session", name)


def log_in(database: Database, name: str, password: str, address: str) -> str:
    """Return the secret of a new session, or raise `NotLoggedInError` or `TooManyAttemptsError`.

    An attempt is counted as a failure before it is checked, so guessing in parallel gives no extra tries.
    """
    name = plain_name(name)
    who = trail.sha256(name)  # hashed, because people sometimes type their password as the name
    current_hash = sa.select(_users.password_hash).where(_users.name == name, _users.active)
    with database.write() as db:
        db.execute(tables.attempts.delete().where(_attempts.at < now() - timedelta(minutes=WINDOW_MINUTES)))
        for same, most in (
            (_attempts.name == who, FAILURES_BY_NAME),
            (_attempts.address == address, FAILURES_BY_ADDRESS),
        ):
            if (db.scalar(sa.select(sa.func.count()).where(same)) or 0) >= most:
                raise TooManyAttemptsError(f"Too many failed attempts. Try again in {WINDOW_MINUTES} minutes.")
        db.execute(tables.attempts.insert(), {"id": uuid.uuid4().hex, "name": who, "address": address, "at": now()})
        stored = db.scalar(current_hash)
    matches = _matches(stored, _as_typed(password))
    with database.write() as db:
        if not matches or db.scalar(current_hash) != stored:  # disabled, or given a new password, in the meantime
            raise NotLoggedInError("The name or the password is wrong.")
        db.execute(tables.attempts.delete().where(_attempts.name == who))
        return credentials.issue(db, "session", name, address=address)


def log_out(database: Database, secret: str) -> None:
    """End the session, if it has not ended already."""
    with database.write() as db:
        ending = tables.credentials.delete().where(credentials.valid("session", secret))
        for session in db.execute(ending.returning(_credentials.id, _credentials.owner)).all():
            trail.append(db, session.owner, "user.logged_out", session.owner, id=session.id)


def _has_admin(db: sa.Connection) -> bool:
    return bool(list_users(db, _users.role == "admin", _users.active, _users.password_hash.is_not(None)))


def _as_typed(password: str) -> str:
    """The password in one Unicode form, because keyboards encode accented letters differently."""
    return unicodedata.normalize("NFKC", password)


def _matches(stored: str | None, password: str) -> bool:
    with _hashing:
        if stored is None:
            _hasher.hash(password)  # an unknown name takes as long as a wrong password
            return False
        try:
            return _hasher.verify(stored, password)
        except VerificationError:
            return False
