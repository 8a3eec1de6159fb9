"""Deciding: keys, refusals, two reviewers, and work that is not saved yet."""

from browsing import before_its_script, check_page, go_back, press
from dock import DAMAGED, DARK, INTACT
from playwright.sync_api import expect


def heading(page):
    return page.get_by_role("heading", level=1)


def test_keys_decide_and_a_refusal_is_in_sight(dock, visit):
    case = dock.scan(DAMAGED, INTACT, tracking_number="T1")
    dock.scan(DARK, tracking_number="T2")
    page = visit("reviewer")
    page.goto("/queue")
    press(page, "n")
    expect(heading(page)).to_contain_text("T1")
    for part in (page.locator("#stage"), page.locator(".actions")):
        expect(part).to_be_in_viewport(ratio=1)
    press(page, "v")
    expect(page.get_by_role("button", name="View 2")).to_have_attribute("aria-pressed", "true")

    key_down = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    page.evaluate(f"[...'R47H'].forEach({key_down})")
    expect(page.locator("#toast")).to_contain_text("as fast as a barcode scanner's")
    page.keyboard.type("34")  # two keys are a person's, however quick
    expect(page.get_by_role("checkbox", name="Crush")).to_be_checked()
    press(page, "r")
    refusal = page.locator("#decide [role=alert]")
    expect(refusal).to_contain_text("needs a reason")
    for part in (refusal, page.locator(".actions")):
        expect(part).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Reason, needed")).to_be_focused()
    check_page(page)

    press(page, "Escape", "h")
    expect(heading(page)).to_contain_text("T2")
    (ruling,) = dock.again(case)["decisions"]
    assert (ruling["action"], ruling["labels"]) == ("hold", None)
    assert ruling["finding"] == {"condition": "severe", "kinds": ["crush"]}


def test_two_reviewers_get_two_parcels_and_the_loser_of_a_conflict_keeps_the_work(dock, visit):
    first, _ = (dock.scan(DAMAGED, tracking_number=number) for number in ("T1", "T2"))
    ana, ben = visit("ana"), visit("ben")
    for page, number in ((ana, "T1"), (ben, "T2")):
        page.goto("/queue/next")
        expect(heading(page)).to_contain_text(number)

    ben.goto(f"/inspections/{first['id']}")
    expect(ben.locator("#reserved")).to_have_text("ana is reviewing this parcel now.")
    press(ben, "3")
    press(ana, "2", "h")
    expect(ana.locator("#toast")).to_have_text("Held: T1")
    press(ben, "h")
    expect(ben.locator("#conflict")).to_contain_text("ana has already decided: hold. Found: minor.")
    check_page(ben)
    ben.get_by_role("button", name="Show what changed").click()
    expect(heading(ben)).to_contain_text("On hold")
    expect(ben.get_by_role("radio", name="Severe")).to_be_checked()
    ben.get_by_label("Reason, needed").fill("The wall is through.")
    ben.get_by_role("button", name="Keep on hold").click()
    expect(ben.locator("#toast")).to_have_text("Held: T1")
    assert [ruling["finding"]["condition"] for ruling in dock.again(first)["decisions"]] == ["minor", "severe"]


def test_a_decision_whose_reply_was_lost_can_be_sent_again(dock, network, visit):
    case = dock.scan(DAMAGED, tracking_number="T1")
    page = visit("reviewer")
    page.goto(f"/inspections/{case['id']}")
    network.fault = "lose reply"
    press(page, "h")
    expect(page.locator("#decide [role=alert]")).to_contain_text("The station did not answer")
    network.fault = None
    press(page, "h")
    expect(page.locator("#toast")).to_have_text("Held: T1")
    assert len(dock.again(case)["decisions"]) == 1


def test_the_second_half_of_a_double_click_does_not_decide_the_next_parcel(dock, visit):
    case = dock.scan(DARK, tracking_number="T1")
    page = visit("reviewer")
    page.goto("/queue/next")
    page.get_by_role("button", name="Release").dispatch_event("click", {"detail": 2})
    page.get_by_role("button", name="Hold").click()
    expect(page.locator("#toast")).to_have_text("Held: T1")
    assert len(dock.again(case)["decisions"]) == 1


def test_skip_asks_about_unsaved_work_and_the_parcel_does_not_come_back(dock, visit):
    for number in ("T1", "T2", "T3"):
        dock.scan(DAMAGED, tracking_number=number)
    page = visit("reviewer")
    page.goto("/queue/next")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, "2", "n")
    expect(page.get_by_role("radio", name="Minor")).to_be_checked()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "n")
    expect(heading(page)).to_contain_text("T2")
    press(page, "h")
    expect(heading(page)).to_contain_text("T3")


def test_after_back_the_switches_agree_with_the_picture(dock, visit):
    page = visit("reviewer")
    page.goto(f"/inspections/{dock.scan(DAMAGED)['id']}")
    press(page, "d")
    expect(page.locator("#shapes .damage")).to_have_count(0)
    page.get_by_role("link", name="Search").click()
    page.wait_for_url("/search")
    go_back(page)
    expect(page.locator("#shapes .damage")).to_have_count(1)
    expect(page.get_by_role("checkbox", name="Damage")).to_be_checked()


def test_a_closed_hold_is_corrected_without_reopening_it(dock, visit):
    case = dock.scan(DAMAGED, tracking_number="T1")
    dock.decide(case, "hold", closes_hold=True, reason="Returned.", supersedes=dock.decide(case, "hold").json()["id"])
    page = visit("reviewer")
    page.goto(f"/inspections/{case['id']}")
    press(page, "3")
    page.get_by_label("Reason, needed").fill("It was worse.")
    page.get_by_role("button", name="Save, and keep it closed").click()
    expect(page.locator("#toast")).to_have_text("Closed: T1")
    corrected = dock.again(case)
    assert (corrected["status"], corrected["decision"]["finding"]["condition"]) == ("closed", "severe")


def test_a_release_goes_only_past_scans_that_the_reviewer_was_shown(dock, visit):
    case = dock.scan(INTACT, tracking_number="T1")
    page = visit("reviewer")
    page.goto(f"/inspections/{case['id']}")
    dock.scan(DAMAGED, tracking_number="T1")
    press(page, "r")
    page.get_by_role("button", name="Show what changed").click()
    expect(page.get_by_role("link", name="Open it")).to_be_in_viewport()
    assert dock.again(case)["decision"] is None
    page.get_by_label("Reason, needed").fill("The other scan is of another parcel.")
    page.get_by_role("button", name="Release").click()
    expect(page.locator("#toast")).to_have_text("Released: T1")


def test_a_reason_that_was_typed_before_the_scripts_arrived_is_kept(dock, visit):
    case = dock.scan(DAMAGED, tracking_number="T1")
    page = visit("reviewer")
    with before_its_script(page, f"/inspections/{case['id']}"):
        page.get_by_label("Reason, needed").fill("It is print.")
    page.get_by_role("button", name="Release").click()
    expect(page.locator("#toast")).to_have_text("Released: T1")
