"""The pages."""

from dataclasses import asdict
from importlib.resources import files
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from parcelscope.decision.recommendation import obstacles
from parcelscope.station.parcels import pictures
from parcelscope.station.parcels.cases import Case, Status
from parcelscope.station.parcels.search import Search, find, open_counts
from parcelscope.station.runtime import policies
from parcelscope.station.runtime.instance import Station
from parcelscope.station.web.access import Caller, Here, router
from parcelscope.station.web.downloads import Named
from parcelscope.station.web.rendering import render

ROUTERS = anyone, operators, reviewers = [
    router(role, include_in_schema=False) for role in (None, "operator", "reviewer")
]

Cursor = Annotated[int | None, Query(ge=1, lt=2**31)]


@anyone.get("/palette.css")
def palette() -> Response:
    """The colours, which the pages share with the reports."""
    return Response(files("parcelscope.report").joinpath("templates/palette.css").read_bytes(), media_type="text/css")


@operators.get("/")
def home(user: Caller) -> Response:
    return RedirectResponse("/queue" if user.may("reviewer") else "/capture", 303)


@operators.get("/capture")
def capture_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        return render(request, "capture.html", policy=policies.policy_in_force(db))


@operators.get("/capture/{id}")
def capture_result(request: Request, case: Named) -> Response:
    return render(request, "result.html", case=case, obstacles=obstacles(case.photos))


@operators.get("/inspections/{id}")
def review_page(request: Request, case: Named) -> Response:
    views = [_view(case, index) for index, photo in enumerate(case.photos) if case.can_show(photo)]
    return render(request, "review.html", case=case, views=views)


@reviewers.get("/queue")
def queue_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    return _waiting(request, station, "queued", Search(status="queued", order="urgent", cursor=cursor))


@reviewers.get("/releases")
def releases_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    return _waiting(request, station, "unconfirmed", Search(status="unconfirmed", order="oldest", cursor=cursor))


@reviewers.get("/holds")
def holds_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    return _waiting(request, station, "held", Search(status="held", order="oldest", cursor=cursor))


@reviewers.get("/queue/next")
def next_in_queue(station: Here, cursor: Cursor = None) -> Response:
    with station.database.read() as db:
        items = find(db, Search(status="queued", order="urgent", cursor=cursor, limit=1)).items
    return RedirectResponse(f"/inspections/{items[0].id}" if items else "/queue", 303)


@reviewers.get("/search")
def search_page(request: Request, station: Here, wanted: Annotated[Search, Query()]) -> Response:
    with station.database.read() as db:
        return render(request, "search.html", wanted=wanted, page=find(db, wanted))


def _waiting(request: Request, station: Station, status: Status, wanted: Search) -> Response:
    with station.database.read() as db:
        page, counts, policy = find(db, wanted), open_counts(db), policies.policy_in_force(db)
    return render(request, "waiting.html", shown=status, page=page, counts=counts, capacity=policy.review_capacity)


def _view(case: Case, index: int) -> dict[str, object]:
    """What viewer.js needs of one photo."""
    photo, labelled = case.photos[index], pictures.labelled_outlines(case, index)
    return {
        "index": index,
        "width": photo.width,
        "height": photo.height,
        "url": f"/api/inspections/{case.id}/photos/{index}/picture",
        "predicted": [asdict(outline) for outline in pictures.predicted_outlines(photo)],
        "labelled": None if labelled is None else [asdict(outline) for outline in labelled],
    }
