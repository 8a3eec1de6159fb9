"""Every page is accessible in both themes, and fits a small phone and a small laptop."""

import pytest
from browsing import LAPTOP, PHONE, check_page
from dock import DAMAGED, DARK, INTACT
from fastapi.routing import iter_route_contexts

LONG_NUMBER = "9" + "1234567890" * 4


def plain_paths(dock):
    """Those of the app's pages that need no id. A new page is checked without being listed here."""
    routes = iter_route_contexts(dock.app.routes)
    paths = {route.path for route in routes if "GET" in (route.methods or ()) and "{" not in route.path}
    replies = {path: dock.call("GET", path) for path in sorted(paths) if not path.startswith("/api/")}
    return [path for path, reply in replies.items() if reply.text.lstrip().startswith("<!DOCTYPE html>")]


@pytest.mark.parametrize("size", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_every_page(dock, visit, size):
    dock.scan(INTACT, tracking_number=LONG_NUMBER)
    held = dock.scan(DAMAGED, DARK, tracking_number=LONG_NUMBER)
    dock.decide(held, "hold", reason="x" * 200, finding={"condition": "severe", "kinds": ["crush"]}).raise_for_status()
    queued = dock.scan(DARK, name="x" * 100)
    paths = plain_paths(dock)
    assert {"/capture", "/login", "/queue", "/search", "/dashboard", "/settings"} <= set(paths)

    page = visit("admin", size)
    paths += [f"/inspections/{end}" for end in (held["id"], f"{held['id']}/history", queued["id"], "unknown")]
    for path in paths:
        page.goto(path)
        page.evaluate("for (const part of document.querySelectorAll('details')) part.open = true")
        check_page(page)
