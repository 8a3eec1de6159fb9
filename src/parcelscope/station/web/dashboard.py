"""The dashboard's page."""

from fastapi import Request, Response

from parcelscope.station.deliveries import claims, rates
from parcelscope.station.parcels import statistics
from parcelscope.station.web.access import Here, router
from parcelscope.station.web.inspections import Days
from parcelscope.station.web.rendering import render

reviewers = router("reviewer", include_in_schema=False)
ROUTERS = (reviewers,)


@reviewers.get("/dashboard")
def dashboard_page(request: Request, station: Here, days: Days = 14) -> Response:
    with station.database.read() as db:
        return render(
            request,
            "dashboard.html",
            board=statistics.dashboard(db, days),
            rates={grouping: rates.damage_rates(db, grouping, days, limit=8) for grouping in rates.GROUPINGS},
            claims=claims.open_claims(db),
        )
