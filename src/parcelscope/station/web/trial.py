"""The Automation page, and the API for its trial and for adapting the model."""

from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from parcelscope.evaluation.validation.bounds import trial_goal
from parcelscope.evaluation.validation.page import validation_page
from parcelscope.evaluation.validation.tables import tables, verdict
from parcelscope.record import Frozen
from parcelscope.station.automation import approval
from parcelscope.station.runtime.models import active_id
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.runtime.trial_state import TrialState, end_trial, latest_trial
from parcelscope.station.trial.adapting import Adaptation, Adapter, latest_adapted
from parcelscope.station.trial.progress import Progress, progress
from parcelscope.station.trial.starting import Plan, start_trial
from parcelscope.station.web.access import Caller, Here, router
from parcelscope.station.web.rendering import render

admins = router("admin", prefix="/api", tags=["models and automation"])
pages = router("admin", include_in_schema=False)
ROUTERS = (admins, pages)

# The report is one file with its styles inside. It may run no script and fetch nothing.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


def _adapter(request: Request) -> Adapter:
    adapter: Adapter = request.app.state.adapter
    return adapter


Adapting = Annotated[Adapter, Depends(_adapter)]


class TrialStatus(Frozen):
    """`trial` is the latest one, if there has been any. It has `progress` while it runs."""

    trial: TrialState | None
    progress: Progress | None


@admins.get("/trial")
def get_trial(station: Here) -> TrialStatus:
    with station.database.read() as db:
        trial = latest_trial(db)
        return TrialStatus(trial=trial, progress=progress(db, trial) if trial and trial.running else None)


@admins.post("/trial", status_code=201)
def start(station: Here, admin: Caller, plan: Plan) -> TrialStatus:
    """Start a trial. Its promise and its sample rate are written into the policy."""
    start_trial(station, admin.name, plan)
    return get_trial(station)


@admins.delete("/trial", status_code=204)
def stop(station: Here, admin: Caller) -> None:
    with station.database.write() as db:
        end_trial(db, admin.name, f"{admin.name} stopped it.")


@admins.get("/adaptation")
def get_adaptation(station: Here, adapter: Adapting) -> Adaptation:
    with station.database.read() as db:
        return adapter.status(db)


@admins.post("/adaptation", status_code=202)
def start_adaptation(station: Here, admin: Caller, adapter: Adapting) -> Adaptation:
    """Adapt the active model to the latest findings, in the background. The result is added but not activated."""
    adapter.start(admin.name)
    return get_adaptation(station, adapter)


@pages.get("/automation")
def automation_page(request: Request, station: Here, adapter: Adapting) -> Response:
    status, adapted = get_trial(station), latest_adapted(station)
    with station.database.read() as db:
        automation = approval.status(db)
        standing = approval.get_validation(db, automation.validation) if automation.validation else None
        return render(
            request,
            "automation/page.html",
            automation=automation,
            policy=policy_in_force(db),
            standing=standing,
            tables={table.about: table for table in tables(standing)} if standing else {},
            validations=approval.filed(db, limit=10),
            trial=status.trial,
            progress=status.progress,
            adaptation=adapter.status(db),
            adapted=adapted,
            active_model=active_id(db),
            verdict=verdict,
            trial_goal=trial_goal,
        )


@pages.get("/automation/validations/{id}")
def validation_report(station: Here, id: str) -> Response:
    with station.database.read() as db:
        record = approval.get_validation(db, id)
    return HTMLResponse(validation_page(record), headers={"content-security-policy": REPORT_POLICY})
