"""Webhooks and their messages. A message is stored with the change that it reports, and stays until it is accepted."""

import base64
import json
import secrets
import uuid
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

import httpx2
import sqlalchemy as sa
from pydantic import HttpUrl

from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.events import feed
from parcelscope.station.events.feed import DECISION_EVENTS, EventType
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
    events: tuple[str, ...]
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


def add_webhook(
    db: sa.Connection, actor: str, url: HttpUrl, events: Collection[EventType] = DECISION_EVENTS
) -> NewWebhook:
    """Send all later `events` to `url`. Raises `ConflictError` if a webhook has that address."""
    id, secret = secrets.token_hex(6), "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    address = _parse(url)
    _require_unused(db, address, id)
    db.execute(webhooks.insert(), {"id": id, "url": str(address), "secret": secret, "events": " ".join(events)})
    _record(db, actor, "webhook.added", id)
    return NewWebhook(id=id, url=_hide_password(str(address)), secret=secret, events=tuple(events))


def change_webhook(
    db: sa.Connection,
    actor: str,
    id: str,
    url: HttpUrl | None = None,
    enabled: bool | None = None,
    revision: int | None = None,
    events: Collection[EventType] | None = None,
) -> None:
    """Change the address or the events, or turn sending on or off. The secret stays, and waiting messages are tried.

    Raises `ConflictError` if another webhook has the address, or this one was changed after `revision`.
    """
    receiver = get_receiver(db, id)
    require_unchanged(last_entry(db, "webhook.changed", subject=id), revision, "this webhook")
    this = webhooks.update().where(webhooks.c.id == id)
    if url is not None:
        address = _restore_password(_parse(url), httpx2.URL(receiver.url))
        _require_unused(db, address, id)
        db.execute(this.values(url=str(address)))
    if events is not None:
        db.execute(this.values(events=" ".join(events)))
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
    """A digest of the address and the secret for the audit trail, which must show neither."""
    return trail.sha256(json.dumps([receiver.url, receiver.secret]))


def enqueue(db: sa.Connection, number: int, case: Case, ruling: Ruling, status: Status) -> None:
    """Queue the message about a decision. `number` is the decision's place in the order of all decisions."""
    data = ruling.model_dump(mode="json", exclude={"labels"})
    data |= shipment(case) | {"kind": "decision", "sequence": number, "status": status}
    publish(db, "decision.made", data, ruling.decided_at)


def publish_inspection(db: sa.Connection, event_type: EventType, case: Case) -> None:
    """The message has no `action`, so that no receiver can mistake it for a decision."""
    data = {"id": uuid.uuid4().hex, "inspection_id": case.id, "status": case.status, "retake_of": case.intake.retake_of}
    advice = {
        "kind": "recommendation",
        "recommended_action": case.recommendation.action,
        "reasons": case.recommendation.reasons,
        "p_severe": case.assessment.p_severe,
    }
    publish(db, event_type, data | advice | shipment(case))


def shipment(case: Case) -> dict[str, object]:
    """What every message about a scan says of its parcel."""
    return {
        "tracking_number": case.tracking_number,
        "tracking_numbers": [one.number for one in case.tracking_numbers],
        "attributes": case.attributes,
        "passage": case.passage.model_dump(mode="json") if case.passage else None,
        "checkpoint": case.checkpoint,
        "delivery": case.receipt.delivery if case.receipt else None,
        "arrival": case.receipt.arrival if case.receipt else None,
    }


def publish(db: sa.Connection, event_type: EventType, data: Mapping[str, object], at: datetime | None = None) -> None:
    """Add an event to the feed, and queue it for each webhook that takes its type.

    Call it in the transaction of the change that it reports. `data["id"]` is the `webhook-id`, so it must be new.
    """
    body = payload(event_type, data, at or now())
    feed.append(db, event_type, body)
    for receiver in db.execute(webhooks.select()).all():
        if event_type in events_of(receiver):
            message = {"webhook": receiver.id, "id": data["id"], "payload": body, "attempts": 0, "due_at": now()}
            db.execute(outbox.insert(), message)


def events_of(receiver: Receiver) -> tuple[str, ...]:
    return tuple(receiver.events.split()) if receiver.events else DECISION_EVENTS


def payload(event_type: str, data: Mapping[str, object], at: datetime) -> str:
    """The body of a message, as Standard Webhooks lays it out."""
    return json.dumps({"type": event_type, "timestamp": at.isoformat().replace("+00:00", "Z"), "data": data})


def _record(db: sa.Connection, actor: str, event: str, id: str) -> None:
    receiver = get_receiver(db, id)
    host = httpx2.URL(receiver.url).host  # the rest of an address can be a secret
    details = {"host": host, "enabled": receiver.enabled, "events": events_of(receiver)}
    trail.append(db, actor, event, id, None, **details, fingerprint=fingerprint(receiver))


def _describe(db: sa.Connection, receiver: Receiver) -> Webhook:
    latest = list_attempts(db, receiver.id, limit=1)
    paused = receiver.paused_until is not None and receiver.paused_until > now()
    return Webhook(
        id=receiver.id,
        url=_hide_password(receiver.url),
        events=events_of(receiver),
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
