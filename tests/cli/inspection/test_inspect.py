import gc
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from fakes import IDENTITY, ByColour, encoded, picture, scan, sighting
from PIL import Image
from typer.testing import CliRunner

from parcelscope import listing, perception
from parcelscope.cli import app
from parcelscope.cli.inspection import table
from parcelscope.evidence import Perception
from parcelscope.photo.extra_pictures import NOT_INSPECTED
from parcelscope.report import pages


class Loadable(ByColour):
    @classmethod
    def load(cls, folder=None, device="cpu"):
        if folder:
            raise perception.ModelError(f"{folder} is not a model folder")
        return cls(Path("model"))


@pytest.fixture(autouse=True)
def dock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(perception, "Model", Loadable)
    Path("model").mkdir()
    IDENTITY.save(Path("model"))
    Path("in/later").mkdir(parents=True)
    picture().save("in/a.png")
    picture(damaged=True).save("in/later/a.png")


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def files(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_json_gives_a_record_a_file_in_order_and_writes_nothing():
    Path("in/b.jpg").write_bytes(b"not a photo")
    Path("in/b.xmp").touch()
    Image.new("RGB", (64, 64)).save("in/c.png")
    before = files()
    result = run("inspect", "in", "gone.jpg", "--json")
    assert [(record["photos"][0]["name"], record["recommendation"]["action"]) for record in records(result)] == [
        ("a.png", "release"),
        ("b.jpg", "review"),
        ("c.png", "review"),
        ("later/a.png", "hold"),
        ("gone.jpg", "review"),
    ]
    assert (result.exit_code, files()) == (1, before)
    assert "Refused b.jpg: it is not an image" in result.stderr
    assert "b.xmp" in result.stderr


def test_the_table():
    result = run("inspect", "in")
    assert result.exit_code == 0
    assert " ".join(result.stdout.splitlines()[2].split()) == "later/a.png 1 - 95.0% hold Predicted: crush."


@pytest.mark.parametrize(("packagings", "shown"), [(["mailer"], "mailer"), (["carton", "mailer"], "mixed")])
def test_the_table_names_the_packaging(packagings, shown):
    inspection = scan(*([replace(sighting(0.1), packaging=packaging)] for packaging in packagings))
    assert f" {shown} " in table.row(inspection, 5)


@pytest.mark.parametrize(("format", "suffix"), [("TIFF", "tif"), ("MPO", "jpg")])
def test_a_file_with_a_damaged_second_page_is_not_released(format, suffix):
    picture().save(f"one.{suffix}", format)
    picture().save(f"two.{suffix}", format, save_all=True, append_images=[picture(damaged=True)])
    one, two = records(run("inspect", f"one.{suffix}", f"two.{suffix}", "--json"))
    assert (one["recommendation"]["action"], two["recommendation"]["action"]) == ("release", "review")
    assert NOT_INSPECTED in two["report"]["text"]


def test_one_scan_with_a_supplied_probability():
    (record,) = records(run("inspect", "in", "--one-scan", "--json", "--p-severe", "0.3", "--source", "X-ray"))
    assert (len(record["photos"]), record["assessment"]["p_severe"]) == (2, 0.3)


def test_results_are_complete_never_overwritten_and_never_inspected():
    Path("in/empty.jpg").touch()
    run("inspect", "in", "--out", "in/results")
    Path("in/results/a/report.pdf").touch()
    first = files("in/results")
    assert {path.name for path in first if path.parent.name == "a-2"} == {
        "record.json",
        "report.html",
        "annotated-1.jpg",
        "labels-1.png",
    }
    assert "the file is empty" in Path("in/results/empty/report.html").read_text(encoding="utf-8")
    assert "data:image/jpeg;base64,/9j/" in Path("in/results/a/report.html").read_text(encoding="utf-8")
    again = run("inspect", "in", "--out", "in/results", "--json")
    assert len(records(again)) == 3
    assert "index-2.html" in again.stderr
    assert first.items() < files("in/results").items()


def test_photos_of_one_name_are_numbered_and_a_long_index_keeps_the_worst(monkeypatch):
    monkeypatch.setattr(pages, "INDEX_ROWS", 2)
    for folder in "xyz":
        Path("in", folder).mkdir()
        picture(damaged=folder == "z").save(f"in/{folder}/a.png")
    run("inspect", "in", "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a", "a-2", "a-3", "a-4", "a-5", "index.html"]
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert re.findall(r'report.html">([^<]+)</a>', page) == ["later/a.png", "z/a.png"]
    assert "5 inspections" in page
    assert "Only the worst 2" in page


def test_nothing_is_kept_for_each_photo(monkeypatch):
    blocks = []

    def perceive(self, photo):
        gc.collect()
        blocks.append(sys.getallocatedblocks())
        return Perception()

    monkeypatch.setattr(Loadable, "perceive", perceive)
    monkeypatch.setattr(listing, "IN_MEMORY_BYTES", 1000)
    for photos in (200, 200, 3000):  # the first run fills the caches
        (folder := Path(str(photos))).mkdir(exist_ok=True)
        for number in range(photos):
            (folder / f"{number}.jpg").touch()
        picture().save(folder / "last.png")  # the only one that the model sees
        assert run("inspect", str(folder), "--json").stdout.count("\n") == photos + 1
    assert blocks[2] - blocks[1] < 1400  # one object a photo would be 2,800


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_stays_text():
    Path(os.fsdecode(b"in/\x1b[2J[red]\n\xff..png")).write_bytes(encoded(picture()))
    result = run("inspect", "in", "--out", "out", "--pdf")
    assert result.exit_code == 0
    assert r"\x1b[2J[red]\n" in result.stdout
    assert {"report.html", "report.pdf"} < {path.name for path in Path("out/_2J_red_").iterdir()}


def test_the_policy_is_applied():
    Path("strict.toml").write_text("min_views_for_release = 2")
    assert "A release needs 2 different views" in run("inspect", "in/a.png", "--policy", "strict.toml").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in", "--policy", "gone.toml"], "gone.toml: cannot be opened"),
        (["in", "--model", "in"], "not a model folder"),
        (["in", "--out", "in/a.png"], "cannot write the results"),
        (["in/a.png", "--p-severe", "0.2"], "--source"),
        (["in", "--p-severe", "0.2", "--source", "scale"], "--one-scan"),
        (["model"], "no photos found"),
        (["in", "--pdf"], "--pdf needs --out"),
        (["in", "--format", "parquet"], "need --ray"),
        (["in", "--out", "s3://dock/results"], "need --ray"),
        (["in", "--ray", "local"], "and --out"),
        (["in", "--ray", "local", "--out", "out", "--one-scan"], "takes only"),
    ],
)
def test_wrong_calls(arguments, cause):
    result = run("inspect", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    for module in ("parcelscope.cli.inspection.archives", "parcelscope.archive.cluster"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    result = run("inspect", "in", "--ray", "local", "--out", "out")
    assert result.exit_code == 2
    assert 'pip install ".[ray]"' in result.stderr


def test_the_demo_says_that_its_pictures_are_renders(monkeypatch):
    for name in ("one", "two"):
        picture().save(f"in/{name}.jpg")
    monkeypatch.setattr("parcelscope.cli.demo.SAMPLES", Path("in"))
    result = run("demo")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 3)
    assert "own renders" in result.stderr
    assert "own renders" in Path("parcelscope-demo/index.html").read_text(encoding="utf-8")
