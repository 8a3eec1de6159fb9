"""The application: routes, headers and refusals."""

import logging
from pathlib import Path
from urllib.parse import urlencode

import sqlalchemy as sa
from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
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
from parcelscope.station.errors import StationError
from parcelscope.station.runtime.instance import Station
from parcelscope.station.web import (
    administration,
    dashboard,
    downloads,
    inspections,
    learning,
    monitoring,
    pages,
    sessions,
    settings_pages,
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
        administration,
        learning,
        sessions,
        monitoring,
        pages,
        dashboard,
        settings_pages,
    )
    for router in module.ROUTERS
]
BAD_REQUESTS = (StationError, PhotoError, RequestValidationError, HTTPException, sa.exc.DataError)
STORAGE_FAILURES = (OSError, sa.exc.OperationalError, sa.exc.TimeoutError)

log = logging.getLogger(__name__)


class Refusal(Frozen):
    detail: str


def create_app(station: Station, notice: str | None = None) -> FastAPI:
    """`notice` is shown at the top of every page."""
    app = FastAPI(title="parcelscope station", version=__version__, docs_url=None, redoc_url=None)
    app.state.station, app.state.notice, app.state.metrics = station, notice, monitoring.Metrics(station)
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
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await app(scope, receive, sending)

    return wrapped


def _refuse(request: Request, error: Exception) -> Response:
    status, detail = _explain(error)
    if request.url.path.startswith(("/api/", "/metrics", "/health")):
        headers = {"www-authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
        return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)
    if status == 401:
        wanted = request.url.replace(scheme="", netloc="")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
    return render(request, "refusal.html", status=status, detail=detail)


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case StationError():
            return error.status, str(error)
        case PhotoError():
            return 422, f"{error}. Nothing was stored."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError() if error.errors()[0]["type"] == "json_invalid":
            return 422, f"The body is not valid JSON, from character {error.errors()[0]['loc'][-1]}."
        case RequestValidationError():
            faults = [(".".join(map(str, fault["loc"][1:])) or "body", fault["msg"]) for fault in error.errors()[:5]]
            return 422, "; ".join(f"{place}: {message.removeprefix('Value error, ')}" for place, message in faults)
        case sa.exc.DataError():
            return 422, "The request has a character that cannot be stored."
    log.error("Storage failed: %s", getattr(error, "orig", error))
    return 503, "The station cannot use its storage just now. Try again; its log has the cause."
