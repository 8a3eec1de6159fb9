"""The shape editor. What it shows is what is saved, and so what `export` writes."""

import numpy as np
import pytest
from browsing import check_page, press
from dock import DAMAGED
from playwright.sync_api import expect

from parcelscope.geometry import Mask
from parcelscope.station.parcels.cases import load_case
from parcelscope.station.parcels.shapes import final_shapes

PARCEL, CRUSH = (20, 10, 120, 90), (20, 10, 70, 50)  # as the stand-in for the model sees them


@pytest.fixture
def case(dock):
    return dock.scan(DAMAGED, tracking_number="T1")


@pytest.fixture
def page(case, visit):
    page = visit("reviewer")
    page.goto(f"/inspections/{case['id']}")
    press(page, "e")
    return page


def drag(page, *points):
    """Through points in the photo's pixels. With one point, it is a click."""
    on_screen = "(stage, [x, y]) => new DOMPoint(x, y).matrixTransform(stage.getScreenCTM()).toJSON()"
    first, *others = (page.locator("#stage").evaluate(on_screen, point) for point in points)
    page.mouse.move(first["x"], first["y"])
    page.mouse.down()
    for point in others:
        page.mouse.move(point["x"], point["y"])
    page.mouse.up()


def saved_shapes(dock, case, page):
    """Hold the parcel, and check that the boxes that were on show are those that were saved."""
    boxes = "(all) => all.map((g) => g.getBBox()).map(({x, y, width, height}) => [x, y, x + width, y + height])"
    shown = page.locator("#shapes > g").evaluate_all(boxes)
    page.locator(".actions [value=hold]").click()
    expect(page.locator("#toast")).to_have_text("Held: T1")
    with dock.station.database.read() as db:
        shapes = final_shapes(load_case(db, case["id"]), 0)
    assert [list(shape.box) for shape in shapes] == shown
    return shapes


def test_the_kind_for_new_shapes_changes_no_other_and_undo_takes_back_one_step(dock, case, page):
    page.get_by_label("New shapes are").select_option("hole")
    page.get_by_role("radio", name="New box").check()
    drag(page, [90, 60], [110, 80])
    drag(page, [130, 20], [150, 40])
    check_page(page)
    press(page, "z", "z", "y")
    shapes = saved_shapes(dock, case, page)
    assert [(shape.kind, tuple(shape.box), shape.by_person) for shape in shapes] == [
        ("parcel", PARCEL, False),
        ("crush", CRUSH, False),
        ("hole", (90, 60, 110, 80), True),
    ]


def test_a_mask_goes_with_its_box_and_its_kind_and_is_the_same_after_another_save(dock, case, page):
    drag(page, [40, 30])
    drag(page, [40, 30], [80, 60])
    page.get_by_label("Its kind").select_option("wet")
    page.get_by_role("radio", name="Erase").check()
    drag(page, [108, 35], [108, 85])
    _, wet = saved_shapes(dock, case, page)
    left, top, right, bottom = wet.box
    assert (wet.kind, left, top, bottom, wet.mask.box) == ("wet", 60, 40, 80, wet.box)
    assert 95 < right < 108
    assert wet.mask.area == pytest.approx(wet.box.area, rel=0.03)  # a round brush leaves a wavy edge

    page.goto(f"/inspections/{case['id']}")
    press(page, "e", "b")
    drag(page, [130, 20], [150, 40])
    page.get_by_label("Reason, needed").fill("One more.")
    assert saved_shapes(dock, case, page)[1] == wet


def test_a_mask_that_is_wholly_erased_is_gone(dock, case, page):
    drag(page, [40, 30])
    press(page, "x")
    drag(page, *([x, y] for y in range(10, 54, 4) for x in (15, 75)))
    assert [shape.kind for shape in saved_shapes(dock, case, page)] == ["parcel"]


def test_painting_outlives_a_reload(dock, case, page):
    press(page, "a")
    drag(page, [90, 70], [110, 70])
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#restored")).to_be_visible()
    painted = saved_shapes(dock, case, page)[2]
    assert painted.mask.sample([70], [80, 90, 110, 120]).tolist() == [[False, True, True, False]]


def test_captions_never_cover_each_other(dock, case, visit):
    labels = [{"photo": 0, "kind": "tear", "box": [40 + step, 40, 60 + step, 60]} for step in range(4)]
    dock.decide(case, "hold", labels=labels).raise_for_status()
    page = visit("reviewer")
    page.goto(f"/inspections/{case['id']}")
    expect(page.locator("#captions text")).to_have_count(2)
    above, below = sorted(
        (one.bounding_box() for one in page.locator("#captions text").all()), key=lambda box: box["y"]
    )
    assert above["y"] + above["height"] <= below["y"]


def test_the_editor_reads_and_writes_any_mask_as_python_does(page):
    random = np.random.default_rng(0)
    arrays = [random.random(random.integers(1, 60, 2)) < share for share in (0, 0.002, 0.1, 0.5, 0.99, 1) * 10]
    masks = [Mask.from_array(array) for array in arrays]
    script = """async (all) => {
        const { Mask } = await import("/static/review/mask.js");
        return all.map(Mask.fromRle).map((mask) => [mask.toRle(), mask.box]);
    }"""
    assert page.evaluate(script, [mask.rle for mask in masks]) == [
        [mask.rle, mask.box and list(mask.box)] for mask in masks
    ]
