"""Two server processes on one PostgreSQL and one S3 store."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
from dock import DAMAGED, Dock, command, listening, wait_for
from fastapi import FastAPI, Request, Response
from standardwebhooks.webhooks import Webhook

from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.upkeep.verification import verify

PARCELS, CLIENTS, PATIENCE = 24, 6, 120


def warehouse(accepted, failures):
    """A receiver that fails at first, and then keeps each message with its headers."""
    app, answers = FastAPI(), iter([503] * failures)

    @app.post("/")
    async def receive(request: Request):
        if (status := next(answers, 204)) == 204:
            accepted.append((await request.body(), dict(request.headers)))
        return Response(status_code=status)

    return app


def test_two_stations_keep_one_trail_decide_once_and_lose_no_webhook(postgresql, s3, tmp_path):
    s3.mkdir("hub")
    location, accepted = Location(tmp_path, postgresql(), "s3://hub/photos"), []
    with ExitStack() as stack:
        dock = Dock(station := stack.enter_context(Station(location)), location)
        receiver = stack.enter_context(listening(warehouse(accepted, failures=3)))
        secret = dock.call("POST", "/api/webhooks", json={"url": receiver}).json()["secret"]

        shared = ["--port=0", "--database", location.database, "--photos", location.photos]
        servers = [stack.enter_context(command("serve", "--data", tmp_path / name, *shared)) for name in "ab"]
        urls = [
            next(found[0] for line in one.stderr if (found := re.search(r"http://127\S+", line))) for one in servers
        ]
        headers = {"authorization": f"Bearer {dock.tokens['reviewer']}"}
        client = stack.enter_context(httpx2.Client(headers=headers, timeout=PATIENCE))

        def on_both(path, options):
            """The same moment's request to each station."""
            together = threading.Barrier(2)

            def post(side):
                together.wait(PATIENCE)
                return client.post(urls[side] + path, **options[side])

            with ThreadPoolExecutor(2) as pair:
                return list(pair.map(post, (0, 1)))

        def handle(number):
            """An upload that is retried on the other station, and then two reviewers who disagree."""
            upload = {"files": {"photos": DAMAGED + b"%d" % number}, "headers": {"idempotency-key": f"scan-{number}"}}
            (id,) = {reply.raise_for_status().json()["id"] for reply in on_both("/api/inspections", [upload] * 2)}
            verdicts = [{"json": {"action": action, "reason": "Seen."}} for action in ("hold", "release")]
            won, lost = sorted(on_both(f"/api/inspections/{id}/decisions", verdicts), key=lambda one: one.status_code)
            assert (won.is_success, lost.status_code) == (True, 409)
            return won.json()

        with ThreadPoolExecutor(CLIENTS) as pool:
            decisions = list(pool.map(handle, range(PARCELS)))
        wait_for(lambda: dock.get("/api/webhooks").json()[0]["waiting"] == 0, PATIENCE)

        assert len(dock.find()) == len(s3.find("hub")) == PARCELS
        for decision in decisions:
            assert dock.again({"id": decision["inspection_id"]})["decisions"] == [decision]
        assert verify(station).faults == []

    for body, signed in accepted:
        Webhook(secret).verify(body, signed)
    # Delivery is at least once: a station that waits too long for an answer sends again, under the same id.
    sent = {(data["id"], data["action"]) for body, _ in accepted for data in [json.loads(body)["data"]]}
    assert sent == {(decision["id"], decision["action"]) for decision in decisions}
