"""The API for deliveries, claims, damage rates and the feed of events."""

import re
import threading
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import Body, Depends, File, Form, Query, Response, UploadFile
from fastapi.responses import StreamingResponse

from parcelscope.record import Frozen
from parcelscope.station.deliveries import claims, history, manifests, rates, records, sheets
from parcelscope.station.deliveries.records import Delivery, Name
from parcelscope.station.errors import StationError
from parcelscope.station.events import feed
from parcelscope.station.exports import delivery_papers as papers
from parcelscope.station.exports.csv_table import spreadsheet_lines
from parcelscope.station.store.idempotency import Once
from parcelscope.station.store.trail import sha256
from parcelscope.station.web.access import Caller, Here, router
from parcelscope.station.web.administration import Revision
from parcelscope.station.web.downloads import Named, saved_as
from parcelscope.station.web.inspections import Days, Key, only_fields

operators = router("operator", max_body=sheets.MAX_BYTES, prefix="/api", tags=["deliveries"])
reviewers = router("reviewer", prefix="/api", tags=["deliveries"])
admins = router("admin", prefix="/api", tags=["deliveries"])
ROUTERS = (operators, reviewers, admins)

PAGE = 50

Cursor = Annotated[int | None, Query(ge=1, lt=2**31)]
Limit = Annotated[int, Query(ge=1, le=200)]
_one_manifest = threading.Lock()  # a large one takes hundreds of megabytes while it is read
_LAYOUT_FIELDS = ("manifest", *manifests.Layout.model_fields)


class Deliveries(Frozen):
    items: list[Delivery]
    next_cursor: int | None


class Claims(Frozen):
    items: list[claims.Claim]
    next_cursor: int | None


def _layout(
    sheet: Annotated[Name | None, Form(description="The name of a workbook's sheet.")] = None,
    header_row: Annotated[int | None, Form(ge=0, description="From 1, or 0 if there is no header.")] = None,
    number_column: Annotated[int | None, Form(ge=1, description="The column of tracking numbers, from 1.")] = None,
) -> manifests.Layout:
    return manifests.Layout(sheet=sheet, header_row=header_row, number_column=number_column)


ChosenLayout = Annotated[manifests.Layout, Depends(_layout)]


@operators.post(
    "/deliveries", status_code=201, dependencies=[only_fields("reference", "carrier", "supplier", *_LAYOUT_FIELDS)]
)
def create_delivery(
    station: Here,
    user: Caller,
    response: Response,
    layout: ChosenLayout,
    reference: Annotated[Name, Form(description="What people call it, such as its delivery note.")],
    manifest: Annotated[UploadFile | None, File(description="CSV, XLSX or a list of numbers.")] = None,
    carrier: Annotated[Name | None, Form()] = None,
    supplier: Annotated[Name | None, Form()] = None,
    key: Key = None,
) -> Delivery:
    """Open a delivery, with or without a manifest."""
    if not reference:
        raise StationError("A delivery needs a reference.")
    data = manifest.file.read() if manifest else None
    once = Once.of(user.name, key, data and sha256(data), reference, carrier, supplier, layout.model_dump())
    with _one_manifest:
        lines = None if data is None else manifests.read_manifest(data, layout)
        delivery = records.open_delivery(station.database, user.name, reference, lines, carrier, supplier, once)
    response.headers["location"] = f"/api/deliveries/{delivery.id}"
    return delivery


@operators.post("/manifests/preview", dependencies=[only_fields(*_LAYOUT_FIELDS)])
def preview_manifest(manifest: UploadFile, layout: ChosenLayout) -> manifests.Preview:
    """How a manifest would be read. Nothing is stored."""
    with _one_manifest:
        return manifests.preview_manifest(manifest.file.read(), layout)


@operators.get("/deliveries")
def list_deliveries(station: Here, open: bool | None = None, cursor: Cursor = None, limit: Limit = PAGE) -> Deliveries:
    """Newest first. For the next page, repeat the request with `cursor` set to `next_cursor`."""
    with station.database.read() as db:
        found = records.list_deliveries(db, open, cursor, limit + 1)
    return Deliveries(items=found[:limit], next_cursor=found[limit - 1].number if len(found) > limit else None)


@operators.get("/deliveries/open")
def list_open_deliveries(station: Here) -> list[records.Choice]:
    """Only the id and reference of each open delivery, newest first."""
    with station.database.read() as db:
        return records.open_choices(db)


@operators.get("/deliveries/{id}")
def get_delivery(station: Here, id: str) -> Delivery:
    with station.database.read() as db:
        return records.load_delivery(db, id)


@operators.post("/deliveries/{id}/close")
def close_delivery(station: Here, user: Caller, id: str) -> Delivery:
    """Unloading is over. From now on, a scan counts for this delivery only if it names it and was expected."""
    with station.database.write() as db:
        return records.close_delivery(db, user.name, id)


@operators.get("/deliveries/{id}/report.pdf", response_class=Response)
def get_delivery_report(station: Here, id: str) -> Response:
    """The exceptions as they stand, for the driver to sign."""
    with station.database.read() as db:
        delivery = records.load_delivery(db, id)
        exceptions = papers.delivery_exceptions(db, delivery, papers.MAX_PRINTED + 1)
    report = papers.delivery_report(delivery, exceptions)
    return Response(report, headers=saved_as(f"{_stem(delivery)}.pdf"), media_type="application/pdf")


@operators.get("/deliveries/{id}/report.csv", response_class=Response)
def get_delivery_csv(station: Here, id: str) -> Response:
    """The same exceptions, as CSV."""
    with station.database.read() as db:
        delivery = records.load_delivery(db, id)
        exceptions = papers.delivery_exceptions(db, delivery)
    table = "".join(papers.exceptions_csv(delivery, exceptions))
    return Response(table, headers=saved_as(f"{_stem(delivery)}.csv"), media_type="text/csv")


@operators.get("/inspections/{id}/history")
def get_history(station: Here, case: Named) -> history.History:
    """The scans of this inspection's parcel, and between which two damage was first seen."""
    with station.database.read() as db:
        return history.history_of(history.scans_of_parcel(db, case))


@reviewers.post("/claims", status_code=201)
def create_claim(station: Here, user: Caller, wanted: claims.NewClaim, key: Key = None) -> claims.ClaimWithItems:
    """Make a draft claim, for parcels that a person found damaged or that are missing."""
    once = Once.of(user.name, key, wanted.model_dump_json())
    with station.database.write() as db:
        if done := once.result(db):
            return claims.load_claim(db, done)
        claim = claims.make_claim(db, user.name, wanted)
        once.remember(db, claim.id)
        return claim


@reviewers.get("/claims")
def list_claims(station: Here, settled: bool = False, cursor: Cursor = None, limit: Limit = PAGE) -> Claims:
    """All open claims, with those that are due soonest first. Or a page of the settled ones, newest first."""
    with station.database.read() as db:
        if not settled:
            return Claims(items=claims.open_claims(db), next_cursor=None)
        found = claims.settled_claims(db, cursor, limit + 1)
    return Claims(items=found[:limit], next_cursor=found[limit - 1].number if len(found) > limit else None)


@reviewers.get("/claims/{id}")
def get_claim(station: Here, id: str) -> claims.ClaimWithItems:
    with station.database.read() as db:
        return claims.load_claim(db, id)


@reviewers.patch("/claims/{id}")
def change_claim(
    station: Here, user: Caller, id: str, change: claims.ClaimChange, revision: Revision = None
) -> claims.ClaimWithItems:
    with station.database.write() as db:
        return claims.change_claim(db, user.name, id, change, revision)


@reviewers.get("/claims/{id}/claim.zip", response_class=Response)
def get_claim_pack(station: Here, id: str) -> Response:
    """The notice, and each damaged parcel's evidence."""
    claim = get_claim(station, id)
    chunks = _read_and_close(papers.claim_pack(station, claim))
    return StreamingResponse(chunks, headers=saved_as(f"claim-{claim.number}.zip"), media_type="application/zip")


@reviewers.get("/claim-days")
def get_claim_days(station: Here) -> dict[str, int]:
    """For each carrier, the days within which it must get a claim."""
    with station.database.read() as db:
        return claims.claim_days(db)


@admins.post("/claim-days")
def set_claim_days(
    station: Here,
    admin: Caller,
    carrier: Annotated[Name, Body(min_length=1)],
    days: Annotated[claims.Days | None, Body()] = None,
) -> dict[str, int]:
    """Set one carrier's days. Without `days`, they are removed."""
    with station.database.write() as db:
        return claims.set_claim_days(db, admin.name, carrier, days)


@reviewers.get("/damage-rates")
def get_damage_rates(station: Here, by: rates.Grouping = "carrier", days: Days = 14) -> list[rates.Rate]:
    with station.database.read() as db:
        return rates.damage_rates(db, by, days)


@reviewers.get("/damage-rates.csv", response_class=Response)
def get_damage_rates_csv(station: Here, by: rates.Grouping = "carrier", days: Days = 14) -> Response:
    rows = [
        (one.name, one.parcels, one.damaged, one.rate, *one.interval) for one in get_damage_rates(station, by, days)
    ]
    lines = spreadsheet_lines((by, "parcels", "damaged", "rate", "lowest_95", "highest_95"), rows)
    return Response("".join(lines), headers=saved_as(f"damage-by-{by}.csv"), media_type="text/csv")


@reviewers.get("/events")
def list_events(
    station: Here,
    after: Annotated[int, Query(ge=0, lt=2**31, description="The `cursor` of the last reply.")] = 0,
    types: Annotated[list[feed.EventType] | None, Query(alias="type", description="All, if left out.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
) -> feed.Changes:
    """The events that came after a cursor, oldest first."""
    with station.database.read() as db:
        return feed.changes_after(db, after, limit, types or feed.EVENT_TYPES)


def _stem(delivery: Delivery) -> str:
    return "-".join(["delivery", *re.findall(r"[0-9A-Za-z]+", delivery.reference)])[:80]


def _read_and_close(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk
