"""Decisions, sent on as Standard Webhooks. A message is stored with its decision, and stays until it is accepted."""

import base64
import json
import secrets
import threading
import time
from datetime import timedelta
from typing import Any

import httpx2
import sqlalchemy as sa
from pydantic import HttpUrl
from standardwebhooks.webhooks import Webhook as Signer

from parcelscope.record import Frozen
from parcelscope.station.errors import NotFoundError
from parcelscope.station.parcels.cases import Case, Ruling, Status
from parcelscope.station.store import Database, now, tables, trail

TIMEOUT_S = 10
TURN_S = 10
LEASE = timedelta(seconds=45)  # a sender that dies keeps its message from the others no longer than this
LONGEST_WAIT_S = 3600

_webhooks, _outbox = tables.webhooks.c, tables.outbox.c


class Webhook(Frozen):
    id: str
    url: str
    waiting: int = 0
    last_error: str | None = None


class NewWebhook(Webhook):
    secret: str


def add_webhook(db: sa.Connection, actor: str, url: HttpUrl) -> NewWebhook:
    id, secret = secrets.token_hex(6), "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    db.execute(tables.webhooks.insert(), {"id": id, "url": str(url), "secret": secret})
    trail.append(db, actor, "webhook.added", id, host=url.host)  # the rest of an address can be a secret
    return NewWebhook(id=id, url=str(url), secret=secret)


def remove_webhook(db: sa.Connection, actor: str, id: str) -> None:
    unsent = db.scalar(sa.select(sa.func.count()).where(_outbox.webhook == id))
    if not db.execute(tables.webhooks.delete().where(_webhooks.id == id)).rowcount:
        raise NotFoundError("There is no such webhook.")
    trail.append(db, actor, "webhook.removed", id, unsent=unsent)


def list_webhooks(db: sa.Connection) -> list[Webhook]:
    waiting, error = (
        sa.func.count(_outbox.decision).label("waiting"),
        sa.func.max(_outbox.last_error).label("last_error"),
    )
    query = sa.select(_webhooks.id, _webhooks.url, waiting, error).outerjoin(tables.outbox)
    return [Webhook(**row) for row in db.execute(query.group_by(_webhooks.id).order_by(_webhooks.url)).mappings()]


def enqueue(db: sa.Connection, number: int, case: Case, ruling: Ruling, status: Status) -> None:
    data = ruling.model_dump(mode="json", exclude={"labels"})
    data |= {"sequence": number, "tracking_number": case.tracking_number, "status": status}
    payload = json.dumps({"type": "decision.made", "timestamp": data["decided_at"], "data": data})
    for id in db.scalars(sa.select(_webhooks.id)).all():
        db.execute(
            tables.outbox.insert(),
            {"webhook": id, "decision": number, "payload": payload, "attempts": 0, "due_at": now()},
        )


def deliver_due(database: Database, client: httpx2.Client, stopping: threading.Event) -> None:
    """Send what is due. A turn ends at a failure or after `TURN_S`, so no dead or slow receiver starves the others."""
    with database.read() as db:
        receivers = db.execute(tables.webhooks.select()).all()
    for receiver in receivers:
        end = time.monotonic() + TURN_S
        while not stopping.is_set() and time.monotonic() < end and (message := _claim(database, receiver.id)):
            error = _send(client, receiver.url, receiver.secret, message.payload)
            this = (_outbox.webhook == receiver.id) & (_outbox.decision == message.decision)
            with database.write() as db:
                if error is None:
                    db.execute(tables.outbox.delete().where(this))
                    continue
                wait = timedelta(seconds=min(2**message.attempts, LONGEST_WAIT_S))
                db.execute(tables.outbox.update().where(this), {"due_at": now() + wait, "last_error": error})
            break


def _claim(database: Database, id: str) -> sa.Row[*tuple[Any, ...]] | None:
    ours = _outbox.webhook == id
    first = sa.select(_outbox.decision).where(ours, _outbox.due_at <= now()).order_by(_outbox.due_at).limit(1)
    with database.write() as db:
        if (decision := db.scalar(first)) is None:
            return None
        claim = tables.outbox.update().where(ours, _outbox.decision == decision).returning(tables.outbox)
        return db.execute(claim.values(due_at=now() + LEASE, attempts=_outbox.attempts + 1)).one()


def _send(client: httpx2.Client, url: str, secret: str, payload: str) -> str | None:
    """The cause of a failure, or None. The message's id is the decision's, the same on every attempt."""
    id, at = json.loads(payload)["data"]["id"], now()
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Signer(secret).sign(id, at, payload),
    }
    try:
        with client.stream("POST", url, content=payload, headers=headers, timeout=TIMEOUT_S) as reply:
            return None if reply.is_success else f"The receiver answered {reply.status_code}."
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:  # the last is from a host like a..b
        return f"{type(error).__name__}: {error}"
