"""Settings, the dashboard and setting a password."""

from datetime import timedelta

from browsing import PHONE, check_page, retype
from dock import DAMAGED, DARK, INTACT
from playwright.sync_api import expect
from shifts import Warehouse
from sites import POLICY, model_folder, proof

from parcelscope.station.runtime.models import add_model
from parcelscope.station.store import now
from parcelscope.station.upkeep import retention

SEVERE_RELEASE = "Cost of a release with severe damage"


def click(place, name):
    place.get_by_role("button", name=name, exact=True).first.click()


def dialog(page):
    return page.get_by_role("dialog").last


def test_a_dropped_zero_is_shown_before_it_is_in_force_and_there_is_a_way_back(dock, visit):
    dock.scan(INTACT)
    page = visit("admin")
    page.goto("/settings/policy")
    retype(page.get_by_label(SEVERE_RELEASE), "4")
    click(page, "See what would change")
    expect(dialog(page)).to_contain_text("up to a 66.7% probability of severe damage. The limit now is 5.13%.")
    check_page(page)
    assert len(dock.get("/api/policy/history").json()) == 1
    click(dialog(page), "Put in force")
    expect(page.get_by_text(f"{SEVERE_RELEASE}: from 40 to 4.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").first.click()
    assert "release = { absent = 0, present = 4 }" in download.value.path().read_text()

    click(page, "Go back to this")
    click(dialog(page), "Put in force")
    expect(page.get_by_label(SEVERE_RELEASE)).to_have_value("40")


def test_the_preview_replays_recent_inspections_and_says_whether_automation_ends(dock, visit, tmp_path):
    dock.set_policy(POLICY)
    dock.call("POST", "/api/validations", files={"record": proof(dock, tmp_path / "site")}).raise_for_status()
    dock.call("PUT", "/api/automation", json={"actions": ["release"]}).raise_for_status()
    page = visit("admin")
    page.goto("/settings/policy")
    page.get_by_label("Longest review queue").fill("30")
    click(page, "See what would change")
    expect(dialog(page)).to_contain_text("Automation stays on")
    click(dialog(page), "Cancel")
    retype(page.get_by_label("Severely damaged on arrival"), "0.01")
    click(page, "See what would change")
    expect(dialog(page)).to_contain_text("Automation will be turned off.")
    expect(dialog(page).get_by_role("row", name="a person found severe").get_by_role("cell")).to_have_text(
        ["Release recommended, though a person found severe damage", "0", "6"]
    )


def test_the_second_of_two_admins_is_told_who_was_first_and_keeps_the_edit(dock, visit):
    page = visit("admin")
    page.goto("/settings/policy?file=true")
    page.get_by_label("The policy, as TOML").fill("base_rate = 0.3")
    click(page, "See what would change")
    expect(dialog(page)).to_be_visible()
    dock.set_policy("base_rate = 0.2")
    click(dialog(page), "Put in force")
    expect(dialog(page).get_by_role("alert")).to_contain_text("admin changed the policy at")
    click(dialog(page), "Cancel")
    asked = []
    page.once("dialog", lambda question: (asked.append(question.type), question.dismiss()))
    page.get_by_role("link", name="Users").click(no_wait_after=True)
    expect(page.get_by_label("The policy, as TOML")).to_have_value("base_rate = 0.3")
    assert dock.get("/api/policy").json()["text"] == "base_rate = 0.2"
    if page.context.browser.browser_type.name == "chromium":  # a driven Firefox answers this question by itself
        assert asked == ["beforeunload"]


def test_retention_says_what_will_be_erased_and_warns_only_then(dock, visit, monkeypatch):
    dock.decide(dock.scan(INTACT, DARK, tracking_number="T1"), "release").raise_for_status()
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=31))
    page = visit("admin")
    page.goto("/settings/retention")
    click(page, "See what would be erased")
    expect(dialog(page)).not_to_contain_text("erase")
    click(dialog(page), "Cancel")
    page.get_by_label("Days for released parcels").fill("30")
    click(page, "See what would be erased")
    expect(dialog(page).get_by_role("link", name="T1")).to_be_visible()
    click(dialog(page), "Save and erase 2 photos")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert dock.get("/api/retention").json() == {"released": 30, "closed": None}


def test_a_webhook_is_added_tested_and_edited(visit):
    page = visit("admin")
    page.goto("/settings/webhooks")
    with Warehouse() as warehouse, warehouse.open():
        click(page, "Add a webhook")
        dialog(page).get_by_label("Address").fill(warehouse.url.replace("//", "//dock:hunter2@"))
        click(dialog(page), "Add webhook")
        expect(page.get_by_label("The signing secret")).to_be_visible()
        warehouse.secret, warehouse.answer = page.get_by_label("The signing secret").input_value(), lambda: 500
        click(page, "Done")
        click(page, "Send a test")
        expect(page.get_by_role("cell", name="The receiver answered 500.")).to_be_visible()
        click(page, "Edit")
        dialog(page).get_by_label("Address").fill(warehouse.url.replace("//", "//dock:***@") + "new")
        with page.expect_navigation():
            click(dialog(page), "Save")
        warehouse.answer = lambda: 204
        click(page, "Send a test")
        expect(page.get_by_role("cell", name="Accepted")).to_be_visible()
    assert "hunter2" not in page.content()
    check_page(page)


def test_a_new_user_sets_a_password_once(visit):
    admin, newcomer = visit("admin"), visit(None, PHONE)
    admin.goto("/settings")
    click(admin, "Add a user")
    dialog(admin).get_by_label("Name").fill("night shift")
    click(dialog(admin), "Add user")
    link = admin.get_by_label("Give this link to night shift").input_value()
    click(admin, "Done")
    expect(admin.get_by_role("listitem").filter(has_text="night shift")).to_contain_text("No password")

    newcomer.goto(link)
    expect(newcomer.get_by_label("Name")).to_have_value("night shift")
    newcomer.get_by_label("Password, at least").fill("correct horse battery")
    (repeated := newcomer.get_by_label("The same password again")).fill("correct horse")
    assert repeated.evaluate("(field) => field.validationMessage") == "The two passwords differ."
    newcomer.get_by_label("Show what I type").check()
    expect(repeated).to_have_attribute("type", "text")
    check_page(newcomer)
    repeated.fill("correct horse battery")
    click(newcomer, "Save and log in")
    newcomer.wait_for_url("/capture")
    newcomer.goto(link)
    expect(newcomer.get_by_role("heading", name="This link no longer works")).to_be_visible()
    expect(newcomer.get_by_label("Password, at least")).to_be_hidden()


def test_the_audit_trail_is_paged_and_filtered(dock, visit):
    for _ in range(55):
        dock.call("POST", "/api/users/operator/tokens", json={"label": "Scanner"}).raise_for_status()
    page = visit("admin")
    page.goto("/settings/audit")
    page.get_by_label("Who").select_option("admin")
    page.get_by_label("What").select_option("token.issued")
    with page.expect_navigation():
        click(page, "Filter")
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_role("listitem")).to_have_count(5)
    page.locator("summary").first.click()
    expect(page.get_by_text("Scanner").first).to_be_visible()


def test_a_model_with_no_calibration_warns_before_it_is_activated(dock, visit, tmp_path):
    add_model(dock.station, "admin", model_folder(tmp_path / "raw", calibrated=False))
    page = visit("admin")
    page.goto("/settings/models")
    click(page, "Activate")
    expect(dialog(page)).to_contain_text("It has no calibration")


def test_the_dashboard_tells_decisions_from_recommendations_and_counts_corrections(dock, visit):
    corrected, agreed, _ = dock.scan(INTACT), dock.scan(DAMAGED), dock.scan(DARK)
    dock.decide(agreed, "hold", reason="Crushed.").raise_for_status()
    first = dock.decide(corrected, "release").json()["id"]
    dock.decide(corrected, "hold", supersedes=first, reason="Wet.", finding={"condition": "severe"}).raise_for_status()
    page = visit("reviewer")
    page.goto("/dashboard")
    expect(page.locator(".tiles .figure")).to_have_text(["3", "2", "1", "50.0%"])
    expect(page.get_by_text("0 released, 2 held")).to_be_visible()
