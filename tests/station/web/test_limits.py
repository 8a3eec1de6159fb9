"""A body that is too large, or that nobody may send, is refused without being read or kept."""

import asyncio
import tracemalloc

import pytest

from parcelscope.photo import MAX_BYTES

CHUNK = b"x" * 50_000
FILE = b'--b\r\ncontent-disposition: form-data; name="photos"; filename="a"\r\n\r\n'
FIELD = b'--b\r\ncontent-disposition: form-data; name="tracking_number"\r\n\r\n'
FORM = {"content-type": "multipart/form-data; boundary=b"}


def endless(dock, path, headers, first=b"", chunk=CHUNK, role="admin"):
    """Send until the station stops reading. Gives the status, the bytes that it took, and its peak of memory."""
    taken, sent = 0, []

    async def receive():
        nonlocal taken
        taken += len(body := chunk if taken else first + chunk)
        assert taken < 2 * MAX_BYTES
        return {"type": "http.request", "body": body, "more_body": True}

    async def send(message):
        sent.append(message)

    headers = headers | ({"authorization": f"Bearer {dock.tokens[role]}"} if role else {})
    scope = {"type": "http", "method": "POST", "path": path, "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    dock.call("POST", path)  # what a first call sets up is not counted
    tracemalloc.start()
    try:
        dock.client.portal.call(asyncio.wait_for, dock.app(scope, receive, send), 300)
        return sent[0]["status"], taken, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/api/inspections", MAX_BYTES),
        ("/api/inspections/x/decisions", 20_000_000),
        ("/api/validations", 20_000_000),
        ("/api/session", 100_000),
    ],
)
def test_a_declared_length_is_refused_unread_and_an_endless_body_at_the_limit(dock, path, limit):
    assert endless(dock, path, FORM | {"content-length": str(limit + 1)}, FILE)[:2] == (413, 0)
    status, taken, peak = endless(dock, path, FORM, FILE)
    assert (status, taken <= limit + 2 * len(CHUNK)) == (413, True)
    assert peak < 25_000_000


@pytest.mark.parametrize(
    ("first", "chunk"), [(FIELD, CHUNK), (b"", FIELD + CHUNK + b"\r\n"), (b"", FILE + CHUNK + b"\r\n")], ids=range(3)
)
def test_long_fields_and_crowds_of_parts_are_not_gathered_in_memory(dock, first, chunk):
    status, taken, _ = endless(dock, "/api/inspections", FORM, first, chunk)
    assert (status, taken < 3_000_000) == (400, True)


def test_nothing_is_read_from_a_caller_without_the_role(dock):
    assert endless(dock, "/api/inspections", FORM, FILE, role=None)[:2] == (401, 0)
    assert endless(dock, "/api/validations", FORM, FILE, role="reviewer")[:2] == (403, 0)
