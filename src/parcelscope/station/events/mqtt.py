"""Publishing every event to an MQTT broker, in order and at least once."""

import logging
import secrets
import ssl
import sys
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from parcelscope.station.errors import StationError
from parcelscope.station.events import feed
from parcelscope.station.store import Database
from parcelscope.station.store.tables import brokers

PORTS = {"mqtt": 1883, "mqtts": 8883}
AT_LEAST_ONCE = 1
KEEP_ALIVE_S = 5  # the broker sends the last will after one and a half times this of silence
MOST_IN_FLIGHT = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
    """Where to publish. Every topic begins with `prefix`. `tls` is None for a plain connection."""

    host: str
    port: int
    prefix: str
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str, authority: Path | None = None) -> Self:
        """From `mqtt[s]://user:password@host:port/prefix`. `authority` is a PEM file to trust for TLS.

        Raises:
            StationError: If either cannot be used. The message never quotes the address, which may hold a password.
        """
        refusal = StationError("An MQTT address looks like mqtt://user:password@host:1883/prefix, or mqtts:// for TLS.")
        scheme, _, rest = url.strip().partition("://")
        login, _, place = rest.rpartition("@")  # so that a password may hold any character
        user, _, password = login.partition(":")
        try:
            parts = urlsplit(f"//{place}", allow_fragments=False)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or PORTS[scheme.lower()]
        except (ValueError, KeyError):
            raise refusal from None
        prefix = unquote(parts.path).strip("/") or "parcelscope"
        if scheme.lower() not in PORTS or not host or parts.query or set(prefix) & set("+#\0"):
            raise refusal
        if authority and scheme.lower() != "mqtts":
            raise StationError("A certificate authority needs an mqtts:// address.")
        try:
            tls = ssl.create_default_context(cafile=authority) if scheme.lower() == "mqtts" else None
        except OSError as error:
            raise StationError(f"{authority} cannot be read as a PEM certificate ({error.strerror}).") from error
        return cls(host, port, prefix, tls, unquote(user) or None, unquote(password) or None)

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}/{self.prefix}"


class Publisher:
    """Sends the events that the broker has not acknowledged. Its place in them is in the database.

    A broker that is new to the station gets the events from now on. Call `poll` often, inside a `with` block.
    """

    def __init__(self, database: Database, broker: Broker) -> None:
        self._database, self._broker = database, broker
        self._status_topic = f"{broker.prefix}/status"
        self._ours = brokers.c.address == broker.address
        with database.write() as db:
            stored = db.scalar(sa.select(brokers.c.last_event).where(self._ours))
            self._sent = self._saved = feed.last_number(db) if stored is None else int(stored)
            if stored is None:
                db.execute(brokers.insert(), {"address": broker.address, "last_event": self._sent})
        self._in_flight: deque[tuple[int, int]] = deque()  # each event's number, and its MQTT message id
        self._acknowledged: set[int] = set()
        self._fault: str | None = None

        self._client = Client(CallbackAPIVersion.VERSION2, f"parcelscope{secrets.token_hex(6)}")
        self._client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            self._client.tls_set_context(broker.tls)
        self._client.will_set(self._status_topic, "offline", AT_LEAST_ONCE, retain=True)
        self._client.reconnect_delay_set(1, 4)
        self._client.on_connect, self._client.on_connect_fail = self._on_connect, self._on_connect_fail
        self._client.on_disconnect, self._client.on_publish = self._on_disconnect, self._on_publish

    def __enter__(self) -> Self:
        self._client.connect_async(self._broker.host, self._broker.port, KEEP_ALIVE_S)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.on_disconnect = None
        if self.connected:  # a clean disconnection cancels the last will
            self._client.publish(self._status_topic, "offline", 0, retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def waiting(self, db: sa.Connection) -> int:
        """How many events the broker has not acknowledged."""
        return max(feed.last_number(db) - self._saved, 0)

    def poll(self) -> None:
        """Send new events, and note the acknowledged ones. After a reconnection, paho sends the others again."""
        if self.connected:
            with self._database.read() as db:
                events = feed.read_after(db, self._sent, MOST_IN_FLIGHT - len(self._in_flight))
            for event in events:
                topic = f"{self._broker.prefix}/{event.type.replace('.', '/')}"
                self._in_flight.append((event.number, self._client.publish(topic, event.payload, AT_LEAST_ONCE).mid))
                self._sent = event.number

        done = self._saved
        while self._in_flight and self._in_flight[0][1] in self._acknowledged:
            done, message_id = self._in_flight.popleft()
            self._acknowledged.remove(message_id)
        if not self._in_flight:
            self._acknowledged.clear()  # of the status messages, whose ids will be used again
        if done > self._saved:
            with self._database.write() as db:
                db.execute(brokers.update().where(self._ours, brokers.c.last_event < done).values(last_event=done))
            self._saved = done

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self._report(f"refused the connection ({reason})")
            return
        client.publish(self._status_topic, "online", AT_LEAST_ONCE, retain=True)
        if self._fault:
            log.warning("The MQTT broker %s is connected again.", self._broker.address)
        self._fault = None

    def _on_connect_fail(self, *_: Any) -> None:
        self._report(f"cannot be reached ({sys.exception()})")  # paho calls this while it handles the error

    def _on_disconnect(self, *_: Any) -> None:
        if not self._fault:
            self._report("closed the connection")

    def _on_publish(self, client: Client, _: Any, message_id: int, *details: Any) -> None:
        self._acknowledged.add(message_id)

    def _report(self, fault: str) -> None:
        if fault != self._fault:
            log.error("The MQTT broker %s %s. Events wait until it is back.", self._broker.address, fault)
        self._fault = fault
