"""Routes that belong to no single page: the home address and the colours."""

from importlib.resources import files

from fastapi import Response
from fastapi.responses import RedirectResponse

from parcelscope.station.web.access import Caller, router

anyone = router(None, include_in_schema=False)
operators = router("operator", include_in_schema=False)
ROUTERS = (anyone, operators)


@anyone.get("/palette.css")
def palette() -> Response:
    """The colours, which the pages share with the reports."""
    return Response(files("parcelscope.report").joinpath("templates/palette.css").read_bytes(), media_type="text/css")


@operators.get("/")
def home(user: Caller) -> Response:
    return RedirectResponse("/queue" if user.may("reviewer") else "/capture", 303)
