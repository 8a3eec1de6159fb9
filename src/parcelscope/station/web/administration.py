"""The API for admins."""

from typing import Annotated

from fastapi import Body, Query
from pydantic import HttpUrl

from parcelscope.record import Frozen
from parcelscope.station.access import accounts, credentials
from parcelscope.station.events import webhooks
from parcelscope.station.runtime import policies
from parcelscope.station.store import tables, trail
from parcelscope.station.upkeep import retention
from parcelscope.station.web.access import Caller, Here, router

admins = router("admin", prefix="/api", tags=["administration"])
ROUTERS = (admins,)

Text = Annotated[str, Body(embed=True, min_length=1, max_length=50_000)]


class Secret(Frozen):
    """Shown this once."""

    secret: str


class PolicyText(Frozen):
    version: str
    text: str


@admins.get("/users")
def list_users(station: Here) -> list[accounts.User]:
    with station.database.read() as db:
        return accounts.list_users(db)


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
) -> accounts.User:
    """Disabling a user ends their sessions and revokes their tokens."""
    with station.database.write() as db:
        return accounts.change_user(db, admin.name, name, role, active)


@admins.post("/users/{name}/links", status_code=201)
def issue_link(station: Here, admin: Caller, name: str) -> Secret:
    """For a forgotten password: the user sets a new one at /welcome#SECRET."""
    with station.database.write() as db:
        return Secret(secret=credentials.grant(db, admin.name, "link", name))


@admins.post("/users/{name}/tokens", status_code=201)
def issue_token(station: Here, admin: Caller, name: str) -> Secret:
    with station.database.write() as db:
        return Secret(secret=credentials.grant(db, admin.name, "token", name))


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
        return PolicyText(version=policies.policy_in_force(db).version, text=policies.policy_text(db))


@admins.put("/policy")
def change_policy(station: Here, admin: Caller, text: Text) -> PolicyText:
    """`text` is TOML. It applies from the next scan."""
    with station.database.write() as db:
        return PolicyText(version=policies.change_policy(db, admin.name, text).version, text=text)


@admins.get("/webhooks")
def list_webhooks(station: Here) -> list[webhooks.Webhook]:
    with station.database.read() as db:
        return webhooks.list_webhooks(db)


@admins.post("/webhooks", status_code=201)
def add_webhook(station: Here, admin: Caller, url: Annotated[HttpUrl, Body(embed=True)]) -> webhooks.NewWebhook:
    """Every later decision is sent to `url`. The signing secret is shown this once."""
    with station.database.write() as db:
        return webhooks.add_webhook(db, admin.name, url)


@admins.delete("/webhooks/{id}", status_code=204)
def remove_webhook(station: Here, admin: Caller, id: str) -> None:
    """Its waiting messages go with it."""
    with station.database.write() as db:
        webhooks.remove_webhook(db, admin.name, id)


@admins.put("/retention", status_code=204)
def set_retention(station: Here, admin: Caller, rule: retention.Retention) -> None:
    with station.database.write() as db:
        retention.set_retention(db, admin.name, rule)


@admins.post("/inspections/{id}/erasure", status_code=204)
def erase_photos(station: Here, admin: Caller, id: str, reason: Text) -> None:
    """Erase the photos of a released or closed inspection now. Its record stays."""
    retention.erase_photos(station, admin.name, id, reason)


@admins.get("/audit")
def list_audit_entries(station: Here, before: Annotated[int, Query(ge=1, lt=2**31)] = 2**31 - 1) -> list[trail.Entry]:
    """The 200 entries before entry number `before`, newest first."""
    with station.database.read() as db:
        return trail.entries(db, tables.trail.c.number < before, limit=200)
