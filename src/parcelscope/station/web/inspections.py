"""The API for inspections and decisions."""

from typing import Annotated

from anyio import to_thread
from fastapi import Body, File, Form, Header, Query, Request, Response, UploadFile
from pydantic import Field, Json, StringConstraints

from parcelscope.photo import MAX_BYTES
from parcelscope.station.intake.scans import Scan, take_in
from parcelscope.station.parcels import search, statistics
from parcelscope.station.parcels.cases import Case, Ruling, load_case
from parcelscope.station.review import decisions
from parcelscope.station.store.idempotency import Once
from parcelscope.station.store.trail import sha256
from parcelscope.station.web.access import Caller, Here, router

operators = router("operator", max_body=MAX_BYTES, prefix="/api", tags=["inspections"])
reviewers = router("reviewer", max_body=20_000_000, prefix="/api", tags=["inspections"])
ROUTERS = (operators, reviewers)

Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=255, description="Makes a retry safe.")]
Short = Annotated[str, StringConstraints(max_length=200)]
Attributes = Annotated[dict[Short, Short], Field(max_length=50)]
Days = Annotated[int, Query(ge=1, le=90)]


@operators.post("/inspections", status_code=201)
async def create_inspection(
    station: Here,
    user: Caller,
    request: Request,
    response: Response,
    photos: Annotated[list[UploadFile], File(description="The views of one scan.")],
    tracking_number: Annotated[str, Form(description="Read from a barcode if left out.")] = "",
    attributes: Annotated[Json[Attributes] | None, Form(description="The shipment's, as a JSON object.")] = None,
    key: Key = None,
) -> Case:
    """Inspect a scan. The reply comes once the photos and the record are on disk."""

    def store() -> Case:
        files = [((photo.filename or "photo")[-255:], photo.file.read()) for photo in photos]
        keys = (
            [Once.of(user.name, key, [sha256(data) for _, data in files], tracking_number, attributes)] if key else []
        )
        return take_in(station, user.name, Scan(files, tracking_number, attributes or {}), keys)

    # A crowd of uploads waits here, spooled to disk, and leaves the shared threads to the pages.
    case = await to_thread.run_sync(store, limiter=request.app.state.uploads)
    response.headers["location"] = f"/api/inspections/{case.id}"
    return case


@operators.get("/inspections/{id}")
def get_inspection(station: Here, id: str) -> Case:
    with station.database.read() as db:
        return load_case(db, id)


@reviewers.get("/inspections")
def list_inspections(station: Here, wanted: Annotated[search.Search, Query()]) -> search.Page:
    """Search. For the next page, repeat the request with `cursor` set to `next_cursor`."""
    with station.database.read() as db:
        return search.find(db, wanted)


@reviewers.post("/inspections/{id}/decisions", status_code=201)
def create_decision(station: Here, user: Caller, id: str, verdict: decisions.Verdict, key: Key = None) -> Ruling:
    """Decide. If a decision stands that `supersedes` does not name, the reply is 409 and says who made it."""
    return decisions.decide(station, user, id, verdict, key)


@reviewers.post("/releases")
def confirm_releases(
    station: Here, user: Caller, ids: Annotated[list[Short], Body(embed=True, max_length=search.MAX_PAGE)]
) -> decisions.Confirmation:
    """Confirm recommended releases. Each gets a decision of its own."""
    return decisions.confirm_releases(station, user, ids)


@reviewers.get("/dashboard")
def get_dashboard(station: Here, days: Days = 14) -> statistics.Dashboard:
    with station.database.read() as db:
        return statistics.dashboard(db, days)
