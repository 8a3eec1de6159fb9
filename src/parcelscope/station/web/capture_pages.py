"""The operator's page, and the parts of it that are fetched again as scans come in."""

from fastapi import Request, Response

from parcelscope.decision.recommendation import obstacles
from parcelscope.photo import MAX_BYTES
from parcelscope.station.intake.scans import MAX_VIEWS
from parcelscope.station.parcels.cases import load_case
from parcelscope.station.parcels.search import own_scans
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.runtime.trial_state import running_trial
from parcelscope.station.web.access import Caller, Here, router
from parcelscope.station.web.instructions import instruction_for
from parcelscope.station.web.rendering import render

FORM_OVERHEAD = 100_000  # bytes of an upload that are not photos, at most

operators = router("operator", include_in_schema=False)
ROUTERS = (operators,)


@operators.get("/capture")
def capture_page(request: Request, station: Here, user: Caller) -> Response:
    with station.database.read() as db:
        policy, recent = policy_in_force(db), own_scans(db, user.name).items
        trial = running_trial(db)
    return render(
        request,
        "capture/page.html",
        policy=policy,
        recent=recent,
        trial_running=trial is not None,
        max_views=MAX_VIEWS,
        max_bytes=MAX_BYTES - FORM_OVERHEAD,
        instruction_for=instruction_for,
    )


@operators.get("/recent-scans")
def recent_scans(request: Request, station: Here, user: Caller) -> Response:
    with station.database.read() as db:
        recent = own_scans(db, user.name).items
    return render(request, "capture/recent.html", recent=recent, instruction_for=instruction_for)


@operators.get("/capture/{id}")
def scan_result(request: Request, station: Here, id: str) -> Response:
    """The result of a scan, or of its latest retake."""
    with station.database.read() as db:
        case = load_case(db, id)
        while case.replaced_by:
            case = load_case(db, case.replaced_by)
    return render(request, "capture/result.html", case=case, obstacles=obstacles, instruction_for=instruction_for)
