"""Listening for requests. Beyond this machine the station speaks HTTPS, unless a named proxy does that for it."""

import gc
import ipaddress
import signal
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from parcelscope.station.access.passwords import first_link
from parcelscope.station.cameras.supervisor import Supervisor
from parcelscope.station.errors import StationError
from parcelscope.station.events.mqtt import Broker, Publisher
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.runtime.instance import Station
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.server.certificate import fingerprint, lan_addresses, own_certificate
from parcelscope.station.server.malloc_tuning import share_one_heap
from parcelscope.station.server.request_log import log_to_stdout, with_request_log
from parcelscope.station.web import create_app
from parcelscope.video.live import Source

LOOPBACK = ("127.0.0.1", "::1")
KEEP_ALIVE_S = 75  # past a load balancer's usual minute: a request sent as we close its connection is lost


@dataclass(frozen=True, slots=True)
class Address:
    """Where and how to listen.

    Attributes:
        port: 0 is any free port.
        host: An IP address or a name of this machine. 0.0.0.0 is every IPv4 address.
        key: May be left out if it is in the certificate's file.
        proxies: Addresses or networks whose X-Forwarded-For and X-Forwarded-Proto are believed, besides loopback.
        public_url: Where people reach the station, if that is not where it listens.
    """

    port: int
    host: str = "127.0.0.1"
    certificate: Path | None = None
    key: Path | None = None
    proxies: tuple[str, ...] = ()
    public_url: str | None = None


@dataclass(frozen=True, slots=True)
class Listening:
    """`fingerprint` is that of a certificate which the station made. `set_up_url` is None once there is an admin."""

    url: str
    set_up_url: str | None
    fingerprint: str | None


def serve(
    station: Station,
    folder: Path,
    address: Address,
    announce: Callable[[Listening], None],
    watcher: Watcher | None = None,
    notice: str | None = None,
    cameras: Sequence[Source] = (),
    broker: Broker | None = None,
) -> None:
    """Until interrupted. `announce` is called once connections are accepted."""
    trusted = [*LOOPBACK, *map(_proxy_network, address.proxies)]
    with _bind(address) as listener:
        bound, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        hosts = lan_addresses() if bound.is_unspecified else [str(bound)]
        needs_certificate = not (bound.is_loopback or address.certificate or address.proxies)
        with station.database.write():  # stations that start together must not each make one
            made = own_certificate(folder, hosts) if needs_certificate else None
        certificate = address.certificate or made
        supervisor = Supervisor(station, cameras)
        mqtt = Publisher(station.database, broker) if broker else None
        config = uvicorn.Config(
            with_request_log(create_app(station, notice, supervisor, mqtt)),
            ssl_certfile=certificate,
            ssl_keyfile=address.key,
            log_level="warning",
            server_header=False,
            forwarded_allow_ips=trusted,
            timeout_keep_alive=KEEP_ALIVE_S,
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise StationError(
                f"{certificate} and its key cannot be used; both must be PEM files ({error})."
            ) from error

        url = (address.public_url or _url(certificate is not None, hosts, port)).rstrip("/")
        secret = first_link(station.database)
        log_to_stdout()
        share_one_heap()
        gc.freeze()  # or each full collection walks every module loaded, and holds up a reply
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the parcels in view get their records
        with mqtt or nullcontext(), background_tasks(station, watcher, supervisor, mqtt), suppress(KeyboardInterrupt):
            announce(Listening(url, secret and f"{url}/welcome#{secret}", fingerprint(made) if made else None))
            uvicorn.Server(config).run([listener])


def _bind(address: Address) -> socket.socket:
    host = address.host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, address.port), family=family, dualstack_ipv6=host == "::")
    except (OSError, TypeError) as error:  # the second is for a name that cannot be encoded
        raise StationError(
            f"Port {address.port} of {address.host} cannot be used ({error}). Choose another with --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its headers
    return listener


def _proxy_network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text, strict=False))
    except ValueError as error:
        raise StationError(f"A trusted proxy is an IP address or a network such as 10.0.0.0/24, not {text}.") from error


def _url(https: bool, hosts: list[str], port: int) -> str:
    host = hosts[0] if hosts else "127.0.0.1"
    return f"{'https' if https else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
