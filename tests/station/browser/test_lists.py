"""The batch of releases, and search."""

from browsing import PHONE, check_page, go_back, number_of
from dock import DAMAGED, INTACT
from playwright.sync_api import expect


def test_an_unticked_parcel_stays_unticked_after_back_though_the_list_has_changed(dock, visit):
    first, *_ = (dock.scan(INTACT, tracking_number=number) for number in ("T1", "T2", "T3"))
    page = visit("reviewer")
    page.goto("/releases")
    page.get_by_label("Release T2").uncheck()
    page.get_by_role("link", name="T2").click()
    page.wait_for_url("/inspections/*")
    dock.decide(first, "release")
    go_back(page)
    expect(page.get_by_label("Release T1")).to_have_count(0)
    page.get_by_role("button", name="Release 1").click()
    expect(page.locator("#toast")).to_have_text("Released 1.")
    expect(page.get_by_label("Release T2")).not_to_be_checked()
    assert [number_of(case) for case in dock.find(status="unconfirmed")] == ["T2"]


def test_a_parcel_that_the_batch_left_is_named_until_that_is_hidden(dock, visit):
    for number in ("T1", "T2"):
        dock.scan(INTACT, tracking_number=number)
    page = visit("reviewer")
    page.goto("/releases")
    dock.scan(DAMAGED, tracking_number="T2")
    page.get_by_role("button", name="Release 2").click()
    expect(page.locator("#toast")).to_have_text("Released 1.")
    page.reload()
    expect(page.locator("#left-out").get_by_role("link")).to_have_text("T2")
    expect(page.get_by_label("Release T2")).to_be_disabled()
    check_page(page)
    page.get_by_role("button", name="Hide this").click()
    expect(page.locator("#left-out")).to_be_hidden()


def test_a_search_that_cannot_be_run_keeps_its_form(dock, visit):
    dock.scan(DAMAGED, tracking_number="T1")
    page = visit("reviewer", PHONE)
    page.goto("/search?tracking=T1&since=2027-02-01&until=2027-01-01")
    expect(page.get_by_role("search").get_by_role("alert")).not_to_be_empty()
    page.get_by_label("From", exact=True).fill("")
    page.get_by_label("To", exact=True).fill("")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".rows").get_by_role("link")).to_have_text(["T1"])
