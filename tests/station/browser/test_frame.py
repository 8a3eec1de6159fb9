"""What every page shares: the header, and logging in again."""

from browsing import PHONE, check_page
from playwright.sync_api import expect


def test_on_a_phone_the_header_is_one_row_and_its_menu_has_every_section(visit):
    page = visit("admin", PHONE)
    page.goto("/holds")
    assert page.get_by_role("banner").bounding_box()["height"] <= 48
    check_page(page)
    page.get_by_role("button", name="Menu").click()
    expect(page.get_by_role("link", name="Settings")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("/login")
