from browsing import PHONE, check_page
from dock import DAMAGED, INTACT
from playwright.sync_api import expect


def scan(page, number, photo):
    page.get_by_label("Tracking number").first.fill(number)
    page.get_by_label("Choose photos").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": photo})
    page.get_by_role("button", name="Inspect").click()


def test_a_delivery_from_a_pasted_manifest_to_its_claim(dock, visit):
    phone = visit("operator", PHONE)
    phone.goto("/deliveries/new")
    phone.get_by_label("Reference").fill("Truck <7>")
    phone.get_by_label("Carrier").fill("DHL")
    phone.get_by_label("Or paste").fill("Ours\tTheirs\n11110001\t22220001\n11110002\t22220002")
    expect(phone.locator("#outcome")).to_contain_text("not clear which column")
    phone.get_by_label("Tracking numbers are in").select_option("2")
    expect(phone.locator("#outcome")).to_have_text("2 parcels are expected.")
    check_page(phone)
    phone.get_by_role("button", name="Open the delivery").click()
    phone.wait_for_selector("#delivery")

    desk = visit("admin")
    desk.goto(phone.url)
    phone.get_by_role("link", name="Scan its parcels").click()
    for number, photo, told in (("22220001", DAMAGED, "Expected"), ("999", INTACT, "Not on the manifest")):
        expect(phone.locator("#where summary")).to_have_text("Delivery: Truck <7>")
        scan(phone, number, photo)
        expect(phone.locator("#scan-result")).to_contain_text(told)
        phone.goto("/capture")
    (bad,) = dock.find(tracking="22220001")
    dock.decide(bad, "hold", finding={"condition": "severe"})
    expect(desk.locator(".counts .figure")).to_have_text(["2", "1", "1", "1", "1", "1"])
    check_page(desk)

    desk.on("dialog", lambda dialog: dialog.accept())
    desk.get_by_role("button", name="Close the delivery").click()
    expect(desk.locator("h1")).to_contain_text("Closed")
    phone.reload()
    expect(phone.locator("#where summary")).to_have_text("Delivery and checkpoint")
    desk.get_by_role("button", name="Claim for 2").click()
    desk.wait_for_url("**/claims/*")
    desk.get_by_label("Amount").fill("80.5")
    desk.get_by_role("button", name="Save").click()
    expect(desk.locator("#toast")).to_have_text("Saved.")
    assert dock.get("/api/claims").json()["items"][0]["amount"] == "80.50"
    check_page(desk)


def test_an_admin_chooses_a_webhooks_events(dock, visit):
    page = visit("admin")
    page.goto("/settings/webhooks")
    page.get_by_role("button", name="Add a webhook").click()
    page.get_by_label("Address").fill("http://127.0.0.1:9/")
    page.get_by_label("Closed deliveries").check()
    page.get_by_role("button", name="Add webhook").click()
    expect(page.locator("#secret")).to_be_visible()
    assert dock.get("/api/webhooks").json()[0]["events"] == ["decision.made", "parcel.reopened", "delivery.closed"]
