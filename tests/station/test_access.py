import re
from datetime import timedelta

import pytest
from dock import DAMAGED

from parcelscope.station import credentials, passwords
from parcelscope.station.accounts import ROLES
from parcelscope.station.store import now
from parcelscope.station.web.app import ROUTERS

PASSWORD = "correct horse battery"
OPEN = {"GET /login", "GET /welcome", "GET /health", "POST /api/session", "POST /api/password"}
FOR_OPERATORS = (
    r"GET /(|capture.*|metrics|(api/)?inspections/x|.*/(picture|overlay))|POST /api/inspections|DELETE /api/session"
)
FOR_REVIEWERS = (
    r"GET /(queue.*|releases|holds|search|(api/)?dashboard|api/inspections.*)|POST /api/(releases|.*/decisions)"
)


def test_every_route_with_every_role(dock):
    calls = [
        f"{method} {re.sub('{.*?}', 'x', route.path)}"
        for router in ROUTERS
        for route in router.routes
        for method in route.methods
    ]
    assert set(calls) > OPEN
    for call in set(calls) - OPEN:
        anonymous = dock.client.request(*call.split())
        assert anonymous.status_code == 401 or anonymous.headers["location"].startswith("/login"), call
        lowest = 0 if re.fullmatch(FOR_OPERATORS, call) else 1 if re.fullmatch(FOR_REVIEWERS, call) else 2
        for rank, role in enumerate(ROLES):
            status = dock.call(*call.split(), role).status_code
            assert (status == 403, status < 500) == (rank < lowest, True), (call, role)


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


def test_a_cookie_alone_changes_nothing(dock, admin):
    page = dock.client.get("/settings")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    token = {"x-csrf-token": re.search('name="csrf" content="(.*?)"', page.text)[1]}
    attempts = ({}, {"x-csrf-token": "0"}, token | {"sec-fetch-site": "cross-site"}, token, token)
    assert [dock.client.delete("/api/session", headers=headers).status_code for headers in attempts] == [
        403,
        403,
        403,
        204,
        401,
    ]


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


def test_markup_stays_text_on_every_page(dock):
    markup = "<img src=x onerror='1'>"
    case = dock.scan(DAMAGED, name=markup, tracking_number=markup, attributes=f'{{"{markup}": "{markup}"}}')
    dock.decide(case, "hold", reason=markup)
    for path in ("/holds", "/search", f"/inspections/{case['id']}", f"/capture/{case['id']}"):
        text = dock.get(path, **({"tracking": markup} if path == "/search" else {})).text.lower()
        assert "&lt;img" in text
        assert "onerror='" not in text


def test_the_api_describes_itself(dock):
    paths = dock.client.get("/openapi.json").json()["paths"]
    assert paths["/api/inspections"]["post"]["security"] == [{"HTTPBearer": []}]
    assert dock.client.get("/health").json() == {"status": "ok"}
