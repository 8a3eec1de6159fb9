"""What a person does in a browser, and a network that fails."""

import contextlib
import socket
import socketserver
import threading
from pathlib import Path

from dock import require, wait_for
from playwright.sync_api import Error

from parcelscope.station.access import accounts, credentials
from parcelscope.station.store import tables
from parcelscope.station.web.access import COOKIE

LAPTOP, PHONE = {"width": 1366, "height": 650}, {"width": 360, "height": 640}
AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"


def wait_until_ready(page):
    """Until the page's scripts have run, and it is not being left. A click on a button waits for that by itself."""
    page.locator("html:not([data-loading])").wait_for(state="attached")


def press(page, *keys):
    """One key at a time. Keys with no pause between them would be taken for a barcode scanner's."""
    wait_until_ready(page)
    for key in keys:
        page.keyboard.press(key)
        # The page's own timer ends after the one that acts on the key, however busy the browser is.
        with contextlib.suppress(Error):  # the key may lead to another page
            page.evaluate("new Promise((resolve) => setTimeout(resolve, 100))")


def go_back(page):
    """`page.go_back` waits for an event that Firefox does not always send."""
    page.evaluate("setTimeout(() => history.back())")


def retype(field, text):
    """In Firefox, `fill` adds to a number field's value instead of replacing it."""
    field.press("ControlOrMeta+a")
    field.press_sequentially(text)


@contextlib.contextmanager
def held_back(page, address):
    """The next request to this address waits until the block ends, as on a slow network."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)
    yield
    wait_for(lambda: page.evaluate("1") and held)  # Playwright calls back only during one of its own calls
    held[0].continue_()


@contextlib.contextmanager
def before_its_script(page, path, script="main.js"):
    """Open a page, and hold one of its scripts back until the block ends."""
    with held_back(page, f"**/{script}"):
        page.goto(path, wait_until="commit")
        yield


def add_photos(page, *photos):
    """To the capture form. They are called 1.png, 2.png and so on."""
    files = [{"name": f"{n}.png", "mimeType": "image/png", "buffer": photo} for n, photo in enumerate(photos, start=1)]
    wait_until_ready(page)
    page.get_by_label("Choose photos").set_input_files(files)


def inspect_parcel(page, number, *photos):
    page.get_by_label("Tracking number").fill(number)
    add_photos(page, *photos)
    page.get_by_role("button", name="Inspect").click()


def number_of(case):
    return case["tracking_numbers"][0]["number"]


def log_in(dock, context, url, name):
    """Give a browser a session of this user. One who does not exist yet becomes a reviewer."""
    with dock.station.database.write() as db:
        if name not in {user.name for user in accounts.list_users(db)}:
            accounts.add_user(db, "test", name, "reviewer")
        secret = credentials.issue(db, "session", name)
    context.add_cookies([{"name": COOKIE, "value": secret, "url": url}])


def end_sessions(dock):
    with dock.station.database.write() as db:
        db.execute(tables.credentials.delete().where(tables.credentials.c.kind == "session"))


def check_page(page):
    """In both themes, axe finds nothing against accessibility, and the page does not scroll sideways."""
    require(AXE.is_file(), "axe-core (npm ci)")
    wait_until_ready(page)
    page.evaluate(AXE.read_text())
    can_change_theme = page.context.browser.browser_type.name == "chromium"
    for theme in ("dark", "light") if can_change_theme else ("light",):
        if can_change_theme:
            page.emulate_media(color_scheme=theme)
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((result) => result.violations)")
        found = [f"{rule['id']}: {node['html'][:200]}" for rule in violations for node in rule["nodes"]]
        assert not found, f"{page.url}, {theme}: {found}"
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url


class FaultyNetwork(socketserver.ThreadingTCPServer):
    """A proxy on loopback in front of a station. `fault` is what happens to each POST, until it is set to None.

    "stall": the request goes nowhere, and the connection stays open.
    "lose reply": the station gets the request, and the connection is cut before the reply.
    "cut reply": the reply is cut short inside its body.
    """

    daemon_threads = True
    request_queue_size = 64  # a browser opens many connections at once

    def __init__(self, station_url):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.station = ("127.0.0.1", int(station_url.rpartition(":")[2]))
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.fault = None
        self.faults_met = 0


class _Connection(socketserver.BaseRequestHandler):
    fault = None

    def handle(self):
        with socket.create_connection(self.server.station) as station, contextlib.suppress(OSError):
            threading.Thread(target=self.pass_replies, args=[station], daemon=True).start()
            while data := self.request.recv(65536):
                if data.startswith(b"POST ") and self.server.fault:
                    self.fault = self.server.fault
                    self.server.faults_met += 1
                if self.fault != "stall":
                    station.sendall(data)

    def pass_replies(self, station):
        with contextlib.suppress(OSError):
            while (data := station.recv(65536)) and self.fault != "lose reply":
                if self.fault == "cut reply" and b"{" in data:
                    self.request.sendall(data[: data.index(b"{") + 5])
                    break
                self.request.sendall(data)
            if self.fault != "stall":
                self.request.shutdown(socket.SHUT_RDWR)
