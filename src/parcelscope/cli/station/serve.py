"""`serve`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common.inspector import load_inspector
from parcelscope.cli.common.locations import DATA, DatabaseOption, DataOption, PhotosOption, opened
from parcelscope.cli.common.messages import fail, say
from parcelscope.cli.common.samples import SAMPLES, SAMPLES_NOTICE

if TYPE_CHECKING:
    from parcelscope.station.runtime.instance import Station
    from parcelscope.station.server.listener import Listening

app = typer.Typer()


@app.command()
def serve(
    data: DataOption = DATA,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    watch: Annotated[Path | None, typer.Option(metavar="DIR", help="Inspect the photos dropped here.")] = None,
    pattern: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Group watched files: '{tracking}_{view}'.")
    ] = None,
    settle: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="Quiet time before a scan is taken.")] = 2,
    cameras: Annotated[
        list[str] | None,
        typer.Option(
            "--camera",
            metavar="SOURCE",
            envvar="PARCELSCOPE_CAMERAS",
            help="An RTSP address, a USB device or a video file. May be repeated.",
        ),
    ] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", envvar="PARCELSCOPE_MQTT", help="Publish events to this MQTT broker.")
    ] = None,
    mqtt_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Trust this authority for the broker's TLS.")
    ] = None,
    lan: Annotated[bool, typer.Option("--lan", help="Serve the local network, over HTTPS.")] = False,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Listen here. Beyond this machine, that is over HTTPS.")
    ] = None,
    proxies: Annotated[
        list[str] | None,
        typer.Option(
            "--trusted-proxy", metavar="ADDRESS", help="A reverse proxy that does the HTTPS. May be repeated."
        ),
    ] = None,
    public_url: Annotated[str | None, typer.Option(metavar="URL", help="The address to print for people.")] = None,
    certificate: Annotated[Path | None, typer.Option(metavar="FILE", help="The site's certificate, as PEM.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Add this model, and activate it.")] = None,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Put this policy in force.")] = None,
    database: DatabaseOption = None,
    photos: PhotosOption = None,
) -> None:
    """Start the station: capture, review, decide and keep the record."""
    from parcelscope.station.cameras.settings import parse_source
    from parcelscope.station.errors import StationError
    from parcelscope.station.events.mqtt import Broker
    from parcelscope.station.intake.watched_folder import Watcher
    from parcelscope.station.runtime.instance import Location
    from parcelscope.station.server import listener

    if pattern and not watch:
        fail("--pattern needs --watch")
    if key and not certificate:
        fail("--key needs --certificate")
    if lan and host:
        fail("give --lan or --host, not both: --lan is --host 0.0.0.0")
    if mqtt_ca and not mqtt:
        fail("--mqtt-ca needs --mqtt")
    try:
        sources = [parse_source(text) for text in cameras or ()]
        broker = Broker.parse(mqtt, mqtt_ca) if mqtt else None
    except StationError as error:
        fail(str(error))
    host = host or ("0.0.0.0" if lan else "127.0.0.1")
    address = listener.Address(port, host, certificate, key, tuple(proxies or ()), public_url)
    store = Location(data, database, photos).photo_store
    if watch and any(
        Path(own).resolve().is_relative_to(watch.resolve()) for own in (str(data), store) if "://" not in own
    ):
        fail("the station's own folders cannot be inside the watched folder")
    with opened(data, database, photos, create=True) as station:
        if not photos and not station.finds_its_photos():
            fail(f"this station's photos are not in {store}. Name their place with --photos.")
        watcher = Watcher(station, watch, pattern, settle) if watch else None
        _equip(station, model, policy)
        listener.serve(station, data, address, _announce, watcher, cameras=sources, broker=broker)


def serve_demo(data: Path, port: int, model: Path | None, policy: Path | None) -> None:
    """A station with the sample pictures in it, as one delivery, for `demo --serve`."""
    from parcelscope.station.deliveries.manifests import read_manifest
    from parcelscope.station.deliveries.records import open_delivery
    from parcelscope.station.intake.scans import Scan, take_in
    from parcelscope.station.runtime.instance import CONSOLE
    from parcelscope.station.server import listener
    from parcelscope.station.store.idempotency import Once

    with opened(data, create=True) as station:
        _equip(station, model, policy)
        samples = {f"SAMPLE{number:04}": path for number, path in enumerate(sorted(SAMPLES.glob("*.jpg")), start=1)}
        announced = [*list(samples)[1:], "SAMPLE0098", "SAMPLE0099"]  # so one is a stranger, and two are missing
        manifest = read_manifest("\n".join(announced).encode())
        once = Once.of(CONSOLE, "sample delivery")
        delivery = open_delivery(station.database, CONSOLE, "Sample delivery", manifest, "Sample carrier", once=once)
        for number, path in samples.items():
            scan = Scan([(path.name, path.read_bytes())], number, delivery=delivery.id)
            take_in(station, CONSOLE, scan, [Once.of(CONSOLE, path.name)])
        listener.serve(station, data, listener.Address(port), _announce, notice=SAMPLES_NOTICE)


def _equip(station: Station, model: Path | None, policy: Path | None) -> None:
    from parcelscope.decision.settings import read_text
    from parcelscope.station.runtime.activation import activate
    from parcelscope.station.runtime.automation_state import automation_state
    from parcelscope.station.runtime.instance import CONSOLE
    from parcelscope.station.runtime.models import active_id, add_model, was_replaced_at_the_station
    from parcelscope.station.runtime.policies import apply_policy_file, end_outdated_validation

    with station.database.read() as db:
        id, before = active_id(db), automation_state(db)
    if model:
        named = add_model(station, CONSOLE, model).id
        with station.database.read() as db:
            if was_replaced_at_the_station(db, named):
                say(f"{model} was not activated: model {id} replaced it under Settings, and stays active.")
            else:
                id = named
    activate(station, CONSOLE, id, lambda folder: load_inspector(folder, policy))
    with station.database.write() as db:
        end_outdated_validation(db)
        notice = apply_policy_file(db, read_text(policy), str(policy)) if policy else None
        after = automation_state(db)
    if notice:
        say(notice)
    if before.validation and not after.validation:
        say(f"Validation {before.validation} has ended, and people decide every parcel. {after.cause}")


def _announce(listening: Listening) -> None:
    import segno

    say(f"The station is at {listening.url} (Ctrl+C stops it).")
    if listening.url.startswith("https"):
        segno.make_qr(listening.url).terminal(sys.stderr, compact=True)
    if listening.fingerprint:
        say(f"Browsers will warn of its own certificate. Accept it if its SHA-256 is\n  {listening.fingerprint}")
    if listening.set_up_url:
        say(f"To make the first admin, open this link. It works once:\n  {listening.set_up_url}")
