"""Health, and metrics for Prometheus."""

import time
from collections.abc import Iterator

import sqlalchemy as sa
from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parcelscope.station.cameras.settings import STATES, list_cameras
from parcelscope.station.events.mqtt import Publisher
from parcelscope.station.parcels.search import open_counts
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import tables
from parcelscope.station.web.access import Here, router

anyone = router(None, tags=["monitoring"])
operators = router("operator", tags=["monitoring"])
ROUTERS = (anyone, operators)


class Metrics(Collector):
    """Request times are this process's. The rest is read from the database, and is the same on every process."""

    def __init__(self, station: Station, mqtt: Publisher | None = None) -> None:
        self._station, self._mqtt, self.registry = station, mqtt, CollectorRegistry()
        self._seconds = Histogram(
            "parcelscope_request_seconds", "Time to reply", ["route", "status"], registry=self.registry
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        waiting = GaugeMetricFamily(
            "parcelscope_open_inspections", "Inspections that wait for a person", labels=["status"]
        )
        events = CounterMetricFamily("parcelscope_events", "Recommendations, fallbacks and decisions", labels=["event"])
        tallies = tables.tallies.c
        with self._station.database.read() as db:
            for status, count in open_counts(db).items():
                waiting.add_metric([status], count)
            totals = sa.select(tallies.name, sa.func.sum(tallies.total)).where(tallies.name != "delay")
            for name, total in db.execute(totals.group_by(tallies.name)):
                events.add_metric([name], total)
            unsent = db.scalar(sa.select(sa.func.count()).select_from(tables.outbox))
            yield from _camera_metrics(db)
            if self._mqtt:
                yield from _mqtt_metrics(db, self._mqtt)
        yield from (
            waiting,
            events,
            GaugeMetricFamily("parcelscope_webhooks_waiting", "Not yet accepted", value=unsent),
        )

    def timing(self, app: ASGIApp) -> ASGIApp:
        async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
            start = time.perf_counter()

            async def sending(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = getattr(scope.get("endpoint"), "__name__", "other")
                    self._seconds.labels(route, message["status"]).observe(time.perf_counter() - start)
                await send(message)

            await app(scope, receive, sending)

        return wrapped


def _camera_metrics(db: sa.Connection) -> Iterator[Metric]:
    up = GaugeMetricFamily("parcelscope_camera_up", "1 while a camera is live", labels=["camera"])
    states = GaugeMetricFamily("parcelscope_camera_state", "1 for each camera's state", labels=["camera", "state"])
    gaps = CounterMetricFamily("parcelscope_camera_gaps", "Times that a camera missed frames", labels=["camera"])
    for camera in list_cameras(db):
        up.add_metric([camera.name], camera.state == "live")
        gaps.add_metric([camera.name], camera.gaps)
        for state in STATES:
            states.add_metric([camera.name, state], camera.state == state)
    yield from (up, states, gaps)


def _mqtt_metrics(db: sa.Connection, mqtt: Publisher) -> Iterator[Metric]:
    yield GaugeMetricFamily("parcelscope_mqtt_connected", "1 while the broker is connected", value=mqtt.connected)
    yield GaugeMetricFamily("parcelscope_mqtt_waiting", "Events not yet acknowledged", value=mqtt.waiting(db))


@anyone.get("/health")
def health(request: Request, station: Here) -> dict[str, str | dict[str, str]]:
    """200 while the database works. 503 if it does not answer, is read-only or is damaged.

    `status` is "degraded" while a camera or the MQTT broker is at fault. A restart would mend neither, so that is 200.
    """
    station.database.check_health()
    with station.database.read() as db:
        db.execute(sa.select(tables.trail.c.number).limit(1)).all()
        cameras = list_cameras(db)
    mqtt: Publisher | None = request.app.state.mqtt
    degraded = any(camera.at_fault for camera in cameras) or (mqtt is not None and not mqtt.connected)
    reply: dict[str, str | dict[str, str]] = {"status": "degraded" if degraded else "ok"}
    if cameras:
        reply["cameras"] = {camera.id: camera.state for camera in cameras}  # anyone may ask, so it has no addresses
    if mqtt:
        reply["mqtt"] = "connected" if mqtt.connected else "disconnected"
    return reply


@operators.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
