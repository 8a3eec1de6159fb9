"""The reviewer's lists: what is waiting, and search."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import ValidationError

from parcelscope.station.errors import StationError
from parcelscope.station.parcels.search import Search, find, open_counts
from parcelscope.station.runtime.instance import Station
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.web.access import Here, router
from parcelscope.station.web.rendering import render

reviewers = router("reviewer", include_in_schema=False)
ROUTERS = (reviewers,)

Cursor = Annotated[int | None, Query(ge=1, lt=2**31)]
FIELD_NAMES = {"tracking": "Tracking number", "since": "From", "until": "To", "kind": "Predicted damage"}


@reviewers.get("/queue")
def queue_page(request: Request, station: Here, cursor: Cursor = None, done: bool = False) -> Response:
    """`done` is set when the station had no parcel to hand to this reviewer."""
    return _waiting(request, station, Search(status="queued", order="urgent", cursor=cursor), done)


@reviewers.get("/releases")
def releases_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    return _waiting(request, station, Search(status="unconfirmed", order="oldest", cursor=cursor))


@reviewers.get("/holds")
def holds_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    return _waiting(request, station, Search(status="held", order="oldest", cursor=cursor))


@reviewers.get("/search")
def search_page(request: Request, station: Here) -> Response:
    """A search that cannot be run is explained beside the form, which keeps what was typed."""
    asked = dict(request.query_params)
    try:
        with station.database.read() as db:
            return render(request, "search.html", asked=asked, page=find(db, Search.model_validate(asked)), fault="")
    except ValidationError as error:
        fault = _first_fault(error)
    except StationError as error:
        fault = str(error)
    return render(request, "search.html", 422, asked=asked, page=None, fault=fault)


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    fields = [FIELD_NAMES.get(str(name), str(name)) for name in fault["loc"]]
    return ": ".join([*fields, fault["msg"].removeprefix("Value error, ")])


def _waiting(request: Request, station: Station, wanted: Search, done: bool = False) -> Response:
    with station.database.read() as db:
        page, counts, capacity = find(db, wanted), open_counts(db), policy_in_force(db).review_capacity
    return render(request, "waiting.html", shown=wanted.status, page=page, counts=counts, capacity=capacity, done=done)
