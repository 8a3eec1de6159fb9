"""The API for inspections and decisions."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Body, Depends, File, Form, Header, Query, Request, Response, UploadFile
from pydantic import Field, Json, StringConstraints

from parcelscope.photo import MAX_BYTES
from parcelscope.station.errors import StationError
from parcelscope.station.intake.retakes import retake
from parcelscope.station.intake.scans import Scan, take_in
from parcelscope.station.parcels import search, statistics
from parcelscope.station.parcels.cases import Case, load_case
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.parcels.tracking_numbers import CheckedNumber, check_number
from parcelscope.station.review import decisions, number_changes, reservations
from parcelscope.station.store.idempotency import Once
from parcelscope.station.store.trail import sha256
from parcelscope.station.web.access import Caller, Here, router

operators = router("operator", max_body=MAX_BYTES, prefix="/api", tags=["inspections"])
reviewers = router("reviewer", max_body=20_000_000, prefix="/api", tags=["inspections"])
corrections = router("operator", prefix="/api", tags=["inspections"])
ROUTERS = (operators, corrections, reviewers)

Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=255, description="Makes a retry safe.")]
Short = Annotated[str, StringConstraints(max_length=200)]
Attributes = Annotated[dict[Short, Short], Field(max_length=50)]
Days = Annotated[int, Query(ge=1, le=90)]


def only_fields(*once: str, repeatable: Sequence[str] = ()) -> Any:
    """A dependency that refuses a form with any other field, because what it holds would be lost without a word."""
    known = [*repeatable, *once]

    async def check(request: Request) -> None:
        form = await request.form()
        if unknown := [name for name in form if name not in known] + list(request.query_params):
            message = f"{unknown[0][:100]!r} is not understood. Send only the form fields {', '.join(known)}."
            raise StationError(f"{message} Nothing was stored.", "unknown_field")
        if repeated := [name for name in once if len(form.getlist(name)) > 1]:
            raise StationError(
                f"The field {repeated[0]} was sent more than once. Nothing was stored.", "repeated_field"
            )

    return Depends(check)


@operators.post(
    "/inspections",
    status_code=201,
    dependencies=[
        only_fields("tracking_number", "attributes", "staged", "delivery", "checkpoint", repeatable=["photos"])
    ],
)
async def create_inspection(
    station: Here,
    user: Caller,
    request: Request,
    response: Response,
    photos: Annotated[list[UploadFile], File(description="The views of one scan.")],
    tracking_number: Annotated[str, Form(description="Read from a barcode if left out.")] = "",
    attributes: Annotated[Json[Attributes] | None, Form(description="The shipment's, as a JSON object.")] = None,
    staged: Annotated[bool, Form(description="The parcel was damaged on purpose, for a trial.")] = False,
    delivery: Annotated[Short | None, Form(description="The id of the delivery that is being unloaded.")] = None,
    checkpoint: Annotated[Short | None, Form(description="Where it is scanned, such as inbound or outbound.")] = None,
    key: Key = None,
) -> Case:
    """Inspect a scan. The reply comes once the photos and the record are on disk."""

    def store() -> Case:
        files = _files(photos)
        # Keys never expire, so a request without the newer fields keeps the fingerprint of the first release.
        newer = [staged, delivery, checkpoint] if staged or delivery or checkpoint else []
        keys = _keys(user.name, key, files, tracking_number, attributes, *newer)
        shipment = (attributes or {}) | ({"checkpoint": checkpoint} if checkpoint else {})
        return take_in(
            station, user.name, Scan(files, tracking_number, shipment, staged=staged, delivery=delivery), keys
        )

    return await _in_turn(store, request, response)


@operators.post(
    "/inspections/{id}/retakes", status_code=201, dependencies=[only_fields(repeatable=["photos", "views"])]
)
async def create_retake(
    station: Here,
    user: Caller,
    request: Request,
    response: Response,
    id: str,
    photos: Annotated[list[UploadFile], File(description="The new photos.")],
    views: Annotated[
        list[int] | None, Form(description="The view that each replaces, from 0. Others are added.")
    ] = None,
    key: Key = None,
) -> Case:
    """Replace or add views. The reply is a new inspection, which takes the place of this one unless that is decided."""

    def store() -> Case:
        files = _files(photos)
        return retake(station, user.name, id, files, views or [], _keys(user.name, key, files, id, views))

    return await _in_turn(store, request, response)


def _files(photos: Sequence[UploadFile]) -> list[tuple[str, bytes]]:
    return [((photo.filename or "photo")[-255:], photo.file.read()) for photo in photos]


def _keys(user: str, key: str | None, files: Sequence[tuple[str, bytes]], *fields: object) -> list[Once]:
    return [Once.of(user, key, [sha256(data) for _, data in files], *fields)] if key else []


async def _in_turn(store: Callable[[], Case], request: Request, response: Response) -> Case:
    # A crowd of uploads waits here, spooled to disk, and leaves the shared threads to the pages.
    case = await to_thread.run_sync(store, limiter=request.app.state.uploads)
    response.headers["location"] = f"/api/inspections/{case.id}"
    return case


@operators.get("/inspections/{id}")
def get_inspection(station: Here, id: str) -> Case:
    with station.database.read() as db:
        return load_case(db, id)


@corrections.put("/inspections/{id}/tracking-numbers")
def set_tracking_numbers(station: Here, user: Caller, id: str, wanted: number_changes.NewNumbers) -> Case:
    """Add, correct or remove a scan's numbers."""
    return number_changes.change_numbers(station, user, id, wanted)


@operators.get("/tracking-numbers/check")
def check_tracking_number(text: str) -> CheckedNumber:
    """What a text would be stored as, with a warning if it looks wrong."""
    return check_number(text)


@reviewers.post("/inspections/{id}/reservation")
def reserve_inspection(station: Here, user: Caller, id: str) -> reservations.Reservation:
    """Keep this parcel from being handed to another reviewer for the next 90 seconds."""
    return reservations.reserve(station, user, id)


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
