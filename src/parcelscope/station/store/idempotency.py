"""Idempotency keys: a request that is sent again gets its first result, and changes nothing."""

import json
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from parcelscope.station.errors import ConflictError
from parcelscope.station.store import tables
from parcelscope.station.store.trail import sha256


@dataclass(frozen=True, slots=True)
class Once:
    """A request's idempotency key. Each user has their own keys. With no key, nothing is remembered."""

    key: str | None
    fingerprint: str

    @classmethod
    def of(cls, actor: str, key: str | None, *content: object) -> Self:
        return cls(sha256(json.dumps([actor, key])) if key else None, sha256(json.dumps(content, sort_keys=True)))

    def result(self, db: sa.Connection) -> str | None:
        if self.key is None:
            return None
        earlier = db.execute(tables.requests.select().where(tables.requests.c.key == self.key)).first()
        if earlier and earlier.fingerprint != self.fingerprint:
            raise ConflictError("This idempotency key was used for a different request.")
        return str(earlier.result) if earlier else None

    def remember(self, db: sa.Connection, result: str) -> None:
        if self.key is not None:
            db.execute(tables.requests.insert(), {"key": self.key, "fingerprint": self.fingerprint, "result": result})
