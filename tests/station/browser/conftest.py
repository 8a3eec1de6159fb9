"""The station's pages in a browser. A script error or a breach of the content policy fails the test."""

import shutil
import threading

import pytest
from browsing import LAPTOP, PHONE, FaultyNetwork, log_in
from dock import listening, require
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


# Firefox must report to nobody and look nothing up.
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.unified": False,
}


def pytest_generate_tests(metafunc):
    """Chromium runs every test. With --thorough, Firefox runs them too."""
    if "browser" in metafunc.fixturenames:
        names = ["chromium", "firefox"] if metafunc.config.getoption("--thorough") else ["chromium"]
        metafunc.parametrize("browser", names, indirect=True, scope="module")


@pytest.fixture(scope="module")
def browser(request):
    with sync_playwright() as playwright:
        if request.param == "firefox":  # the channel drives an ordinary Firefox, through WebDriver BiDi
            program = require(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
            options = {"channel": "moz-firefox", "firefox_user_prefs": QUIET_FIREFOX}
            yield playwright.firefox.launch(executable_path=program, **options)
        else:
            program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
            yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def network(dock):
    """Every page reaches the station through this proxy."""
    with listening(dock.app) as url, FaultyNetwork(url) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def visit(dock, browser, network):
    """`visit(name)` gives a page in a browser of its own, logged in as that user, or as nobody for None.

    A name that is not a role becomes a new reviewer.
    """
    contexts, errors = [], []

    def visit(name, size=LAPTOP):
        context = browser.new_context(base_url=network.url, viewport=size, has_touch=size == PHONE)
        contexts.append(context)
        if name:
            log_in(dock, context, network.url, name)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        return page

    yield visit
    for context in contexts:
        context.close()
    # A report has no icon, and Firefox complains that the content policy stops it from asking for one.
    assert [error for error in errors if "/favicon.ico" not in str(error)] == []
