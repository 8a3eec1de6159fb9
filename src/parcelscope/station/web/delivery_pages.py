"""The pages of deliveries, claims and a parcel's history."""

from fastapi import Request, Response

from parcelscope.station.deliveries import claims, history, records
from parcelscope.station.deliveries.claim_items import claim_of_parcel, count_claimable
from parcelscope.station.exports.delivery_papers import HEADINGS, delivery_exceptions
from parcelscope.station.parcels.documents import attribute
from parcelscope.station.store.trail_search import current_revision
from parcelscope.station.web.access import Here, router
from parcelscope.station.web.deliveries import Cursor, list_claims, list_deliveries
from parcelscope.station.web.downloads import Named
from parcelscope.station.web.rendering import render

operators = router("operator", include_in_schema=False)
reviewers = router("reviewer", include_in_schema=False)
ROUTERS = (operators, reviewers)

MAX_LISTED = 100  # of each kind of exception


@operators.get("/deliveries")
def deliveries_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    unloading = [] if cursor else list_deliveries(station, open=True, limit=100).items
    page = list_deliveries(station, open=False, cursor=cursor, limit=20)
    return render(request, "deliveries/list.html", unloading=unloading, page=page)


@operators.get("/deliveries/new")
def new_delivery_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        return render(request, "deliveries/new.html", carriers=claims.claim_days(db))


@operators.get("/deliveries/{id}")
def delivery_page(request: Request, station: Here, id: str) -> Response:
    with station.database.read() as db:
        delivery = records.load_delivery(db, id)
        return render(
            request,
            "deliveries/delivery.html",
            delivery=delivery,
            exceptions=delivery_exceptions(db, delivery, MAX_LISTED + 1),
            claims=claims.claims_of_delivery(db, id),
            claimable=count_claimable(db, delivery),
            headings=HEADINGS,
            most=MAX_LISTED,
        )


@operators.get("/inspections/{id}/history")
def history_page(request: Request, station: Here, case: Named) -> Response:
    with station.database.read() as db:
        scans, claim = history.scans_of_parcel(db, case), claim_of_parcel(db, case)
    story = history.history_of(scans)
    return render(
        request, "deliveries/history.html", case=case, scans=scans, history=story, claim=claim, attribute=attribute
    )


@reviewers.get("/claims")
def claims_page(request: Request, station: Here, cursor: Cursor = None) -> Response:
    page = list_claims(station, settled=True, cursor=cursor, limit=20)
    with station.database.read() as db:
        waiting, days = claims.open_claims(db), claims.claim_days(db)
    return render(request, "deliveries/claims.html", waiting=waiting, page=page, days=days)


@reviewers.get("/claims/{id}")
def claim_page(request: Request, station: Here, id: str) -> Response:
    with station.database.read() as db:
        claim = claims.load_claim(db, id)
        return render(
            request,
            "deliveries/claim.html",
            claim=claim,
            delivery=records.load_delivery(db, claim.delivery) if claim.delivery else None,
            states=claims.STATES,
            revision=current_revision(db),
        )
