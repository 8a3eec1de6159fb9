"""Who may call what, and how a log-in begins and ends."""

import re
from datetime import timedelta

import pytest
from dock import DAMAGED
from fastapi.routing import iter_route_contexts

from parcelscope.station.access import accounts, credentials, passwords
from parcelscope.station.access.accounts import ROLES
from parcelscope.station.server.certificate import fingerprint, own_certificate
from parcelscope.station.store import now, trail

PASSWORD = "correct horse battery"

# Every route, under the lowest role that may use it. A new route fails the tests until it is listed.
ALLOWED = {
    None: """
        GET /login, GET /welcome, GET /static, GET /palette.css, GET /health, GET /openapi.json,
        POST /api/session, DELETE /api/session, POST /api/link, POST /api/password
    """,
    "operator": """
        GET /cameras, GET /cameras/{id}, GET /api/cameras, GET /api/cameras/{id}/live.jpg,
        GET /recent-scans,
        GET /, GET /capture, GET /capture/{id}, GET /inspections/{id}, GET /metrics, GET /api/session,
        POST /api/inspections, GET /api/inspections/{id}, POST /api/inspections/{id}/retakes,
        GET /deliveries, GET /deliveries/new, GET /deliveries/{id}, GET /inspections/{id}/history,
        GET /api/deliveries, POST /api/deliveries, GET /api/deliveries/{id}, POST /api/deliveries/{id}/close,
        GET /api/deliveries/{id}/report.pdf, GET /api/deliveries/{id}/report.csv, POST /api/manifests/preview,
        GET /api/inspections/{id}/history, GET /api/deliveries/open,
        PUT /api/inspections/{id}/tracking-numbers, GET /api/tracking-numbers/check,
        GET /api/inspections/{id}/photos/{index}/picture, GET /api/inspections/{id}/photos/{index}/overlay
    """,
    "reviewer": """
        GET /queue, GET /queue/next, GET /releases, GET /holds, GET /search, GET /dashboard,
        GET /claims, GET /claims/{id}, GET /api/claims, POST /api/claims, GET /api/claims/{id}, PATCH /api/claims/{id},
        GET /api/claims/{id}/claim.zip, GET /api/claim-days, GET /api/damage-rates, GET /api/damage-rates.csv,
        GET /api/events,
        GET /api/inspections, GET /api/inspections.csv, GET /api/dashboard,
        GET /api/inspections/{id}/photos/{index}/original, GET /api/inspections/{id}/evidence.zip,
        GET /api/inspections/{id}/evidence.pdf,
        POST /api/inspections/{id}/decisions, POST /api/releases, POST /api/inspections/{id}/reservation
    """,
    "admin": """
        POST /api/cameras, PATCH /api/cameras/{id}, PUT /api/cameras/{id}/zone, DELETE /api/cameras/{id},
        GET /settings/policy, GET /settings/policy/{number}.toml, GET /settings/models, GET /settings/webhooks,
        GET /settings/retention, GET /settings/audit, POST /api/settings/policy, POST /api/settings/retention,
        POST /api/policy/preview, GET /settings, GET /automation, GET /api/audit, GET /api/policy, PUT /api/policy,
        GET /api/users, POST /api/users, PATCH /api/users/{name}, POST /api/users/{name}/links,
        POST /api/users/{name}/tokens, GET /api/tokens, DELETE /api/tokens/{id},
        POST /api/claim-days,
        GET /api/webhooks, POST /api/webhooks, DELETE /api/webhooks/{id},
        PATCH /api/webhooks/{id}, GET /api/webhooks/{id}/attempts, POST /api/webhooks/{id}/test,
        POST /api/webhooks/{id}/retry, GET /api/policy/history, GET /api/retention, POST /api/retention/preview,
        PUT /api/retention, POST /api/inspections/{id}/erasure,
        GET /api/models, POST /api/models/{id}/activation, POST /api/models/rollback, POST /api/validations,
        GET /api/trial, POST /api/trial, DELETE /api/trial, GET /api/adaptation, POST /api/adaptation,
        POST /api/automation/approval, GET /automation/validations/{id},
        GET /api/automation, PUT /api/automation, DELETE /api/automation
    """,
}
LOWEST = {route.strip(): role for role, routes in ALLOWED.items() for route in routes.split(",")}
GUARDED = {route: role for route, role in LOWEST.items() if role}


def test_the_table_has_every_route_of_the_app(dock):
    found = iter_route_contexts(dock.app.routes)
    routes = {f"{method} {route.path}" for route in found for method in route.methods or ["GET"] if method != "HEAD"}
    assert routes == set(LOWEST)


def walk(dock, routes, headers):
    """What each route does with this caller: lets them in, asks them to log in, or forbids them."""
    id, outcomes = dock.scan(DAMAGED)["id"], {}
    for route in sorted(routes, key=lambda route: route == "DELETE /api/session"):
        method, path = route.format(id=id, index=0, number=0, name="nobody").split()
        for verb in ("GET", "HEAD") if method == "GET" else (method,):
            reply = dock.client.request(verb, path, headers=headers)
            assert reply.status_code < 500, route
            unknown = reply.status_code == 401 or reply.headers.get("location", "").startswith("/login")
            outcome = "log in" if unknown else "forbidden" if reply.status_code == 403 else "let in"
            assert outcomes.setdefault(route, outcome) == outcome, route
    return outcomes


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def cookie(secret):
    return {"cookie": f"parcelscope_session={secret}"}


def issue(dock, kind, name):
    with dock.station.database.write() as db:
        return credentials.issue(db, kind, name)


def browser(dock, name):
    """The headers of a page's own request."""
    session = cookie(issue(dock, "session", name))
    page = dock.client.get("/capture", headers=session).text
    return session | {"x-csrf-token": re.search('name="csrf" content="(.*?)"', page)[1]}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("by", ["token", "session"])
def test_every_route_with_every_role(dock, role, by):
    headers = bearer(dock.tokens[role]) if by == "token" else browser(dock, role)
    within = (None, *ROLES[: ROLES.index(role) + 1])
    expected = {route: "let in" if lowest in within else "forbidden" for route, lowest in LOWEST.items()}
    assert walk(dock, LOWEST, headers) == expected


def test_every_route_with_no_log_in(dock):
    assert walk(dock, LOWEST, {}) == {route: "log in" if lowest else "let in" for route, lowest in LOWEST.items()}
    assert dock.client.get("/search?tracking=T1").headers["location"] == "/login?next=%2Fsearch%3Ftracking%3DT1"


def test_no_route_takes_a_secret_that_has_ended_or_is_of_another_kind(dock):
    with dock.station.database.write() as db:
        accounts.add_user(db, "test", "left", "admin")
    revoked, logged_out = issue(dock, "token", "admin"), browser(dock, "admin")
    callers = [bearer(revoked), logged_out, bearer(issue(dock, "token", "left")), browser(dock, "left")]
    callers += [bearer(issue(dock, kind, "admin")) for kind in ("session", "link")]
    callers += [cookie(issue(dock, kind, "admin")) for kind in ("token", "link")]
    dock.call("DELETE", f"/api/tokens/{revoked[:12]}").raise_for_status()
    dock.client.delete("/api/session", headers=logged_out).raise_for_status()
    for active in (False, True):  # enabling a user again brings nothing back
        dock.call("PATCH", "/api/users/left", json={"active": active}).raise_for_status()
    for headers in callers:
        assert walk(dock, GUARDED, headers) == dict.fromkeys(GUARDED, "log in")


def test_a_lowered_role_applies_at_once(dock):
    session = browser(dock, "reviewer")
    dock.call("PATCH", "/api/users/reviewer", json={"role": "operator"}).raise_for_status()
    assert dock.client.get("/queue", headers=session).status_code == 403
    assert dock.call("GET", "/api/inspections", "reviewer").status_code == 403


def test_no_change_is_taken_from_another_site_or_without_the_pages_own_token(dock):
    own, other = browser(dock, "admin"), browser(dock, "admin")
    changes = [route for route in LOWEST if not route.startswith("GET")]
    for site in ("cross-site", "same-site"):
        assert set(walk(dock, changes, own | {"sec-fetch-site": site}).values()) == {"forbidden"}
    for headers in ({"cookie": own["cookie"]}, own | {"x-csrf-token": other["x-csrf-token"]}):
        assert set(walk(dock, GUARDED.keys() & changes, headers).values()) == {"forbidden"}


@pytest.fixture
def admin(dock):
    """Logged in by the set-up link, with a cookie."""
    form = {"secret": passwords.first_link(dock.station.database), "name": "Chief ", "password": PASSWORD}
    assert dock.client.post("/api/password", json=form | {"password": "short"}).status_code == 422
    assert "httponly" in dock.client.post("/api/password", json=form).headers["set-cookie"].lower()
    return form


def test_the_set_up_link_works_once_and_no_secret_is_stored(dock, admin):
    assert dock.client.post("/api/password", json=admin | {"name": "other"}).status_code == 403
    assert passwords.first_link(dock.station.database) is None
    stored = b"".join(path.read_bytes() for path in dock.location.folder.glob("station.db*"))
    assert not any(
        secret.encode() in stored for secret in (PASSWORD, *dock.tokens.values(), *dock.client.cookies.values())
    )


def test_the_set_up_link_dies_once_any_admin_has_a_password(dock):
    set_up, personal = passwords.first_link(dock.station.database), dock.call("POST", "/api/users/admin/links").json()
    attempts = [(personal["secret"], "reviewer"), (personal["secret"], "admin"), (set_up, "late")]
    forms = [{"secret": secret, "name": name, "password": PASSWORD} for secret, name in attempts]
    assert [dock.client.post("/api/password", json=form).status_code for form in forms] == [422, 204, 403]


def test_a_link_names_its_user_and_replaces_the_one_before(dock):
    def look_up(secret):
        return dock.client.post("/api/link", json={"secret": secret})

    old, new = (dock.call("POST", "/api/users/reviewer/links").json()["secret"] for _ in range(2))
    assert look_up(old).status_code == look_up(dock.tokens["reviewer"]).status_code == 403
    assert look_up(new).json() == {"name": "reviewer"}
    assert look_up(passwords.first_link(dock.station.database)).json() == {"name": None}


def test_a_new_password_ends_sessions_and_a_lock_out(dock, admin, monkeypatch):
    monkeypatch.setattr(passwords, "FAILURES_BY_NAME", 1)
    before, guess = cookie(*dock.client.cookies.values()), {"name": "chief", "password": "a new password"}
    assert [dock.client.post("/api/session", json=guess).status_code for _ in range(2)] == [401, 429]
    dock.client.post("/api/password", json=guess | dock.call("POST", "/api/users/chief/links").json())
    assert dock.client.get("/api/users", headers=before).status_code == 401
    assert dock.client.post("/api/session", json=guess).status_code == 204


def test_a_user_disabled_while_logging_in_gets_no_session(dock, admin, monkeypatch):
    def slowly(stored, password):
        with dock.station.database.write() as db:
            accounts.change_user(db, "test", "chief", None, active=False)
        return True

    monkeypatch.setattr(passwords, "_matches", slowly)
    assert dock.client.post("/api/session", json={"name": "chief", "password": PASSWORD}).status_code == 401
    with dock.station.database.read() as db:
        assert trail.entries(db, limit=1)[0].event == "user.changed"


@pytest.mark.parametrize(("added", "typed"), [("Zoë O'Neil", "zoe\u0308  o\u2019neil "), ("सीता", "सीता")])
def test_a_name_and_a_password_are_the_same_from_any_keyboard(dock, added, typed):
    link = dock.call("POST", "/api/users", json={"name": added, "role": "operator"}).json()
    dock.client.post("/api/password", json=link | {"name": added, "password": "crème fraîche"}).raise_for_status()
    dock.client.post("/api/session", json={"name": typed, "password": "cre\u0300me frai\u0302che"}).raise_for_status()


def test_log_in_attempts_are_limited_and_sessions_end(dock, admin, monkeypatch):
    def log_in(password):
        return dock.client.post("/api/session", json={"name": "CHIEF", "password": password}).status_code

    monkeypatch.setattr(passwords, "FAILURES_BY_NAME", 2)
    assert [log_in(password) for password in ("a", PASSWORD, "b", "c", PASSWORD)] == [401, 204, 401, 401, 429]
    monkeypatch.setattr(passwords, "now", lambda: now() + timedelta(minutes=16))
    assert log_in(PASSWORD) == 204
    monkeypatch.setattr(credentials, "now", lambda: now() + timedelta(hours=13))
    assert dock.client.get("/api/users").status_code == 401


def test_tokens_are_revoked_and_users_disabled(each):
    each.call("DELETE", f"/api/tokens/{each.tokens['operator'][:12]}").raise_for_status()
    each.call("PATCH", "/api/users/reviewer", json={"active": False}).raise_for_status()
    assert [each.call("GET", "/metrics", role).status_code for role in ROLES] == [401, 401, 200]
    assert each.call("PATCH", "/api/users/admin", json={"role": "operator"}).status_code == 409
    assert each.call("POST", "/api/users", json={"name": "Admin", "role": "admin"}).status_code == 409


def test_a_certificate_is_kept_until_it_is_damaged_or_lacks_an_address(tmp_path):
    first = fingerprint(path := own_certificate(tmp_path, []))
    assert fingerprint(own_certificate(tmp_path, [])) == first
    path.write_bytes(b"")
    assert first != fingerprint(own_certificate(tmp_path, [])) != fingerprint(own_certificate(tmp_path, ["127.0.0.2"]))
    assert path.stat().st_mode & 0o077 == 0


def test_the_api_describes_itself(dock):
    paths = dock.client.get("/openapi.json").json()["paths"]
    assert paths["/api/inspections"]["post"]["security"] == [{"HTTPBearer": []}]
    assert "default-src 'none'" in dock.client.get("/login").headers["content-security-policy"]
    assert dock.client.get("/health").json() == {"status": "ok"}
