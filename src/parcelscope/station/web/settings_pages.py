"""The pages under Settings. Each has one form, or forms in dialogs, so saving one never discards another."""

from itertools import pairwise
from typing import Annotated

import sqlalchemy as sa
from fastapi import Body, Query, Request, Response

from parcelscope.record import Frozen
from parcelscope.station.access import accounts, credentials
from parcelscope.station.events import webhooks
from parcelscope.station.runtime import activation, models, policies
from parcelscope.station.runtime.automation_state import automation_state
from parcelscope.station.store.trail_search import (
    TrailSearch,
    current_revision,
    find_entries,
    last_entry,
    require_unchanged,
    values_in_use,
)
from parcelscope.station.upkeep import policy_preview, retention
from parcelscope.station.web import policy_form
from parcelscope.station.web.access import Here, router
from parcelscope.station.web.administration import Revision
from parcelscope.station.web.rendering import render

pages = router("admin", prefix="/settings", include_in_schema=False)
previews = router("admin", prefix="/api/settings", include_in_schema=False)
ROUTERS = (pages, previews)

PAGE_SIZE = 50

Form = Annotated[dict[str, list[str]], Body()]


class Fragment(Frozen):
    """What a form would do, as the content of a dialog that asks for confirmation."""

    html: str


@pages.get("")
def users_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        return _render(request, db, "users", users=accounts.list_accounts(db), tokens=credentials.list_tokens(db))


@pages.get("/policy")
def policy_page(request: Request, station: Here, file: bool = False) -> Response:
    with station.database.read() as db:
        history = policies.policy_history(db)
        changes = [policy_preview.changed_settings(old.policy, new.policy) for new, old in pairwise(history)]
        return _render(
            request,
            db,
            "policy",
            as_file=file,
            history=list(zip(history, [*changes, {}], strict=True)),
            form=policy_form,
        )


@pages.get("/policy/{number}.toml")
def download_policy(station: Here, number: int) -> Response:
    with station.database.read() as db:
        text = policies.stored_policy(db, number).text
    headers = {"content-disposition": f'attachment; filename="policy-{number}.toml"'}
    return Response(text, media_type="application/toml", headers=headers)


@previews.post("/policy")
def preview_policy_form(request: Request, station: Here, form: Form, revision: Revision = None) -> Fragment:
    """The form has the `number` of an earlier policy, or a whole file as `text`, or a field for each setting."""
    with station.database.read() as db:
        require_unchanged(last_entry(db, policies.CHANGED), revision, "the policy")
        match form:
            case {"number": [number]} if number.isdecimal() and len(number) < 10:
                text = policies.stored_policy(db, int(number)).text
            case {"text": [typed]}:
                text = typed
            case _:
                text = policy_form.edited(policies.policy_text(db), form)
        found = policy_preview.preview(db, policies.parse_policy(text))
        return _fragment(
            request, db, "policy_preview", preview=found, text=text, automation=automation_state(db), form=policy_form
        )


@pages.get("/models")
def models_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        listed, previous = models.list_models(db), activation.previous_id(db)
        return _render(request, db, "models", models=listed, previous=previous, automation=automation_state(db))


@pages.get("/webhooks")
def webhooks_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        logs = [(one, webhooks.list_attempts(db, one.id, PAGE_SIZE)) for one in webhooks.list_webhooks(db)]
        return _render(request, db, "webhooks", logs=logs)


@pages.get("/retention")
def retention_page(request: Request, station: Here) -> Response:
    with station.database.read() as db:
        rule = retention.retention_in_force(db)
        return _render(request, db, "retention", rule=rule, forecasts=retention.forecast(db, rule))


@previews.post("/retention")
def preview_retention_form(
    request: Request, station: Here, rule: retention.Retention, revision: Revision = None
) -> Fragment:
    with station.database.read() as db:
        require_unchanged(last_entry(db, "retention.changed"), revision, "how long photos are kept")
        return _fragment(request, db, "retention_preview", rule=rule, forecasts=retention.forecast(db, rule))


@pages.get("/audit")
def audit_page(request: Request, station: Here, search: Annotated[TrailSearch, Query()]) -> Response:
    with station.database.read() as db:
        entries = find_entries(db, search, PAGE_SIZE + 1)
        return _render(
            request,
            db,
            "audit",
            search=search,
            entries=entries[:PAGE_SIZE],
            has_more=len(entries) > PAGE_SIZE,
            choices={column: values_in_use(db, column) for column in ("actor", "event")},
        )


def _render(request: Request, db: sa.Connection, page: str, **context: object) -> Response:
    return render(request, f"settings/{page}.html", status=200, revision=current_revision(db), **context)


def _fragment(request: Request, db: sa.Connection, page: str, **context: object) -> Fragment:
    return Fragment(html=bytes(_render(request, db, page, **context).body).decode())
