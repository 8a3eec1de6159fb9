"""Who may call what. Every route is made by a `router` that names its role, and is checked before its body is read."""

import hmac
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param

from parcelscope.station.access import credentials
from parcelscope.station.access.accounts import Role, User
from parcelscope.station.errors import ForbiddenError, NotLoggedInError
from parcelscope.station.runtime.instance import Station

COOKIE = "parcelscope_session"
MAX_BODY = 100_000
FORM_LIMITS = {"max_files": 50, "max_fields": 20, "max_part_size": MAX_BODY}  # a file's first megabyte is in memory


async def _station(request: Request) -> Station:
    station: Station = request.app.state.station
    return station


async def _user(request: Request) -> User:
    user: User = request.state.user
    return user


Here = Annotated[Station, Depends(_station)]
Caller = Annotated[User, Depends(_user)]


def router(role: Role | None, max_body: int = MAX_BODY, **options: Any) -> APIRouter:
    """Routes for `role` and the roles above it. None is for anyone."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                if _changes(request) and request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
                    raise ForbiddenError("This request came from another site.")
                if role is not None:
                    request.state.user = await run_in_threadpool(_identify, await _station(request), request)
                    request.state.user.require(role)
                return await handle(request)

            return guard

    documented = [Depends(HTTPBearer(auto_error=False))] if role else []
    options |= {"max_body_size": max_body, "form_limits": FORM_LIMITS}
    return APIRouter(route_class=Guarded, dependencies=documented, **options)


def csrf_token(request: Request) -> str:
    """The token that a page sends with each change. It is derived from the session, so every process agrees on it."""
    return hmac.new(request.cookies.get(COOKIE, "").encode(), b"csrf", "sha256").hexdigest()


def start_session(request: Request, response: Response, secret: str) -> None:
    response.set_cookie(COOKIE, secret, httponly=True, samesite="lax", secure=request.url.scheme == "https")


def _identify(station: Station, request: Request) -> User:
    scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
    bearer = scheme.lower() == "bearer"
    with station.database.read() as db:
        user = credentials.holder(
            db, "token" if bearer else "session", token if bearer else request.cookies.get(COOKIE, "")
        )
    if user is None and not bearer and ("sec-fetch-site" in request.headers or COOKIE in request.cookies):
        raise NotLoggedInError("Your session has ended. Log in again.")
    if user is None:
        raise NotLoggedInError("Log in, or send a valid token as 'Authorization: Bearer TOKEN'.")
    given = request.headers.get("x-csrf-token", "")
    if not bearer and _changes(request) and not hmac.compare_digest(given.encode(), csrf_token(request).encode()):
        raise ForbiddenError("This page is out of date. Load it again.")
    return user


def _changes(request: Request) -> bool:
    return request.method not in ("GET", "HEAD")
