"""A new station, from Start to an automatic release, with simulated arrivals."""

import sys
from contextlib import suppress

import pytest
from arrivals import Arrivals
from browsing import PHONE, check_page, inspect_parcel, press, retype, wait_until_ready
from dock import wait_for
from playwright.sync_api import Error, expect

from parcelscope.station.intake import scans
from parcelscope.station.server.background_tasks import background_tasks
from parcelscope.station.trial import adapting

# Stands in for training. It waits for the file `go`, and then writes a copy of the parent with a comparison.
TRAINING = """
import json, pathlib, shutil, sys, time
go, labels, parent, work, out = map(pathlib.Path, sys.argv[1:])
print(json.dumps({"stage": "Outlining", "done": 1, "total": len(list(labels.rglob("*.png")))}), flush=True)
while not go.exists():
    time.sleep(0.1)
shutil.copytree(parent, out, ignore=shutil.ignore_patterns("calibration.json"))
figure = {"name": "Damage AUROC", "on": "site", "cases": 20, "before": 0.8, "after": 0.9}
record = {"parent": "p", "worse_than_parent": False, "photos": [], "groups": [], "figures": [figure]}
(out / "training.json").write_text(json.dumps(record))
"""


@pytest.fixture
def site(dock, tmp_path, monkeypatch):
    return Arrivals(dock, tmp_path / "model", monkeypatch)


def come_back_to(page):
    """Returning to its tab makes a page catch up at once."""
    wait_until_ready(page)
    with suppress(Error):  # it may have caught up by itself just now, and be loading again
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_start_to_an_automatic_release(dock, site, visit, monkeypatch):
    def reaches(stage):
        wait_for(lambda: dock.get("/api/trial").json()["trial"]["stage"] == stage, seconds=180, every=0.5)
        come_back_to(admin)

    monkeypatch.setattr(scans, "draw", lambda: 0.9)
    admin, operator, reviewer = visit("admin"), visit("operator", PHONE), visit("reviewer")
    with background_tasks(dock.station):
        admin.goto("/automation")
        expect(admin.get_by_text("it takes 1,500 checked releases")).to_be_visible()
        retype(admin.get_by_label("At most so many in each 1,000 released"), "100")
        click(admin, "Start the trial")
        expect(admin.get_by_text("Severe parcels: 0 of 30")).to_be_visible()

        operator.goto("/capture")
        operator.get_by_label("Staged parcel").check()
        inspect_parcel(operator, "STAGED1", site.photo(stained=True))
        expect(operator.locator("#result")).to_contain_text("Staged")
        reviewer.goto("/queue/next")
        press(reviewer, "3", "h")
        expect(reviewer.locator("#toast")).to_have_text("Held: STAGED1")
        site.come(30, "intact")
        come_back_to(admin)
        expect(admin.get_by_text("To finish sooner, stage 29 severe parcels")).to_be_visible()
        check_page(admin)

        site.stage(29)
        reaches("proving")
        expect(admin.get_by_text("Checked releases: 0 of 29")).to_be_visible()
        site.come(29, "intact")
        site.stage(30)
        reaches("passed")
        expect(admin.get_by_text("Severe parcels among the checked releases: 0 of 29.").first).to_be_visible()

    for row in ("Inspect everything by hand", "Low light"):
        expect(admin.get_by_role("cell", name=row)).to_be_visible()
    check_page(admin)
    admin.get_by_role("link", name="Read the whole report").click()
    expect(admin.get_by_text("30 of 30", exact=True)).to_be_visible()
    admin.go_back()
    click(admin, "Automate release")
    click(admin, "Approve and turn on")
    expect(admin.get_by_text("On: release")).to_be_visible()

    click(operator, "Next parcel")
    inspect_parcel(operator, "T1", site.photo())
    expect(operator.locator("#result h1")).to_contain_text("T1")
    (case,) = dock.find(tracking="T1")
    assert (case["status"], case["decision"]["decided_by"]) == ("released", "(automation)")
    assert dock.get("/api/dashboard").json()["total"]["inspections"] == 30 + 29 + 1


def test_adapting_says_how_long_it_takes_and_shows_its_progress_and_result(site, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "_can_train", lambda: True)
    monkeypatch.setattr(adapting, "TRAINING_PROCESS", [sys.executable, "-c", TRAINING, tmp_path / "go"])
    site.come(2, "intact")
    page = visit("admin", PHONE)
    page.goto("/automation")
    click(page, "Adapt")
    expect(page.get_by_role("dialog")).to_contain_text(" minutes")
    click(page, "Start adapting")
    expect(page.get_by_role("dialog")).to_contain_text("There is nothing to learn from yet")
    site.come(1, "severe", stained=True)
    try:
        with page.expect_navigation():
            click(page, "Start adapting")
        wait_for(lambda: site.dock.get("/api/adaptation").json()["run"]["done"])
        page.reload()
        expect(page.locator("#adapting")).to_contain_text("Outlining: 1 of 3")
        assert site.dock.call("POST", "/api/adaptation").status_code == 409
    finally:
        (tmp_path / "go").touch()
    wait_for(lambda: site.dock.get("/api/adaptation").json()["run"]["model_id"])
    come_back_to(page)
    expect(page.get_by_role("row", name="Damage AUROC")).to_contain_text("0.900")
    check_page(page)
