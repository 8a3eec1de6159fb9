"""The API for admins: users, tokens, the policy, webhooks, retention and the audit trail."""

from typing import Annotated

from fastapi import Body, Query, Request
from pydantic import Field, HttpUrl

from parcelscope.record import Frozen
from parcelscope.station.access import accounts, credentials
from parcelscope.station.events import webhook_sender, webhooks
from parcelscope.station.events.feed import DECISION_EVENTS, EVENT_TYPES, EventType
from parcelscope.station.runtime import policies
from parcelscope.station.store import trail
from parcelscope.station.store.trail_search import TrailSearch, current_revision, find_entries
from parcelscope.station.upkeep import policy_preview, retention
from parcelscope.station.web.access import Caller, Here, router

admins = router("admin", prefix="/api", tags=["administration"])
ROUTERS = (admins,)

Text = Annotated[str, Body(embed=True, min_length=1, max_length=50_000)]
Events = Annotated[tuple[EventType, ...], Field(min_length=1, max_length=20)]
Revision = Annotated[
    int | None,
    Query(ge=0, description="The audit trail's last entry when you read this setting. 409 if it has changed since."),
]


class Secret(Frozen):
    """Shown this once."""

    secret: str


class PolicyText(Frozen):
    """Send `revision` with a change, to have it refused if someone else has changed the policy since."""

    version: str
    text: str
    revision: int


class TestResult(Frozen):
    """`error` is null if the receiver accepted the message."""

    error: str | None


@admins.get("/users")
def list_users(station: Here) -> list[accounts.Account]:
    with station.database.read() as db:
        return accounts.list_accounts(db)


@admins.post("/users", status_code=201)
def add_user(station: Here, admin: Caller, name: Text, role: Annotated[accounts.Role, Body()]) -> Secret:
    """The new user sets a password at /welcome#SECRET."""
    with station.database.write() as db:
        user = accounts.add_user(db, admin.name, name, role)
        return Secret(secret=credentials.grant(db, admin.name, "link", user.name))


@admins.patch("/users/{name}")
def change_user(
    station: Here,
    admin: Caller,
    name: str,
    role: Annotated[accounts.Role | None, Body()] = None,
    active: Annotated[bool | None, Body()] = None,
    revision: Revision = None,
) -> accounts.User:
    """Disabling a user ends their sessions and revokes their tokens."""
    with station.database.write() as db:
        return accounts.change_user(db, admin.name, name, role, active, revision)


@admins.post("/users/{name}/links", status_code=201)
def issue_link(station: Here, admin: Caller, name: str) -> Secret:
    """For a forgotten password: the user sets a new one at /welcome#SECRET."""
    with station.database.write() as db:
        return Secret(secret=credentials.grant(db, admin.name, "link", name))


@admins.post("/users/{name}/tokens", status_code=201)
def issue_token(
    station: Here, admin: Caller, name: str, label: Annotated[str, Body(embed=True, max_length=100)] = ""
) -> Secret:
    """`label` says what the token is for."""
    with station.database.write() as db:
        return Secret(secret=credentials.grant(db, admin.name, "token", name, label.strip()))


@admins.get("/tokens")
def list_tokens(station: Here) -> list[credentials.Token]:
    with station.database.read() as db:
        return credentials.list_tokens(db)


@admins.delete("/tokens/{id}", status_code=204)
def revoke_token(station: Here, admin: Caller, id: str) -> None:
    with station.database.write() as db:
        credentials.revoke_token(db, admin.name, id)


@admins.get("/policy")
def get_policy(station: Here) -> PolicyText:
    with station.database.read() as db:
        version = policies.policy_in_force(db).version
        return PolicyText(version=version, text=policies.policy_text(db), revision=current_revision(db))


@admins.put("/policy")
def change_policy(station: Here, admin: Caller, text: Text, revision: Revision = None) -> PolicyText:
    """`text` is TOML. It applies from the next scan."""
    with station.database.write() as db:
        policy = policies.change_policy(db, admin.name, text, revision=revision)
        return PolicyText(version=policy.version, text=text, revision=current_revision(db))


@admins.post("/policy/preview")
def preview_policy(station: Here, text: Text) -> policy_preview.Preview:
    """What this policy would change, and how recent inspections would have come out. Nothing is changed."""
    with station.database.read() as db:
        return policy_preview.preview(db, policies.parse_policy(text))


@admins.get("/policy/history")
def list_policies(station: Here) -> list[policies.StoredPolicy]:
    """Newest first. To go back to one, put its `text` in force."""
    with station.database.read() as db:
        return policies.policy_history(db)


@admins.get("/webhooks")
def list_webhooks(station: Here) -> list[webhooks.Webhook]:
    with station.database.read() as db:
        return webhooks.list_webhooks(db)


@admins.post("/webhooks", status_code=201)
def add_webhook(
    request: Request,
    station: Here,
    admin: Caller,
    url: Annotated[HttpUrl, Body()],
    events: Annotated[Events | None, Body()] = None,
) -> webhooks.NewWebhook:
    """All later `events` are sent to `url`. The signing secret is shown this once.

    The default is decisions. At a station with a camera or an MQTT broker it is every event, as the broker gets.
    """
    has_belt = request.app.state.mqtt or request.app.state.cameras.known
    events = events or (EVENT_TYPES if has_belt else DECISION_EVENTS)
    with station.database.write() as db:
        return webhooks.add_webhook(db, admin.name, url, events)


@admins.patch("/webhooks/{id}", status_code=204)
def change_webhook(
    station: Here,
    admin: Caller,
    id: str,
    url: Annotated[HttpUrl | None, Body()] = None,
    enabled: Annotated[bool | None, Body()] = None,
    events: Annotated[Events | None, Body()] = None,
    revision: Revision = None,
) -> None:
    """The signing secret and the waiting messages stay. While a webhook is not enabled, its messages wait."""
    with station.database.write() as db:
        webhooks.change_webhook(db, admin.name, id, url, enabled, revision, events)


@admins.get("/webhooks/{id}/attempts")
def list_attempts(station: Here, id: str) -> list[webhooks.Attempt]:
    """The delivery log, newest first."""
    with station.database.read() as db:
        return webhooks.list_attempts(db, webhooks.get_receiver(db, id).id)


@admins.post("/webhooks/{id}/test")
def test_webhook(station: Here, admin: Caller, id: str) -> TestResult:
    """Send a `webhook.test` message, and wait for the receiver's answer."""
    return TestResult(error=webhook_sender.send_test(station.database, admin.name, id))


@admins.post("/webhooks/{id}/retry", status_code=204)
def retry_webhook(station: Here, id: str) -> None:
    """Try the waiting messages now, even if the receiver asked for a pause."""
    with station.database.write() as db:
        webhooks.retry_now(db, id)


@admins.delete("/webhooks/{id}", status_code=204)
def remove_webhook(station: Here, admin: Caller, id: str) -> None:
    """Its waiting messages go with it."""
    with station.database.write() as db:
        webhooks.remove_webhook(db, admin.name, id)


@admins.get("/retention")
def get_retention(station: Here) -> retention.Retention:
    with station.database.read() as db:
        return retention.retention_in_force(db)


@admins.post("/retention/preview")
def preview_retention(station: Here, rule: retention.Retention) -> list[retention.Forecast]:
    """What this rule would erase. Nothing is changed."""
    with station.database.read() as db:
        return retention.forecast(db, rule)


@admins.put("/retention", status_code=204)
def set_retention(station: Here, admin: Caller, rule: retention.Retention, revision: Revision = None) -> None:
    with station.database.write() as db:
        retention.set_retention(db, admin.name, rule, revision)


@admins.post("/inspections/{id}/erasure", status_code=204)
def erase_photos(station: Here, admin: Caller, id: str, reason: Text) -> None:
    """Erase the photos of a released or closed inspection now. Its record stays."""
    retention.erase_photos(station, admin.name, id, reason)


@admins.get("/audit")
def list_audit_entries(station: Here, search: Annotated[TrailSearch, Query()]) -> list[trail.Entry]:
    """The newest 200 entries that match. For the next page, set `before` to the number of the last one."""
    with station.database.read() as db:
        return find_entries(db, search, limit=200)
