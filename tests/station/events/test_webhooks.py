import threading
from datetime import timedelta
from types import SimpleNamespace

import httpx2
import pytest
from dock import DAMAGED
from standardwebhooks.webhooks import Webhook

from parcelscope.station.events import webhooks
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now


def test_a_decision_is_signed_and_retried_until_accepted(each, monkeypatch):
    received, answers = [], iter([httpx2.ConnectError("refused"), 500, 302, 204])

    def receive(request):
        received.append(request)
        if isinstance(answer := next(answers), Exception):
            raise answer
        return httpx2.Response(answer, headers={"location": "/elsewhere"})

    def deliver(seconds_on):
        monkeypatch.setattr(webhooks, "now", lambda: now() + timedelta(seconds=seconds_on))
        with Station(each.location) as restarted, httpx2.Client(transport=httpx2.MockTransport(receive)) as client:
            webhooks.deliver_due(restarted.database, client, threading.Event())
        return len(received), each.get("/api/webhooks").json()[0]["waiting"]

    each.decide(each.scan(DAMAGED), "hold")  # before there is a webhook: never sent
    hook = each.call("POST", "/api/webhooks", json={"url": "https://warehouse.invalid/hook"}).json()
    ruling = each.decide(each.scan(DAMAGED, tracking_number="T1"), "hold").json()
    assert [deliver(seconds) for seconds in (0, -5, 30, 60, 90, 120)] == [
        (1, 1),
        (1, 1),
        (2, 1),
        (3, 1),
        (4, 0),
        (4, 0),
    ]
    for request in received:
        data = Webhook(hook["secret"]).verify(request.content, dict(request.headers))["data"]
        assert (request.headers["webhook-id"], data["tracking_number"], data["status"]) == (ruling["id"], "T1", "held")
    assert hook["secret"] not in each.get("/api/audit").text + each.get("/settings").text


@pytest.mark.parametrize("trouble", [httpx2.ReadTimeout("silent"), UnicodeError("label empty"), None], ids=repr)
def test_a_dead_or_slow_receiver_takes_one_turn_and_the_next_has_its_own(dock, monkeypatch, trouble):
    asked = []

    def receive(request):
        asked.append(request.url.path)
        if trouble:
            raise trouble
        return httpx2.Response(204)

    for path in "ab":
        dock.call("POST", "/api/webhooks", json={"url": f"https://warehouse.invalid/{path}"}).raise_for_status()
    for _ in range(3):
        dock.decide(dock.scan(DAMAGED), "hold")
    monkeypatch.setattr(webhooks, "time", SimpleNamespace(monotonic=lambda: webhooks.TURN_S * len(asked)))
    with httpx2.Client(transport=httpx2.MockTransport(receive)) as client:
        webhooks.deliver_due(dock.station.database, client, threading.Event())
    assert sorted(asked) == ["/a", "/b"]
    assert [hook["waiting"] for hook in dock.get("/api/webhooks").json()] == [3 if trouble else 2] * 2


def test_only_web_addresses_are_taken_and_a_removed_webhook_sends_nothing(each):
    assert each.call("POST", "/api/webhooks", json={"url": "ftp://warehouse.invalid"}).status_code == 422
    hook = each.call("POST", "/api/webhooks", json={"url": "https://warehouse.invalid/hook"}).json()
    each.decide(each.scan(DAMAGED), "hold")
    each.call("DELETE", f"/api/webhooks/{hook['id']}").raise_for_status()
    assert "parcelscope_webhooks_waiting 0.0" in each.get("/metrics").text
