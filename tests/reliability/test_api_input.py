"""No request, generated or merely awkward, gives a server error or makes the station call out."""

import base64
import json
import socket
from urllib.parse import quote

import postgres
import pytest
import schemathesis
from argon2 import PasswordHasher, profiles
from dock import DAMAGED, INSPECTOR, INTACT, Dock
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from parcelscope.pipeline import Inspector
from parcelscope.station.access import passwords
from parcelscope.station.runtime.instance import Location, Station

TEXTS = ["", " ", "a\0b", "\ud800", "\U0010ffff", "%", "\ufdfa" * 200, "x" * 5000]
NUMBERS = [-1, 2**31, 2**63, 10**400, 1e308, float("inf"), float("nan")]
AWKWARD = [*TEXTS, *NUMBERS, None, True, [], {"\ud800": 1}]


@pytest.fixture(scope="module")
def server():
    with postgres.running() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def dock(request, tmp_path, monkeypatch):
    """The app alone. Webhooks are sent by the chores, which do not run here, so addresses are only stored."""
    database = request.getfixturevalue("server").new_database() if request.param == "postgresql" else None
    monkeypatch.setattr(Inspector, "load", lambda _: INSPECTOR)
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    monkeypatch.setattr(passwords, "FAILURES_BY_ADDRESS", 10**6)
    monkeypatch.setattr("parcelscope.station.trial.adapting._can_train", lambda: False)
    calls = []

    def refuse(*arguments, **_):
        calls.append(arguments)
        raise OSError("this test has no network")

    with Station(location := Location(tmp_path / "data", database)) as station:
        dock = Dock(station, location)
        monkeypatch.setattr(socket.socket, "connect", refuse)  # PostgreSQL's own library has its own sockets
        monkeypatch.setattr(socket, "getaddrinfo", refuse)
        with dock.client:
            yield dock
    assert calls == []


def test_generated_requests(dock, sized):
    schema = schemathesis.openapi.from_dict(dock.app.openapi())
    schema.app = dock.app
    real = {"id": dock.scan(DAMAGED)["id"], "index": 0, "name": "operator"}
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    statuses = []

    for operation in (result.ok() for result in schema.get_all_operations()):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])

        @seed(1)
        @settings(max_examples=sized(4, 100), suppress_health_check=list(HealthCheck))
        @given(cases, st.booleans())
        def send(case, existing):
            if existing:  # or nearly every request would end at "no such inspection"
                case.path_parameters = {name: real[name] for name in case.path_parameters}
            headers = {"Authorization": f"Bearer {dock.tokens['admin']}"}
            statuses.append(case.call_and_validate(headers=headers, checks=checks).status_code)

        send()
    print(len(statuses), "requests")
    assert {200, 201, 204, 404, 422} <= set(statuses)


def variants(value):
    """`value`, with each of its parts replaced in turn by each awkward value."""
    yield from AWKWARD
    if isinstance(value, dict):
        yield from (value | {key: changed} for key in value for changed in variants(value[key]))
    elif isinstance(value, list):
        yield from ([changed, *value[1:]] for changed in variants(value[0]))


def test_awkward_values_in_every_field_of_a_sound_request(dock):
    held, waiting = dock.scan(DAMAGED), dock.scan(INTACT)
    painting = base64.b64encode(INTACT).decode()
    label = {"photo": 0, "kind": "wet", "box": [0, 0, 9, 9], "predicted": [0], "painting": painting}
    verdict = {"action": "review", "reason": "a", "finding": {"condition": "minor", "kinds": ["wet"]}}
    released = dock.scan(INTACT)
    dock.decide(released, "release").raise_for_status()
    account = {"name": "operator", "password": "long enough"}
    link = dock.call("POST", "/api/users/operator/links").json()
    bodies = {
        f"POST /api/inspections/{held['id']}/decisions": verdict | {"supersedes": None, "labels": [label]},
        f"POST /api/inspections/{released['id']}/erasure": {"reason": "a"},
        "POST /api/releases": {"ids": [waiting["id"]]},
        "POST /api/users": {"name": "a", "role": "operator"},
        "PATCH /api/users/reviewer": {"role": "reviewer", "active": True},
        "PUT /api/policy": {"text": "name = 'a'"},
        "POST /api/policy/preview": {"text": "name = 'b'"},
        "POST /api/settings/policy": {"number": ["0"]},
        "POST /api/trial": {"promise": "releases", "severe_per_1000_released": 2, "sample_percent": 5},
        "POST /api/webhooks": {"url": "https://receiver.invalid/"},
        "PUT /api/retention": {"released": 1},
        "POST /api/link": link,
        "POST /api/password": link | account,
        "POST /api/session": account,
    }
    headers = {"authorization": f"Bearer {dock.tokens['admin']}", "content-type": "application/json"}
    for route, body in bodies.items():
        for sent in (body, *variants(body)):
            if "decisions" in route and isinstance(sent, dict) and sent.get("supersedes", "") is None:
                sent = sent | {"supersedes": (dock.again(held)["decision"] or {}).get("id")}
            status = dock.client.request(*route.split(), content=json.dumps(sent), headers=headers).status_code
            assert status < (300 if sent is body else 500), (route, sent)

    for value in (str(one).encode(errors="surrogatepass") for one in (*TEXTS, *NUMBERS)):
        text, written = value.decode(errors="replace"), quote(value, safe="")
        paths = [f"GET /search?{name}={written}" for name in ("tracking", "since", "cursor", "limit")]
        paths += [f"GET /api/inspections.csv?tracking={written}", f"GET /api/audit?before={written}"]
        paths += [f"GET /inspections/{written}", f"GET /api/inspections/{held['id']}/photos/{written}/picture"]
        paths += [f"POST /api/users/{written}/tokens", f"POST /api/models/{written}/activation"]
        paths += [f"DELETE /api/{things}/{written}" for things in ("tokens", "webhooks")] + [f"GET /static/{written}"]
        for path in paths:
            assert dock.call(*path.split()).status_code < 500, path
        for fields in ({"name": text}, {"tracking_number": text}, {"attributes": json.dumps({text: text})}):
            if (reply := dock.upload(INTACT, **fields)).is_success:
                dock.get(f"/inspections/{reply.json()['id']}")
            assert reply.status_code < 500, fields
    for path in ("/settings", "/search", "/api/audit", "/api/inspections.csv", f"/inspections/{held['id']}"):
        dock.get(path)  # what was accepted can be shown
