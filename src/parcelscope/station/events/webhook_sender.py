"""Sending webhooks' messages, and treating each answer as the Standard Webhooks specification asks."""

import logging
import random
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx2
import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook as Signer

from parcelscope.station.events.webhooks import Receiver, change_webhook, get_receiver, payload
from parcelscope.station.runtime.instance import SYSTEM
from parcelscope.station.store import Database, now
from parcelscope.station.store.tables import outbox, webhook_log, webhooks

TIMEOUT_S = 15
LEASE = timedelta(seconds=45)  # if a sender dies, another takes over its message after this long
LONGEST_WAIT_S = 3600
LONGEST_RETRY_AFTER_S = 86400
JITTER = 0.25  # a wait is made longer by a random share up to this, so that retries do not all come at once
LOG_LENGTH = 500  # attempts kept for each webhook
OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    """`error` is None if the receiver accepted the message. `status` is None if it did not answer."""

    error: str | None
    status: int | None = None
    retry_after_s: float | None = None


class Dispatcher:
    """Gives each receiver a thread of its own, so that one that hangs delays no other."""

    def __init__(self, database: Database, stopping: threading.Event) -> None:
        self._database, self._stopping = database, stopping
        self._threads: dict[str, threading.Thread] = {}

    def poll(self) -> None:
        """Start sending to each receiver that has a message due, unless that is already under way."""
        self._threads = {id: thread for id, thread in self._threads.items() if thread.is_alive()}
        with self._database.read() as db:
            ready = db.scalars(sa.select(webhooks.c.id).where(_is_open(), sa.exists().where(_is_due()))).all()
        for id in set(ready) - self._threads.keys():
            self._threads[id] = threading.Thread(target=self._send, args=[id], name=f"Webhook {id}", daemon=True)
            self._threads[id].start()

    def join(self) -> None:
        """Wait for the requests that are under way."""
        for thread in self._threads.values():
            thread.join(TIMEOUT_S)

    def _send(self, id: str) -> None:
        try:
            send_due(self._database, id, self._stopping)
        except (sa.exc.SQLAlchemyError, OSError) as error:
            log.error("Webhook %s must wait for the database: %s", id, getattr(error, "orig", error))


def send_due(database: Database, id: str, stopping: threading.Event) -> None:
    """Send one webhook's due messages, until none is left or one fails."""
    with _Connection() as connection:
        while not stopping.is_set():
            with database.write() as db:
                due = sa.select(outbox).join(webhooks).where(webhooks.c.id == id, _is_open(), _is_due())
                message = db.execute(due.order_by(outbox.c.due_at).limit(1)).first()
                if message is None:
                    return
                receiver, tries = get_receiver(db, id), message.attempts + 1
                this = (outbox.c.webhook == id) & (outbox.c.id == message.id)
                db.execute(outbox.update().where(this).values(due_at=now() + LEASE, attempts=tries))

            outcome = connection.post(receiver, message.id, message.payload)

            with database.write() as db:
                _log_attempt(db, id, message.id, message.payload, outcome)
                if outcome.error:
                    db.execute(outbox.update().where(this).values(due_at=now() + _backoff(tries)))
                    _slow_down(db, receiver, outcome)
                    return
                db.execute(outbox.delete().where(this))
                db.execute(webhooks.update().where(webhooks.c.id == id).values(failures=0))


def send_test(database: Database, actor: str, id: str) -> str | None:
    """Send a signed `webhook.test` message once, now. Returns why it failed, or None if it was accepted."""
    with database.read() as db:
        receiver = get_receiver(db, id)
    message = uuid.uuid4().hex
    body = payload("webhook.test", {"id": message, "sent_by": actor}, now())
    with _Connection() as connection:
        outcome = connection.post(receiver, message, body)
    with database.write() as db:
        _log_attempt(db, id, message, body, outcome)
    return outcome.error


class _Connection:
    """An HTTP client that is made on first use, so that a bad proxy setting shows as an error in the delivery log."""

    def __init__(self) -> None:
        self._client: httpx2.Client | None = None

    def __enter__(self) -> "_Connection":
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()

    def post(self, receiver: Receiver, message: str, body: str) -> Outcome:
        try:
            self._client = self._client or httpx2.Client(timeout=TIMEOUT_S)
        except (ValueError, OSError, httpx2.InvalidURL):  # its message may quote the proxy's password
            return Outcome("The station's HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE setting cannot be used.")
        sent_at = now()
        headers = {
            "content-type": "application/json",
            "webhook-id": message,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": Signer(receiver.secret).sign(message, sent_at, body),
        }
        try:
            with self._client.stream("POST", receiver.url, content=body, headers=headers) as reply:
                return _read_reply(reply)
        except httpx2.TimeoutException:
            return Outcome(f"The receiver did not answer within {TIMEOUT_S} seconds.")
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:  # the last is from a host like a..b
            return Outcome(f"The receiver could not be reached ({type(error).__name__}: {error}).")


def _read_reply(reply: httpx2.Response) -> Outcome:
    if reply.is_success:
        return Outcome(None, reply.status_code)
    error = f"The receiver answered {reply.status_code}."
    if reply.is_redirect:
        error += " Redirects are not followed: give the webhook its new address."
    return Outcome(error, reply.status_code, _retry_after_s(reply.headers.get("retry-after", "")))


def _retry_after_s(header: str) -> float | None:
    """The header holds whole seconds or an HTTP date. Anything else counts as no header."""
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - now()).total_seconds()
    return None


def _slow_down(db: sa.Connection, receiver: Receiver, outcome: Outcome) -> None:
    """After a failure, pause or turn off the whole webhook if the receiver's answer asks for that."""
    same_address = (webhooks.c.id == receiver.id) & (webhooks.c.url == receiver.url)
    counting = webhooks.update().where(same_address).values(failures=webhooks.c.failures + 1)
    failures = db.scalar(counting.returning(webhooks.c.failures))
    if failures is None:  # it was edited or removed during the request
        return
    if outcome.status == HTTPStatus.GONE:
        change_webhook(db, SYSTEM, receiver.id, enabled=False)
    elif outcome.retry_after_s is not None or outcome.status in OVERLOADED:
        asked = timedelta(seconds=min(outcome.retry_after_s or 0, LONGEST_RETRY_AFTER_S))
        db.execute(webhooks.update().where(same_address).values(paused_until=now() + max(asked, _backoff(failures))))


def _backoff(failures: int) -> timedelta:
    return timedelta(seconds=min(2**failures, LONGEST_WAIT_S) * random.uniform(1, 1 + JITTER))


def _log_attempt(db: sa.Connection, id: str, message: str, body: str, outcome: Outcome) -> None:
    if not db.scalar(sa.select(sa.exists().where(webhooks.c.id == id))):  # it was removed during the request
        return
    ours = webhook_log.c.webhook == id
    number = (db.scalar(sa.select(sa.func.max(webhook_log.c.number)).where(ours)) or 0) + 1
    db.execute(
        webhook_log.insert().values(
            webhook=id, number=number, at=now(), message=message, payload=body, error=outcome.error
        )
    )
    db.execute(webhook_log.delete().where(ours, webhook_log.c.number <= number - LOG_LENGTH))


def _is_open() -> sa.ColumnElement[bool]:
    return webhooks.c.enabled & (webhooks.c.paused_until.is_(None) | (webhooks.c.paused_until <= now()))


def _is_due() -> sa.ColumnElement[bool]:
    return (outbox.c.webhook == webhooks.c.id) & (outbox.c.due_at <= now())
