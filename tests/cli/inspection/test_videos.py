"""`inspect` on videos."""

import json
from pathlib import Path

import av
import numpy as np
import pytest
from belts import Rider, belt_inspector, carton, film, steady, write_video
from fakes import picture
from typer.testing import CliRunner

from parcelscope import Inspection, Inspector
from parcelscope.cli import app
from parcelscope.digests import file_digest
from parcelscope.video.drawing import COLOURS


@pytest.fixture(autouse=True)
def dock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Inspector, "load", lambda *_: belt_inspector())
    riders = [Rider(carton(barcode="P-1"), -0.2), Rider(carton(damaged=True), -0.6)]
    write_video("belt.MP4", film(riders, steady(2, 0.04)), movflags="+faststart")


def run(*arguments):
    return CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False)


def test_the_table_has_a_row_for_each_parcel():
    result = run("belt.MP4")
    name, _, first, second = result.stdout.splitlines()
    assert (result.exit_code, name) == (0, "belt.MP4")
    assert (first.split()[0], "release" in first, first.endswith("[P-1]"), "hold" in second) == ("1", True, True, True)
    assert "1 hold, 0 review, 1 release" in result.stderr


def test_out_holds_each_parcels_frames_and_the_video_in_their_colours():
    result = run("belt.MP4", "--json", "--out", "results")
    first, _ = map(Inspection.model_validate_json, result.stdout.splitlines())
    stored = [file_digest(path) for path in sorted(Path("results/belt-001").glob("frame-*.jpg"))]
    assert stored == [photo.sha256 for photo in first.photos]
    assert "belt.MP4, parcel 2" in Path("results/index.html").read_text(encoding="utf-8")
    with av.open("results/belt-annotated.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) == 50
    columns = {a: np.nonzero(np.abs(frames[22] - np.array(c)).max(axis=2) < 25)[1] for a, c in COLOURS.items()}
    assert (len(columns["review"]), columns["hold"].max() < 320 < columns["release"].min()) == (0, True)


def test_a_folder_may_hold_photos_videos_and_earlier_results():
    picture().save("photo.png")
    for _ in range(2):
        result = run(".", "--json", "--out", "results")
        passages = [json.loads(line)["passage"] for line in result.stdout.splitlines()]
        assert [passage and passage["source"] for passage in passages] == [None, "belt.MP4", "belt.MP4"]


def test_an_unreadable_video_is_named_and_the_run_goes_on():
    Path("broken.mov").write_bytes(b"nothing")
    result = run("broken.mov", "belt.MP4", "--json")
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 2)
    assert "Error in broken.mov: it is not a video" in result.stderr


def test_a_video_in_which_nothing_passes_says_so():
    write_video("still.mp4", film([], [0] * 5))
    result = run("still.mp4", "--out", "results")
    assert (result.exit_code, "No parcel passed in still.mp4" in result.stderr) == (0, True)


def test_options_for_photos_are_refused():
    result = run("belt.MP4", "--one-scan")
    assert (result.exit_code, "for photos only" in result.stderr) == (2, True)
