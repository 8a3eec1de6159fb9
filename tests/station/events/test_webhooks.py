"""Webhooks, against real receivers on loopback."""

import base64
import json
import socket
import socketserver
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from dock import DAMAGED, wait_for
from standardwebhooks.webhooks import Webhook

from parcelscope.station.events import webhook_sender, webhooks
from parcelscope.station.runtime.instance import Station
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.server.certificate import own_certificate
from parcelscope.station.store import now, tables
from parcelscope.station.upkeep.verification import verify


class Receiver(ThreadingHTTPServer):
    """Gives each of `answers` once, as (status, headers), and then 204. It answers only while `awake` is set."""

    def __init__(self, *answers, certificate=None):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.answers, self.received, self.awake = list(answers), [], threading.Event()
        self.awake.set()
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/hook"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.received.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.server.awake.wait(60)
            status, headers = self.server.answers.pop(0) if self.server.answers else (204, {})
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def receiver():
    with ExitStack() as stack:
        yield lambda *answers, **options: stack.enter_context(running(Receiver(*answers, **options)))


@pytest.fixture
def send(monkeypatch):
    """Send what is due `seconds` from now, on a station that has just been opened."""

    def send(dock, hook, seconds=0):
        with monkeypatch.context() as patch, Station(dock.location) as restarted:
            patch.setattr(webhook_sender, "now", lambda: now() + timedelta(seconds=seconds))
            webhook_sender.send_due(restarted.database, hook["id"], threading.Event())

    return send


def add(dock, url, decisions=1):
    hook = dock.call("POST", "/api/webhooks", json={"url": url}).raise_for_status().json()
    for _ in range(decisions):
        dock.decide(dock.scan(DAMAGED), "hold").raise_for_status()
    return hook | {"path": f"/api/webhooks/{hook['id']}"}


def state(dock):
    return dock.get("/api/webhooks").json()[0]


def test_a_decision_is_signed_and_retried_until_accepted(each, receiver, send):
    warehouse = receiver((503, {}), (500, {}), (302, {"location": "/elsewhere"}))
    each.decide(each.scan(DAMAGED), "hold")  # before there is a webhook: never sent
    hook = add(each, warehouse.url, decisions=0)
    ruling = each.decide(each.scan(DAMAGED, tracking_number="T1"), "hold").json()
    seen = []
    for seconds in (0, -5, 30, 60, 90, 120):
        send(each, hook, seconds)
        seen.append((len(warehouse.received), state(each)["waiting"], (state(each)["last_error"] or "")[22:25]))
    assert seen == [(1, 1, "503"), (1, 1, "503"), (2, 1, "500"), (3, 1, "302"), (4, 0, ""), (4, 0, "")]
    for body, headers in warehouse.received:
        data = Webhook(hook["secret"]).verify(body, headers)["data"]
        assert (headers["webhook-id"], data["tracking_number"], data["status"]) == (ruling["id"], "T1", "held")
    log = each.get(f"{hook['path']}/attempts").json()
    assert [(line["message"], line["error"] is None) for line in log] == [(ruling["id"], n == 0) for n in range(4)]
    assert hook["secret"] not in each.get("/api/audit").text


def test_the_error_shown_is_the_latest_of_any_message(dock, receiver, send):
    hook = add(dock, receiver((503, {}), (404, {})).url, decisions=2)
    send(dock, hook)
    send(dock, hook)
    assert state(dock)["last_error"] == "The receiver answered 404."


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_every_message(dock, receiver, send, status, as_date):
    wait = format_datetime(now() + timedelta(hours=1), usegmt=True) if as_date else "3600"
    hook = add(dock, (warehouse := receiver((status, {"retry-after": wait}))).url, decisions=3)
    for seconds in (0, 0, 3400):
        send(dock, hook, seconds)
    assert (len(warehouse.received), state(dock)["paused_until"] is None) == (1, False)
    send(dock, hook, 3601)
    assert state(dock)["waiting"] == 0


@pytest.mark.parametrize("header", ["", "soon", "-5", "9" * 400, "Mon, 99 Jan 99999999999999 00:00:00 GMT"])
def test_an_overloaded_receiver_gets_a_pause_of_at_most_a_day(dock, receiver, send, header):
    hook = add(dock, (warehouse := receiver((429, {"retry-after": header}))).url, decisions=2)
    send(dock, hook)
    send(dock, hook, -1)
    assert len(warehouse.received) == 1
    send(dock, hook, 86401)
    assert state(dock)["waiting"] == 0


def test_an_admin_can_retry_at_once(dock, receiver, send):
    hook = add(dock, receiver((429, {"retry-after": "3600"})).url, decisions=2)
    send(dock, hook)
    dock.call("POST", f"{hook['path']}/retry").raise_for_status()
    send(dock, hook)
    assert state(dock)["waiting"] == 0


def test_gone_turns_a_webhook_off_and_loses_no_message(each, receiver, send):
    hook = add(each, (warehouse := receiver((410, {}))).url, decisions=2)
    send(each, hook)
    send(each, hook, 100_000)
    assert (len(warehouse.received), state(each)["enabled"], state(each)["waiting"]) == (1, False, 2)
    assert verify(each.station).faults == []
    each.call("PATCH", hook["path"], json={"enabled": True}).raise_for_status()
    send(each, hook)
    assert state(each)["waiting"] == 0


def test_retries_are_spread_out(dock, receiver, send):
    hook = add(dock, receiver(*[(500, {})] * 4).url, decisions=4)
    for _ in range(4):
        send(dock, hook)
    with dock.station.database.read() as db:
        failed_at = {line.message: line.at for line in webhooks.list_attempts(db, hook["id"])}
        waits = [(row.due_at - failed_at[row.id]).total_seconds() for row in db.execute(tables.outbox.select())]
    assert min(waits) >= 2
    assert len({webhook_sender._backoff(5) for _ in range(20)}) > 10


def test_a_hanging_receiver_delays_no_other(dock, receiver):
    hanging, healthy = receiver(), receiver()
    hanging.awake.clear()
    hook = add(dock, hanging.url, decisions=1)
    with background_tasks(dock.station):
        wait_for(lambda: hanging.received)
        add(dock, healthy.url, decisions=3)
        wait_for(lambda: len(healthy.received) == 3)
        assert (len(hanging.received), dock.get(f"{hook['path']}/attempts").json()) == (1, [])
        hanging.awake.set()


def test_a_receiver_on_https_must_have_a_trusted_certificate(dock, receiver, send, tmp_path, monkeypatch):
    warehouse = receiver(certificate=(certificate := own_certificate(tmp_path, [])))
    hook = add(dock, warehouse.url)
    send(dock, hook)
    assert (warehouse.received, "CERTIFICATE_VERIFY_FAILED" in state(dock)["last_error"]) == ([], True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    send(dock, hook, 10)
    assert Webhook(hook["secret"]).verify(*warehouse.received[0])["data"]["action"] == "hold"


class Socks5(socketserver.BaseRequestHandler):
    """As much of RFC 1928 as one request to an IPv4 address needs. It connects only to the test's own receiver."""

    def handle(self):
        self.request.recv(3)
        self.request.sendall(b"\x05\x00")
        self.server.ports.append(int.from_bytes(self.request.recv(10)[-2:]))
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.target) as onward:
            threading.Thread(target=self.relay, args=[self.request, onward], daemon=True).start()
            self.relay(onward, self.request)

    def relay(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)


def test_a_socks_proxy_is_used(dock, receiver, monkeypatch):
    hook = add(dock, (warehouse := receiver()).url)
    with running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5)) as proxy:
        proxy.target, proxy.ports = warehouse.server_address, []
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert dock.call("POST", f"{hook['path']}/test").json() == {"error": None}
    assert proxy.ports == [warehouse.server_port]


def test_a_proxy_setting_that_cannot_be_used_stops_only_the_webhooks(dock, receiver, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://user:hunter2@127.0.0.1")
    add(dock, receiver().url)
    with background_tasks(dock.station):
        error = wait_for(lambda: state(dock)["last_error"])
    assert ("ALL_PROXY" in error, "hunter2" in error) == (True, False)


def test_a_test_message_is_signed_and_never_retried(dock, receiver):
    hook = add(dock, (warehouse := receiver((500, {}))).url, decisions=0)
    assert dock.call("POST", f"{hook['path']}/test").json() == {"error": "The receiver answered 500."}
    assert Webhook(hook["secret"]).verify(*warehouse.received[0])["type"] == "webhook.test"
    assert state(dock)["waiting"] == 0


def test_a_password_is_hidden_and_survives_an_edit_for_the_same_server_only(dock, receiver, send):
    warehouse = receiver()
    hook = add(dock, warehouse.url.replace("//", "//dock:hunter%402@"))
    shown = state(dock)["url"]
    assert shown == hook["url"] == warehouse.url.replace("//", "//dock:***@")
    elsewhere = shown.replace(str(warehouse.server_port), str(receiver().server_port))
    assert dock.call("PATCH", hook["path"], json={"url": elsewhere}).status_code == 422
    dock.call("PATCH", hook["path"], json={"url": f"{shown}/v2"}).raise_for_status()
    send(dock, hook)
    assert warehouse.received[0][1]["Authorization"] == f"Basic {base64.b64encode(b'dock:hunter@2').decode()}"
    assert "hunter" not in dock.get("/api/audit").text


def test_an_address_is_taken_once_and_a_removed_webhook_sends_nothing(each):
    assert each.call("POST", "/api/webhooks", json={"url": "ftp://warehouse.invalid"}).status_code == 422
    hook = add(each, "https://warehouse.invalid/hook")
    for same in ("https://WAREHOUSE.invalid:443/hook", "https://a:b@warehouse.invalid/hook#x"):
        assert each.call("POST", "/api/webhooks", json={"url": same}).status_code == 409
    each.call("DELETE", hook["path"]).raise_for_status()
    assert "parcelscope_webhooks_waiting 0.0" in each.get("/metrics").text


def test_any_event_can_be_published_and_the_log_keeps_the_latest(dock, receiver, send, monkeypatch):
    monkeypatch.setattr(webhook_sender, "LOG_LENGTH", 2)
    hook = add(dock, (warehouse := receiver()).url, decisions=0)
    for id in "abc":
        with dock.station.database.write() as db:
            webhooks.publish(db, "parcel.reopened", {"id": id})
    send(dock, hook)
    assert [json.loads(body)["type"] for body, _ in warehouse.received] == ["parcel.reopened"] * 3
    assert [line["message"] for line in dock.get(f"{hook['path']}/attempts").json()] == ["c", "b"]
