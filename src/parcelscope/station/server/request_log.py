"""A log line for each request. It leaves out the query, the headers and the body, where secrets and users' text are."""

import logging
import re
import sys
import time
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECRET = re.compile(r"(?<=[0-9a-f]{12}_)[\w-]{20,}")  # of a token or a link that was pasted into a path by mistake

log = logging.getLogger(__name__)


def log_to_stdout() -> None:
    """A thread does the writing, so that a paused terminal or a full pipe does not stop the station."""
    lines: SimpleQueue[logging.LogRecord] = SimpleQueue()
    output = logging.StreamHandler(sys.stdout)
    output.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    QueueListener(lines, output).start()
    log.addHandler(QueueHandler(lines))
    log.setLevel(logging.INFO)
    log.propagate = False


def with_request_log(app: ASGIApp) -> ASGIApp:
    """Logs the client's address, the user, the method, the path, the status and the time taken."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), "-"

        async def sending(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, sending)
        finally:
            if scope["type"] == "http":
                log.info("%s %s %d ms", _describe(scope), status, 1000 * (time.perf_counter() - start))

    return wrapped


def _describe(scope: Scope) -> str:
    address = quote(scope["client"][0], safe=":") if scope.get("client") else "-"
    user = scope.get("state", {}).get("user")
    path = SECRET.sub("...", quote(scope["path"]))
    return f'{address} "{user.name if user else "-"}" {scope["method"]} {path[:200]}'
