"""Webhooks and their messages. A message is stored with the change that it reports, and stays until it is accepted."""

import base64
import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import httpx2
import sqlalchemy as sa
from pydantic import HttpUrl

from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.parcels.cases import Case, Status
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.store import now, trail
from parcelscope.station.store.tables import outbox, webhook_log, webhooks
from parcelscope.station.store.trail_search import last_entry, require_unchanged

HIDDEN = "***"  # shown in place of the password in an address

Receiver = sa.Row[*tuple[Any, ...]]  # a row of `webhooks`, with its secrets


class Webhook(Frozen):
    """`url` has its password hidden. `last_error` is why the latest attempt failed, or None if it did not."""

    id: str
    url: str
    enabled: bool = True
    paused_until: datetime | None = None
    waiting: int = 0
    last_error: str | None = None


class NewWebhook(Webhook):
    secret: str


class Attempt(Frozen):
    """A line of the delivery log. `message` is the `webhook-id`, and `error` is None if the receiver accepted it."""

    number: int
    at: datetime
    message: str
    payload: dict[str, Any]
    error: str | None


def add_webhook(db: sa.Connection, actor: str, url: HttpUrl) -> NewWebhook:
    """Send every later message to `url`. Raises `ConflictError` if a webhook has that address."""
    id, secret = secrets.token_hex(6), "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    address = _parse(url)
    _require_unused(db, address, id)
    db.execute(webhooks.insert(), {"id": id, "url": str(address), "secret": secret})
    _record(db, actor, "webhook.added", id)
    return NewWebhook(id=id, url=_hide_password(str(address)), secret=secret)


def change_webhook(
    db: sa.Connection,
    actor: str,
    id: str,
    url: HttpUrl | None = None,
    enabled: bool | None = None,
    revision: int | None = None,
) -> None:
    """Change the address, or turn sending on or off. The secret stays, and waiting messages are tried at once.

    Raises `ConflictError` if another webhook has the address, or this one was changed after `revision`.
    """
    receiver = get_receiver(db, id)
    require_unchanged(last_entry(db, "webhook.changed", subject=id), revision, "this webhook")
    this = webhooks.update().where(webhooks.c.id == id)
    if url is not None:
        address = _restore_password(_parse(url), httpx2.URL(receiver.url))
        _require_unused(db, address, id)
        db.execute(this.values(url=str(address)))
    if enabled is not None:
        db.execute(this.values(enabled=enabled))
    _record(db, actor, "webhook.changed", id)
    retry_now(db, id)


def remove_webhook(db: sa.Connection, actor: str, id: str) -> None:
    """Its waiting messages and its log go with it."""
    get_receiver(db, id)
    trail.append(db, actor, "webhook.removed", id, unsent=_count_waiting(db, id))
    db.execute(webhooks.delete().where(webhooks.c.id == id))


def retry_now(db: sa.Connection, id: str) -> None:
    """End a webhook's pause, and make all its waiting messages due."""
    get_receiver(db, id)
    db.execute(webhooks.update().where(webhooks.c.id == id).values(paused_until=None, failures=0))
    db.execute(outbox.update().where(outbox.c.webhook == id, outbox.c.due_at > now()).values(due_at=now()))


def get_receiver(db: sa.Connection, id: str) -> Receiver:
    """Raises `NotFoundError` if there is no such webhook."""
    if receiver := db.execute(webhooks.select().where(webhooks.c.id == id)).first():
        return receiver
    raise NotFoundError("There is no such webhook.")


def list_webhooks(db: sa.Connection) -> list[Webhook]:
    return [_describe(db, receiver) for receiver in db.execute(webhooks.select().order_by(webhooks.c.url)).all()]


def list_attempts(db: sa.Connection, id: str, limit: int | None = None) -> list[Attempt]:
    """A webhook's delivery log, newest first."""
    latest = webhook_log.select().where(webhook_log.c.webhook == id).order_by(webhook_log.c.number.desc()).limit(limit)
    return [
        Attempt(number=row.number, at=row.at, message=row.message, payload=json.loads(row.payload), error=row.error)
        for row in db.execute(latest)
    ]


def fingerprint(receiver: Receiver) -> str:
    """Stands for the address and the secret in the audit trail, which must show neither."""
    return trail.sha256(json.dumps([receiver.url, receiver.secret]))


def enqueue(db: sa.Connection, number: int, case: Case, ruling: Ruling, status: Status) -> None:
    """Queue the message about a decision. `number` is the decision's place in the order of all decisions."""
    data = ruling.model_dump(mode="json", exclude={"labels"})
    data |= {"sequence": number, "tracking_number": case.tracking_number, "status": status}
    _queue(db, ruling.id, payload("decision.made", data, ruling.decided_at))


def publish(db: sa.Connection, event_type: str, data: Mapping[str, object]) -> None:
    """Queue a message for every webhook. Call it in the transaction of the change that it reports.

    `data["id"]` is sent as the `webhook-id`, so it must be new.
    """
    _queue(db, str(data["id"]), payload(event_type, data, now()))


def payload(event_type: str, data: Mapping[str, object], at: datetime) -> str:
    """The body of a message, as Standard Webhooks lays it out."""
    return json.dumps({"type": event_type, "timestamp": at.isoformat().replace("+00:00", "Z"), "data": data})


def _queue(db: sa.Connection, id: str, body: str) -> None:
    for webhook in db.scalars(sa.select(webhooks.c.id)).all():
        db.execute(outbox.insert(), {"webhook": webhook, "id": id, "payload": body, "attempts": 0, "due_at": now()})


def _record(db: sa.Connection, actor: str, event: str, id: str) -> None:
    receiver = get_receiver(db, id)
    host = httpx2.URL(receiver.url).host  # the rest of an address can be a secret
    trail.append(db, actor, event, id, host=host, enabled=receiver.enabled, fingerprint=fingerprint(receiver))


def _describe(db: sa.Connection, receiver: Receiver) -> Webhook:
    latest = list_attempts(db, receiver.id, limit=1)
    paused = receiver.paused_until is not None and receiver.paused_until > now()
    return Webhook(
        id=receiver.id,
        url=_hide_password(receiver.url),
        enabled=receiver.enabled,
        paused_until=receiver.paused_until if paused else None,
        waiting=_count_waiting(db, receiver.id),
        last_error=latest[0].error if latest else None,
    )


def _count_waiting(db: sa.Connection, id: str) -> int:
    return db.scalar(sa.select(sa.func.count()).where(outbox.c.webhook == id)) or 0


def _parse(url: HttpUrl) -> httpx2.URL:
    try:
        return httpx2.URL(str(url))
    except httpx2.InvalidURL as error:
        raise StationError(f"This address cannot be used: {error}") from error


def _require_unused(db: sa.Connection, address: httpx2.URL, own_id: str) -> None:
    def place(url: httpx2.URL) -> httpx2.URL:
        return url.copy_with(userinfo=b"", fragment=None)

    others = db.scalars(sa.select(webhooks.c.url).where(webhooks.c.id != own_id)).all()
    if any(place(httpx2.URL(other)) == place(address) for other in others):
        raise ConflictError("A webhook already sends to this address, and a second would send everything twice.")


def _hide_password(url: str) -> str:
    """A user name with no password is hidden too, because it is then usually a token."""
    address = httpx2.URL(url)
    if not address.userinfo:
        return url
    name = address.userinfo.partition(b":")[0] + b":" if address.password else b""
    return str(address.copy_with(userinfo=name + HIDDEN.encode()))


def _restore_password(edited: httpx2.URL, stored: httpx2.URL) -> httpx2.URL:
    """Put the stored password back where an edited address still hides it. It never goes to another server."""
    if HIDDEN not in (edited.username, edited.password):
        return edited
    if (edited.scheme, edited.netloc) != (stored.scheme, stored.netloc):
        raise StationError(f"This address is for another server, so type its password in place of {HIDDEN}.")
    username = stored.username if edited.username == HIDDEN else edited.username
    return edited.copy_with(username=username, password=stored.password)
