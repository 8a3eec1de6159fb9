"""Logging in and out, for browsers."""

from typing import Annotated

from fastapi import Body, Request, Response

from parcelscope.record import Frozen
from parcelscope.station.access import passwords
from parcelscope.station.access.accounts import Role
from parcelscope.station.web.access import COOKIE, Caller, Here, csrf_token, router, start_session
from parcelscope.station.web.rendering import render

anyone = router(None, prefix="/api", tags=["sessions"])
operators = router("operator", prefix="/api", tags=["sessions"])
pages = router(None, include_in_schema=False)
ROUTERS = (anyone, operators, pages)

Text = Annotated[str, Body(embed=True, max_length=1000)]


class Link(Frozen):
    """`name` is null for the set-up link, whose holder chooses one."""

    name: str | None


class Session(Frozen):
    """`csrf` is what a page sends as X-CSRF-Token with each change."""

    name: str
    role: Role
    csrf: str


@operators.get("/session")
def get_session(request: Request, user: Caller) -> Session:
    """Lets an open page go on after a new log-in, without being loaded again."""
    return Session(name=user.name, role=user.role, csrf=csrf_token(request))


@anyone.post("/session", status_code=204)
def log_in(station: Here, request: Request, response: Response, name: Text, password: Text) -> None:
    address = request.client.host if request.client else "unknown"
    start_session(request, response, passwords.log_in(station.database, name, password, address))


@anyone.post("/link")
def look_up_link(station: Here, secret: Text) -> Link:
    """Whom a one-time link is for. It is not used up."""
    with station.database.read() as db:
        return Link(name=passwords.link_owner(db, secret))


@anyone.post("/password", status_code=204)
def set_password(station: Here, request: Request, response: Response, secret: Text, name: Text, password: Text) -> None:
    """Use a one-time link."""
    start_session(request, response, passwords.redeem_link(station.database, secret, name, password))


@anyone.delete("/session", status_code=204)
def log_out(station: Here, request: Request, response: Response) -> None:
    """This succeeds even if the session has already ended."""
    passwords.log_out(station.database, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)


@pages.get("/login")
def login_page(request: Request) -> Response:
    return render(request, "login.html", first_time=False)


@pages.get("/welcome")
def welcome_page(request: Request) -> Response:
    """The link's secret follows the #, so it reaches no log."""
    return render(request, "login.html", first_time=True)
