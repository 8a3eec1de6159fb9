"""The operator's page. Whatever fails, a photo reaches the station once, under its own parcel's number."""

import pytest
from browsing import (
    PHONE,
    add_photos,
    before_its_script,
    check_page,
    end_sessions,
    go_back,
    inspect_parcel,
    log_in,
    number_of,
)
from dock import DAMAGED, DARK, INTACT, wait_for
from playwright.sync_api import expect

from parcelscope.station.store.trail import sha256

PASSWORD = "correct horse battery"


@pytest.fixture
def page(visit):
    page = visit("operator", PHONE)
    page.goto("/capture")
    return page


def instruction(page):
    return page.locator("#result .instruction")


def previews(page):
    return page.locator("#draft .previews li")


def stored(dock):
    """Each scan's number and photos, oldest first."""
    scans = dock.find(order="oldest")
    return [(number_of(scan), [photo["sha256"] for photo in scan["photos"]]) for scan in scans]


def next_parcel(page):
    page.get_by_role("button", name="Next parcel").click()


def test_the_operator_is_told_what_to_do_and_later_sees_what_was_decided(dock, page):
    expect(page.get_by_role("button", name="Inspect")).to_be_in_viewport(ratio=1)
    inspect_parcel(page, "T1", DAMAGED)
    expect(instruction(page)).to_have_text("Set it aside. It looks crushed, and a reviewer will check it.")
    expect(instruction(page)).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Next parcel")).to_be_in_viewport(ratio=1)
    check_page(page)
    next_parcel(page)
    expect(page.get_by_label("Tracking number")).to_have_value("")
    expect(previews(page)).to_have_count(0)

    dock.decide(dock.find()[0], "hold")
    page.reload()
    expect(page.locator("#recent li")).to_contain_text(["On hold"])
    page.get_by_role("link", name="T1").click()
    expect(instruction(page)).to_have_text("Keep it aside. It was put on hold by reviewer.")
    go_back(page)
    expect(page.get_by_role("button", name="Inspect")).to_be_visible()


def test_a_draft_outlives_a_reload_and_a_file_that_is_no_photo(dock, page):
    dock.set_policy("[required_inspection.attributes]\nservice = ['<i>cold  chain\"']")
    page.reload()
    page.get_by_label("Tracking number").fill("T1")
    page.get_by_label("Service").select_option(index=1)
    page.get_by_label("Choose photos").set_input_files({"name": "a.pdf", "mimeType": "application/pdf", "buffer": b"%"})
    expect(page.locator("#draft [role=alert]")).to_contain_text("a.pdf is not a photo, so it was left out. Take a")
    add_photos(page, INTACT, DAMAGED)
    expect(previews(page)).to_have_count(2)
    check_page(page)

    page.reload()
    expect(page.get_by_label("Tracking number")).to_have_value("T1")
    page.get_by_role("button", name="Remove 2.png").click()
    page.get_by_role("button", name="Inspect").click()
    expect(instruction(page)).to_contain_text("Set it aside.")
    assert stored(dock) == [("T1", [sha256(INTACT)])]
    assert dock.find()[0]["intake"]["attributes"] == {"service": '<i>cold  chain"'}


def test_a_silent_network_times_out_while_the_operator_goes_on(dock, network, page):
    page.clock.install()
    page.reload()
    network.fault = "stall"
    inspect_parcel(page, "T1", DAMAGED)
    expect(page.locator("#sending progress")).to_be_visible()
    check_page(page)
    next_parcel(page)
    page.get_by_label("Tracking number").fill("T2")
    add_photos(page, INTACT)
    expect(previews(page)).to_have_count(1)

    wait_for(lambda: network.faults_met)
    network.fault = None
    page.clock.fast_forward("02:00")
    expect(page.locator("#arrivals")).to_have_text("Earlier parcel T1: Set it aside.")
    expect(page.locator("#result")).to_be_hidden()
    expect(page.get_by_label("Tracking number")).to_have_value("T2")
    page.get_by_role("button", name="Inspect").click()
    expect(instruction(page)).to_contain_text("Put it with the good parcels.")
    assert stored(dock) == [("T1", [sha256(DAMAGED)]), ("T2", [sha256(INTACT)])]


@pytest.mark.parametrize("fault", ["stall", "lose reply", "cut reply"])
def test_a_failed_upload_and_a_reload_give_one_inspection(dock, network, page, fault):
    network.fault = fault
    inspect_parcel(page, "T1", INTACT)
    if fault != "stall":
        expect(page.locator("#sending")).to_contain_text("The station did not answer. The scan is kept")
    expect(page.locator("#unsent")).to_have_text("1 unsent")
    wait_for(lambda: network.faults_met)
    network.fault = None
    page.reload()
    expect(page.locator("#recent")).to_contain_text("T1")
    expect(page.locator("#unsent")).to_be_hidden()
    assert stored(dock) == [("T1", [sha256(INTACT)])]


def test_a_stalled_scan_can_be_cancelled(dock, network, page):
    network.fault = "stall"
    inspect_parcel(page, "T1", INTACT)
    wait_for(lambda: page.evaluate("1") and network.faults_met)
    network.fault = None
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel this scan").click()
    inspect_parcel(page, "T2", INTACT)
    expect(instruction(page)).to_be_visible()
    assert stored(dock) == [("T2", [sha256(INTACT)])]


def test_after_the_session_ends_the_operator_logs_in_on_the_spot(dock, page):
    link = dock.call("POST", "/api/users/operator/links").json()["secret"]
    dock.client.post(
        "/api/password", json={"secret": link, "name": "operator", "password": PASSWORD}
    ).raise_for_status()
    end_sessions(dock)
    inspect_parcel(page, "T1", INTACT)
    page.get_by_label("Your password").fill(PASSWORD)
    check_page(page)
    page.get_by_role("button", name="Log in and go on").click()
    expect(instruction(page)).to_contain_text("Put it with the good parcels.")
    assert stored(dock) == [("T1", [sha256(INTACT)])]


def test_a_refused_photo_is_taken_out_and_the_rest_is_kept(dock, page):
    inspect_parcel(page, "T1", INTACT, DAMAGED[:60])
    expect(page.locator("#sending")).to_contain_text("2.png")
    page.get_by_role("button", name="Correct it").click()
    expect(previews(page)).to_have_count(1)
    expect(page.get_by_label("Tracking number")).to_have_value("T1")
    add_photos(page, DAMAGED)
    page.get_by_role("button", name="Inspect").click()
    expect(instruction(page)).to_contain_text("Set it aside.")
    assert stored(dock) == [("T1", [sha256(INTACT), sha256(DAMAGED)])]


def test_a_retake_keeps_the_number_and_the_damaged_view_and_lends_nothing_to_the_next_parcel(dock, page):
    inspect_parcel(page, "T1", DAMAGED, DARK)
    expect(instruction(page)).to_contain_text("crushed, and a reviewer will check it. First take view 2 again.")
    expect(page.locator("#result figure").first).to_contain_text("View 2: The photo is too dark")
    page.get_by_label("Retake view 2").set_input_files({"name": "new.png", "mimeType": "image/png", "buffer": INTACT})
    expect(page.get_by_alt_text("View 2, new.png")).to_be_visible()
    expect(instruction(page)).to_contain_text("It looks crushed")
    (queued,) = dock.find(status="queued")
    assert number_of(queued) == "T1"
    assert [photo["sha256"] for photo in queued["photos"]] == [sha256(DAMAGED), sha256(INTACT)]

    next_parcel(page)
    add_photos(page, INTACT)
    page.get_by_role("button", name="Inspect").click()
    expect(page.locator("#result")).to_contain_text("No tracking number was read")
    page.get_by_label("Number to add").fill("1Z999AA10123456785")
    expect(page.locator("#added-warning")).to_contain_text("check digit")
    check_page(page)
    page.get_by_label("Number to add").fill("1Z999AA10123456784")
    page.keyboard.press("Enter")
    expect(page.locator("#result h1")).to_have_text("1Z999AA10123456784")


def test_a_barcode_scanner_starts_the_next_parcel_and_never_renames_another(dock, page):
    add_photos(page, INTACT)
    page.keyboard.type("T1\n")
    expect(instruction(page)).to_be_visible()
    page.keyboard.type("1Z999AA10123456785\n")
    expect(page.locator("#number-warning")).to_contain_text("check digit")
    page.keyboard.type("T2\n")
    add_photos(page, DAMAGED)
    page.keyboard.type("T3\n")
    expect(page.locator("#draft [role=alert]")).to_contain_text("These photos were taken under the number T2")
    assert stored(dock) == [("T1", [sha256(INTACT)])]


def test_the_photo_past_the_limit_is_named_before_anything_is_sent(page):
    add_photos(page, *[INTACT] * 25)
    expect(page.locator("#draft [role=alert]")).to_have_text("25.png was left out: a scan has at most 24 photos.")
    expect(previews(page)).to_have_count(24)


def test_the_next_shift_can_send_what_the_last_one_left(dock, network, page):
    network.fault = "stall"
    inspect_parcel(page, "T1", INTACT)
    expect(page.locator("#unsent")).to_have_text("1 unsent")
    page.goto("/health")
    network.fault = None
    log_in(dock, page.context, network.url, "ana")
    page.goto("/capture")
    expect(page.locator("#others")).to_contain_text("operator left 1 scan unsent in this browser.")
    page.get_by_role("button", name="Send as mine").click()
    expect(page.locator("#recent")).to_contain_text("T1")
    assert stored(dock) == [("T1", [sha256(INTACT)])]


def test_what_was_entered_before_the_scripts_arrived_is_kept(dock, page):
    with before_its_script(page, "/capture"):
        page.get_by_label("Tracking number").fill("T1")
        page.get_by_label("Choose photos").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": INTACT})
    expect(previews(page)).to_have_count(1)
    page.get_by_role("button", name="Inspect").click()
    expect(instruction(page)).to_be_visible()
    assert stored(dock) == [("T1", [sha256(INTACT)])]
