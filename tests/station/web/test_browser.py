"""The whole journey, in Chromium."""

import shutil

import pytest
from dock import DAMAGED, DARK, INTACT, listening, require
from playwright.sync_api import expect, sync_playwright
from sites import POLICY, proof

from parcelscope.geometry import Mask
from parcelscope.station.access.passwords import first_link

expect.set_options(timeout=20_000)


@pytest.fixture
def page(dock):
    """Logged in as the first admin. A script error or a breach of the content policy fails the test."""
    program, errors = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium"), []
    with listening(dock.app) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(base_url=url)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto(f"/welcome#{first_link(dock.station.database)}")
        page.get_by_label("Name").fill("chief")
        page.get_by_label("Password").fill("correct horse battery")
        page.keyboard.press("Enter")
        page.wait_for_url("/queue")
        yield page
    assert errors == []


def press(page, key):
    """As a person does: a key with others close beside it is taken for a barcode scanner's."""
    page.wait_for_load_state()
    page.wait_for_timeout(150)
    page.keyboard.press(key)
    page.wait_for_timeout(150)


def drag(page, start, end):
    """Between two points in the photo's pixels."""
    on_screen = "(stage, [x, y]) => new DOMPoint(x, y).matrixTransform(stage.getScreenCTM()).toJSON()"
    first, last = (page.locator("#stage").evaluate(on_screen, point) for point in (start, end))
    page.mouse.move(first["x"], first["y"])
    page.mouse.down()
    page.mouse.move(last["x"], last["y"], steps=3)
    page.mouse.up()


def test_from_capture_to_the_record(dock, page):
    page.goto("/capture")
    for number, photo, result in (("T1", INTACT, "Release"), ("T2", DAMAGED, "Hold"), ("T3", DARK, "Take it again")):
        page.get_by_label("Tracking number").fill(number)
        page.set_input_files("#files", {"name": "a.png", "mimeType": "image/png", "buffer": photo})
        expect(page.locator("#result .figure")).to_have_count(0)  # the last parcel's is gone
        page.get_by_role("button", name="Inspect").click()
        expect(page.locator("#result .figure").first).to_contain_text(result)

    page.goto("/queue")
    press(page, "n")
    expect(page.locator("h1")).to_contain_text("T2")
    press(page, "d")
    expect(page.locator("#predicted .damage")).to_be_hidden()
    press(page, "e")
    drag(page, [70, 50], [80, 60])  # the damage's corner
    page.get_by_label("Paint").check()
    drag(page, [72, 30], [76, 30])
    press(page, "3")
    page.get_by_role("checkbox", name="Crush").check()
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("needs a reason")
    press(page, "Escape")
    press(page, "h")
    expect(page.locator("h1")).to_contain_text("T3")
    ruling = dock.find(tracking="T2")[0]["decision"]
    parcel, damage = ruling["labels"]
    assert (ruling["finding"], parcel["mask"]) == ({"condition": "severe", "kinds": ["crush"]}, None)
    assert damage["box"] == pytest.approx([20, 10, 80, 60], abs=2)
    assert Mask.from_rle(damage["mask"]).sample([30], [30, 75, 110]).tolist() == [[True, True, False]]

    page.wait_for_load_state()
    page.evaluate(
        "for (const key of 'R47H') document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    page.wait_for_timeout(200)
    assert dock.decide(dock.find(tracking="T3")[0], "hold").status_code == 201  # a scanner's R decided nothing
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("reviewer has already decided hold")

    dock.scan(INTACT, tracking_number="T4")
    page.goto("/releases")
    page.get_by_label("Release T4").uncheck()
    page.get_by_role("button", name="Release 1").click()
    expect(page.locator("#toast")).to_have_text("Released 1.")
    expect(page.get_by_label("Release T4")).not_to_be_checked()
    page.goto("/holds")
    page.get_by_role("link", name="T2").click()
    page.get_by_label("Reason").fill("Returned to the sender.")
    page.get_by_role("button", name="Close without release").click()
    expect(page.locator("#toast")).to_have_text("Closed: T2")

    page.goto("/settings")
    page.get_by_label("New user's name").fill("night shift")
    page.get_by_role("button", name="Add user").click()
    expect(page.locator("dialog")).to_be_visible()
    link = page.locator("dialog input").input_value()

    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/capture", "/holds", "/search", "/dashboard", "/settings", f"/inspections/{ruling['inspection_id']}"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("/login")

    page.goto(link)
    expect(page.get_by_label("Name")).to_have_value("night shift")
    page.get_by_label("Password").fill("correct horse battery")
    page.keyboard.press("Enter")
    page.wait_for_url("/capture")
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_a_chosen_attribute_reaches_the_policy_and_only_a_retake_keeps_its_number(dock, page):
    dock.set_policy("[required_inspection.attributes]\nservice = ['<i>cold  chain\"']")
    page.goto("/capture")
    for photo, result, kept in ((INTACT, "Review", ""), (DARK, "Take it again", "T1")):
        page.get_by_label("Tracking number").fill("T1")
        page.get_by_label("Service").select_option(index=1)
        page.set_input_files("#files", {"name": "a.png", "mimeType": "image/png", "buffer": photo})
        page.get_by_role("button", name="Inspect").click()
        expect(page.locator("#result .figure").first).to_contain_text(result)
        expect(page.get_by_label("Tracking number")).to_have_value(kept)


def test_an_admin_submits_a_validation_and_turns_automation_on(dock, page, tmp_path):
    dock.set_policy(POLICY)
    (tmp_path / "validation.json").write_text(proof(dock, tmp_path / "site"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/settings")
    page.get_by_role("link", name="Models and automation").click()
    expect(page.get_by_role("button", name="Automate")).to_have_count(0)
    page.get_by_label("A validation.json").set_input_files(tmp_path / "validation.json")
    page.get_by_role("button", name="Submit").click()
    page.get_by_role("button", name="Automate release").click()
    expect(page.get_by_text("On: release")).to_be_visible()
    page.get_by_role("button", name="Turn off").click()
    expect(page.get_by_text("Off", exact=True)).to_be_visible()
    assert dock.scan(INTACT)["decision"] is None
