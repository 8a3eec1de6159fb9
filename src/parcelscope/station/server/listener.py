"""Listening: on loopback, or on the local network and then only with HTTPS."""

import gc
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from parcelscope.station.access.passwords import first_link
from parcelscope.station.errors import StationError
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.runtime.instance import Station
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.server.certificate import fingerprint, lan_addresses, own_certificate
from parcelscope.station.server.malloc_tuning import share_one_heap
from parcelscope.station.web import create_app

KEEP_ALIVE_S = 75  # past a load balancer's usual minute: a request sent as we close its connection is lost


@dataclass(frozen=True, slots=True)
class Address:
    """Port 0 is any free port. `key` may be left out if it is in the certificate's file."""

    port: int
    lan: bool = False
    certificate: Path | None = None
    key: Path | None = None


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
) -> None:
    """Until interrupted. `announce` is called once connections are accepted."""
    hosts = lan_addresses() if address.lan else []
    with station.database.write():  # stations that start together must not each make one
        made = own_certificate(folder, hosts) if address.lan and not address.certificate else None
    certificate = address.certificate or made
    app = create_app(station, notice)
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=address.key,
        log_level="warning",
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise StationError(f"{certificate} and its key cannot be used; both must be PEM files ({error}).") from error
    try:
        listener = socket.create_server(("0.0.0.0" if address.lan else "127.0.0.1", address.port))
    except OSError as error:
        raise StationError(
            f"Port {address.port} cannot be used ({error.strerror}). Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its headers

    url = f"{'https' if certificate else 'http'}://{hosts[0] if hosts else '127.0.0.1'}:{listener.getsockname()[1]}"
    secret = first_link(station.database)
    share_one_heap()
    gc.freeze()  # or each full collection walks every module loaded, and holds up a reply
    with listener, background_tasks(station, watcher), suppress(KeyboardInterrupt):
        announce(Listening(url, secret and f"{url}/welcome#{secret}", fingerprint(made) if made else None))
        uvicorn.Server(config).run([listener])
