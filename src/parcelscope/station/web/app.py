"""The application: routes, headers and refusals."""

import logging
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa
from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parcelscope import __version__
from parcelscope.batch import WORKERS
from parcelscope.photo import PhotoError
from parcelscope.record import Frozen
from parcelscope.station.cameras.supervisor import Supervisor
from parcelscope.station.errors import StationError, UnavailableError
from parcelscope.station.events.mqtt import Publisher
from parcelscope.station.intake.scans import TOO_MANY_VIEWS
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store.database import DamagedDatabaseError, ReadOnlyDatabaseError
from parcelscope.station.trial.adapting import Adapter
from parcelscope.station.web import (
    administration,
    cameras,
    capture_pages,
    dashboard,
    deliveries,
    delivery_pages,
    downloads,
    inspections,
    learning,
    list_pages,
    monitoring,
    pages,
    review_pages,
    sessions,
    settings_pages,
    trial,
)
from parcelscope.station.web.rendering import render

HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
ROUTERS = [
    router
    for module in (
        inspections,
        downloads,
        deliveries,
        delivery_pages,
        administration,
        learning,
        sessions,
        monitoring,
        pages,
        dashboard,
        settings_pages,
        cameras,
        capture_pages,
        list_pages,
        review_pages,
        trial,
    )
    for router in module.ROUTERS
]
BAD_REQUESTS = (StationError, PhotoError, RequestValidationError, HTTPException, sa.exc.DataError)
STORAGE_FAILURES = (OSError, sa.exc.OperationalError, sa.exc.TimeoutError)

log = logging.getLogger(__name__)


class Refusal(Frozen, extra="allow"):
    """`detail` is the cause, for a person. `code` names it for a program, and some codes bring further fields."""

    detail: str
    code: str


def create_app(
    station: Station, notice: str | None = None, supervisor: Supervisor | None = None, mqtt: Publisher | None = None
) -> FastAPI:
    """`notice` is shown at the top of every page."""
    app = FastAPI(title="parcelscope station", version=__version__, docs_url=None, redoc_url=None)
    app.state.station, app.state.notice, app.state.metrics = station, notice, monitoring.Metrics(station, mqtt)
    app.state.cameras, app.state.mqtt = supervisor or Supervisor(station), mqtt
    app.state.adapter = Adapter(station)
    app.state.uploads = CapacityLimiter(2 * WORKERS)  # as many may be storing as inspecting
    for router in ROUTERS:
        app.include_router(router, responses={"4XX": {"model": Refusal, "description": "Refused, with the cause"}})
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(_with_headers)
    app.add_middleware(app.state.metrics.timing)
    for kind in (*BAD_REQUESTS, *STORAGE_FAILURES):
        app.add_exception_handler(kind, _refuse)
    return app


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, sending)

    return wrapped


def _refuse(request: Request, error: Exception) -> Response:
    refusal = _explain(error, request.url.path)
    status, detail = refusal.status, str(refusal).encode(errors="replace").decode()
    if request.url.path.startswith(("/api/", "/metrics", "/health")):
        headers = {"www-authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
        return JSONResponse(
            {"detail": detail, "code": refusal.code, **jsonable_encoder(refusal.extra)}, status, headers
        )
    if status == 401:
        wanted = request.url.replace(scheme="", netloc="")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
    return render(request, "refusal.html", status=status, detail=detail)


def _explain(error: Exception, path: str) -> StationError:
    match error:
        case StationError():
            return error
        case PhotoError():
            return StationError(f"{error}. Nothing was stored.", "bad_photo")
        case HTTPException():
            # The form's parser gives up at its own, higher limit, and would name that one.
            too_many_photos = error.detail.startswith("Too many files") and path.startswith("/api/inspections")
            detail = TOO_MANY_VIEWS if too_many_photos else error.detail
            refusal = StationError(
                detail, "too_many_photos" if too_many_photos else HTTPStatus(error.status_code).name.lower()
            )
            refusal.status = error.status_code
            return refusal
        case RequestValidationError():
            return StationError(_describe_faults(error.errors()))
        case sa.exc.DataError():
            return StationError("The request has a character that cannot be stored.")
    log.error("Storage failed: %s", getattr(error, "orig", error))
    if isinstance(error, DamagedDatabaseError):
        return UnavailableError("The station's database is damaged. Restore it from a backup.", "database_damaged")
    if isinstance(error, ReadOnlyDatabaseError):
        return UnavailableError(f"{error} Try again.", "database_read_only")
    return UnavailableError("The station cannot use its storage just now. Try again; its log has the cause.")


def _describe_faults(faults: Sequence[Any]) -> str:
    if faults[0]["type"] == "json_invalid":
        return f"The body is not valid JSON, from character {faults[0]['loc'][-1]}."
    lines = []
    for fault in faults[:5]:
        source, *place = map(str, fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        lines.append(f"{'.'.join(place) or source}: {message}" if place or source == "body" else message)
    return "; ".join(lines)
