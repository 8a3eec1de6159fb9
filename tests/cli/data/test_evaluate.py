import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from labelled import coco, result, scene, write
from PIL import Image
from typer.testing import CliRunner

from parcelscope.cli import app

ODD = "<b>[red]\x1b{{7*7}}"
RING = [[20, 10, 120, 10, 120, 90, 20, 90]]


@pytest.fixture(autouse=True)
def _labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [write(f"set/{n}.jpg", scene(n)).name for n in range(4)]
    write(
        "set/labels.json", coco(*({"image_id": n, "segmentation": RING} for n in (1, 2, 3)), names=names, classes=[ODD])
    )
    write("found.json", [result(segmentation=RING), result(image_id=4, score=0.6, segmentation=RING)])


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_json_has_both_figures_for_boxes_and_masks():
    figures = json.loads(run("evaluate set found.json --json").stdout)
    for shape in ("box", "mask"):
        assert (figures[shape]["map_50"], figures[shape]["map_50_95"]) == pytest.approx((34 / 101, 34 / 101))


def test_a_user_can_say_how_classes_are_counted_and_which_splits_count():
    write("yolo/data.yaml", "names: [parcel, tear]")
    for split in ("train", "val"):
        write(f"yolo/{split}/{split}1.jpg", scene()), write(f"yolo/{split}/{split}1.txt", "0 0.35 0.5 0.5 0.8")
    write("found.json", [result(image_id="val1", category_id=1)])
    refused = run("evaluate yolo found.json")
    assert (refused.exit_code, "--first-class-id 1" in refused.stderr) == (2, True)
    for options, expected in (("1", 1), ("0", 0), ("1 --split all", 51 / 101)):
        figures = json.loads(run(f"evaluate yolo found.json --json --first-class-id {options}").stdout)
        assert figures["box"]["map_50"] == pytest.approx(expected)


def test_the_table_and_the_report_keep_text_as_text():
    write("policy.txt", "Whole cartons <only>."), write("none.json", [])
    write("second.json", coco({}, names=["0.jpg"], classes=[ODD]))
    options = "--against none.json --second-labels second.json --labelling-policy policy.txt --semantic"
    shown = run(f"evaluate set found.json --html out/report.html --resamples 100 {options}").stdout
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert all(text in shown for text in ("<b>[red]\\x1b{{7*7}}", "Whole cartons <only>.", "+0.337 (", "mAP@[.5:.95]"))
    assert all(text in page for text in ("&lt;b&gt;[red]", "cartons &lt;only&gt;", "<polyline", "Most disputed"))
    assert not any(text in page for text in ("<b>", "<script", "http:", "https:"))
    assert page.count("data:image/jpeg") == 3 * 3 + 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate found.json set", "the reference comes first"),
        ("evaluate set gone.json", "gone.json: cannot be opened"),
        ("evaluate set found.json --iou 0", "IoU threshold"),
        ("evaluate set found.json --split val", "has no split 'val'"),
        ("evaluate set found.json --map box", "THEIRS=OURS"),
        ("evaluate set found.json --html set/labels.json", "must end in .html"),
        ("compare set/0.jpg none", "is not a PNG"),
        ("dataset convert set --out set/copy", "lies inside set"),
        ("compare 0,0,0,4 0,0,4,4", "no area"),
        ("compare 0,0,4 0,0,4,4", "neither four numbers nor a file"),
        ("compare 0,0,9,9 0,0,4,4 --size 8x6", "outside the 8x6 frame"),
        ("compare gone.png none", "gone.png: cannot be opened"),
        ("dataset split set --out parts --val 0.9 --test 0.9", "add up to 1.8"),
        ("dataset convert set --out set", "not empty"),
        ("dataset leaks set", "no split to check"),
    ],
)
def test_a_wrong_call_is_explained(line, message):
    outcome = run(line)
    assert (outcome.exit_code, message in outcome.stderr) == (2, True)


def test_compare_takes_boxes_and_masks():
    assert json.loads(run("compare -2,1,2,5 -1,1,3,5 --json").stdout)["iou"] == 0.6
    write("a.png", np.eye(4, dtype=np.uint8) * 255), write("b.png", np.ones((4, 4), np.uint8))
    shown = run("compare a.png b.png --picture pair.png").stdout
    assert all(text in shown for text in ("0.250", "oversized", "not a probability"))
    with Image.open("pair.png") as picture:
        assert picture.width > 2 * picture.height
    assert "one of the inputs" in run("compare a.png b.png --picture a.png").stderr
    write("b.png", np.arange(16, dtype=np.uint8).reshape(4, 4))
    assert "not binary" in run("compare a.png b.png").stderr


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_a_split_has_no_leaks_until_a_photo_is_copied(format):
    assert run(f"dataset split set --out parts --to {format}").exit_code == 0
    assert run("dataset leaks parts").exit_code == 0
    next(Path("parts/val/images").iterdir()).write_bytes(next(Path("parts/train/images").iterdir()).read_bytes())
    leaks = run("dataset leaks parts --json")
    assert (leaks.exit_code, json.loads(leaks.stdout)[0]["photos"].keys()) == (1, {"train", "val"})


def test_evaluating_boxes_loads_no_image_library():
    write("alone/labels.json", coco({})), write("none.json", [])
    code = "import sys, parcelscope.cli as c; c.app(standalone_mode=False); print({'cv2', 'PIL'} & set(sys.modules))"
    call = [sys.executable, "-c", code, "evaluate", "alone/labels.json", "none.json", "--json"]
    assert subprocess.run(call, capture_output=True, text=True, check=True).stdout.endswith("set()\n")


def test_shares_that_leave_nothing_for_training_make_no_such_split():
    assert run("dataset split set --out parts --val 0.7 --test 0.3").exit_code == 0
    assert sorted(path.name for path in Path("parts").iterdir()) == ["test", "val"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_that_is_not_unicode_is_reported():
    write("odd/\udcff.png", scene()), write("odd/\udcff.txt", "0 .5 .5 .5 .5"), write("odd/\udcfe.txt", "")
    notes = json.loads(run("evaluate odd odd --json --html report.html").stdout)["notes"]
    assert "\udcfe.txt: skipped" in notes[0]
    assert run("dataset split odd --out parts --val 0 --test 0 --to yolo").exit_code == 0
