"""An admin adds a camera, sees it, and draws its zone."""

import pytest
from belts import Rider, carton, film, steady, write_video
from browsing import PHONE, check_page
from cameras import watching
from playwright.sync_api import expect


def test_an_admin_adds_a_camera_and_draws_its_zone(dock, visit, tmp_path):
    belt = write_video(tmp_path / "belt.mp4", film([Rider(carton(damaged=True), -0.2)], steady(1.5, 0.04)))
    with watching(dock):
        page = visit("admin")
        page.goto("/cameras")
        page.get_by_role("button", name="Add a camera").click()
        page.get_by_label("Name").fill("Inbound <b>")
        page.get_by_label("Address").fill("http://127.0.0.1:9/")
        page.get_by_role("button", name="Add camera").click()
        expect(page.get_by_role("alert")).to_contain_text("This is no camera")
        page.get_by_label("Address").fill(str(belt))
        page.get_by_role("button", name="Add camera").click()
        expect(page.get_by_alt_text("What Inbound <b> sees")).to_be_visible()
        check_page(page)

        page.get_by_role("link", name="Inbound <b>").click()
        expect(page.locator("#parcels")).to_contain_text("Hold")
        expect(picture := page.get_by_alt_text("What Inbound <b> sees")).to_be_visible()
        box = picture.bounding_box()
        page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.9 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.3 * box["height"])
        page.mouse.up()
        page.get_by_role("button", name="Save the zone").click()
        expect(page.get_by_role("status")).to_have_text("The zone is saved.")
        assert dock.get("/api/cameras").json()[0]["zone"] == pytest.approx([0.1, 0.3, 0.8, 0.9])
        check_page(page)

        phone = visit("operator", PHONE)
        phone.goto(page.url)
        expect(phone.locator("#zone")).to_be_visible()
        expect(phone.get_by_role("button", name="Save the zone")).to_have_count(0)
        check_page(phone)
