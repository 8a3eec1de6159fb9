"""A slow network, a slow station or a busy browser loses nothing that a person does. Each test forces one order."""

import threading

from browsing import add_photos, before_its_script, held_back
from dock import DAMAGED, INTACT, wait_for
from playwright.sync_api import expect
from shifts import Warehouse

from parcelscope.station.events.webhook_sender import send_due

REFRESH = "import('/static/refresh.js').then(({refresh}) => refresh(location.pathname, 'delivery'))"
# The browser's own storage answers only after `openStorage()`.
SLOW_STORAGE = """
const open = indexedDB.open.bind(indexedDB);
indexedDB.open = (...given) => {
    const late = {};
    window.openStorage = () => {
        const request = open(...given);
        for (const type of ["upgradeneeded", "success"]) {
            request.addEventListener(type, () => Object.assign(late, { result: request.result })[`on${type}`]());
        }
    };
    return late;
};
"""


def can_be_pressed(button):
    under_pointer = """(button) => {
        const { x, y, width, height } = button.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2) === button;
    }"""
    return button.evaluate(under_pointer)


def add_webhook(dock, warehouse):
    hook = dock.call("POST", "/api/webhooks", json={"url": warehouse.url}).json()
    warehouse.secret = hook["secret"]
    return hook["id"]


def open_delivery(dock, visit):
    delivery = dock.deliver("11110001\n11110002", carrier="DHL").json()["id"]
    page = visit("admin")
    page.goto(f"/deliveries/{delivery}")
    return delivery, page


def test_a_button_takes_no_press_until_its_script_has_come(dock, visit):
    page = visit("admin")
    with Warehouse() as warehouse, warehouse.open():
        add_webhook(dock, warehouse)
        button = page.get_by_role("button", name="Send a test")
        with before_its_script(page, "/settings/webhooks", "forms.js"):
            expect(button).to_have_css("opacity", "0.55")
            assert not can_be_pressed(button)
        button.click()
        expect(page.get_by_role("cell", name="Accepted")).to_be_visible()


def test_a_page_that_is_being_left_takes_no_press(visit):
    page = visit("admin")
    page.goto("/settings/webhooks")
    leave_slowly = """async () => {
        const { leave } = await import("/static/api.js");
        leave("#never-loads");
    }"""
    page.evaluate(leave_slowly)
    assert not can_be_pressed(page.get_by_role("button", name="Add a webhook"))


def test_a_slow_test_message_does_not_take_away_a_secret_that_is_shown_once(dock, visit):
    page = visit("admin")
    with Warehouse() as warehouse, warehouse.open():
        add_webhook(dock, warehouse)
        page.goto("/settings/webhooks")
        with held_back(page, "**/test"):
            page.get_by_role("button", name="Send a test").click()
            page.get_by_role("button", name="Add a webhook").click()
            page.get_by_role("dialog").get_by_label("Address").fill(f"{warehouse.url}second")
        expect(page.locator("#toast")).to_have_text("The receiver accepted the test.")
        page.get_by_role("button", name="Add webhook").click()
        expect(page.get_by_label("The signing secret")).to_be_visible()


def test_the_delivery_log_follows_messages_that_are_sent_in_the_background(dock, visit):
    page = visit("admin")
    with Warehouse() as warehouse, warehouse.open():
        id = add_webhook(dock, warehouse)
        dock.decide(dock.scan(DAMAGED), "hold").raise_for_status()
        page.goto("/settings/webhooks")
        expect(page.get_by_text("Not used yet 1 message waiting.")).to_be_visible()
        send_due(dock.station.database, id, threading.Event())
    expect(page.get_by_text("Working 0 messages waiting.")).to_be_visible()
    expect(page.get_by_role("cell", name="Accepted")).to_be_visible()


def test_a_part_is_not_redrawn_under_a_press(dock, visit):
    delivery, page = open_delivery(dock, visit)
    page.get_by_role("link", name="Scan its parcels").hover()
    page.mouse.down()
    dock.scan(INTACT, tracking_number="11110001", delivery=delivery)
    for _ in range(2):  # the first answer has been dealt with before the second comes
        with page.expect_request_finished(lambda request: delivery in request.url):
            page.evaluate(f"void {REFRESH}")
    page.mouse.up()
    page.wait_for_url("/capture*")


def test_a_late_answer_does_not_replace_a_newer_one(dock, visit):
    page = visit("operator")
    page.goto("/capture")
    refresh = "import('/static/refresh.js').then(({refresh}) => refresh('/recent-scans', 'recent'))"
    old, held = dock.call("GET", "/recent-scans", "operator").text, []
    page.route("**/recent-scans", lambda route: held.append(route), times=1)
    page.evaluate(f"void (window.first = {refresh})")
    wait_for(lambda: page.evaluate("1") and held)
    dock.scan(INTACT, tracking_number="T1")
    page.evaluate(refresh)
    held[0].fulfill(body=old, content_type="text/html")
    page.evaluate("window.first")
    assert "T1" in page.locator("#recent").inner_text()


def test_what_is_entered_while_the_browser_opens_its_storage_is_kept(dock, visit):
    dock.set_policy("[required_inspection.attributes]\nservice = ['cold']")
    page = visit("operator")
    page.add_init_script(SLOW_STORAGE)
    page.goto("/capture")
    page.get_by_label("Service").select_option("cold")
    add_photos(page, INTACT)
    page.get_by_label("Tracking number").fill("T")
    page.evaluate("openStorage()")
    expect(page.locator("#draft .previews li")).to_have_count(1)
    page.keyboard.type("1\n")
    expect(page.locator("#result h1")).to_have_text("T1")
    assert dock.find()[0]["intake"]["attributes"] == {"service": "cold"}


def test_a_manifest_that_was_pasted_before_the_scripts_came_is_previewed(visit):
    page = visit("operator")
    with before_its_script(page, "/deliveries/new", "new.js"):
        page.get_by_label("Or paste").fill("11110001\n11110002")
    expect(page.locator("#outcome")).to_have_text("2 parcels are expected.")


def test_a_busy_browser_does_not_take_a_persons_keys_for_a_scanners(dock, visit):
    case = dock.scan(DAMAGED, tracking_number="T1")
    page = visit("reviewer")
    page.goto(f"/inspections/{case['id']}")
    all_at_once = """[..."34h"].forEach((key, place) => {
        const event = new KeyboardEvent("keydown", { key, bubbles: true });
        document.body.dispatchEvent(Object.defineProperty(event, "timeStamp", { value: 300 * place }));
    })"""
    page.evaluate(all_at_once)
    expect(page.locator("#toast")).to_have_text("Held: T1")
    assert dock.again(case)["decision"]["finding"] == {"condition": "severe", "kinds": ["crush"]}
