"""`train` from end to end, at toy size."""

import json
import shutil

import numpy as np
import pytest
from labelled import coco, scene, write
from PIL import Image
from safetensors.numpy import load_file
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.cli.common.samples import SAMPLES
from parcelscope.digests import file_digest
from parcelscope.perception import files
from parcelscope.pipeline import Inspector
from parcelscope.training.adaptation import fine_tuning, plan
from parcelscope.training.adaptation.record import Figure

OUTLINE = {"segmentation": [[20, 10, 120, 10, 120, 90, 20, 90]]}


def train(*arguments):
    return CliRunner().invoke(app, ["train", *map(str, arguments), "--scale", "0.03"])


def changed(parent, child):
    """The parts of the heads in which any bit differs."""
    old, new = (load_file(folder / files.HEADS) for folder in (parent, child))
    return {name.partition(".")[0] for name in old if not np.array_equal(old[name], new[name])}


def outlines(folder):
    names = [write(folder / f"{number}.png", scene(number)).name for number in range(5)]
    write(folder / "labels.json", coco(*({"image_id": number + 1, **OUTLINE} for number in range(5)), names=names))
    return folder


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARCELSCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """A model adapted on outlines, in a run that was stopped once, and what the second start printed."""
    folder = tmp_path_factory.mktemp("adapted")
    arguments = outlines(folder / "site"), "--out", folder / "model"

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fine_tuning, "blend", stop)
        assert train(*arguments).exit_code == 130
    assert not (folder / "model").exists()
    assert "other settings" in train(*arguments, "--seed", "1").stderr
    shutil.copytree(folder / "model.work" / "renders", folder / "renders")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("parcelscope.training.cache.encode", stop)  # nothing is worked out twice
        patch.setattr("parcelscope.training.losses.locating", stop)
        return folder, train(*arguments)


def test_outlines_change_the_locator_and_no_bit_of_the_examiner(adapted):
    folder, result = adapted
    assert result.exit_code == 0, result.output
    assert changed(files.SHIPPED, folder / "model") == {"locator"}
    assert not (folder / "model.work").exists()


def test_the_record_names_the_parent_and_every_photo(adapted):
    folder, result = adapted
    record = json.loads((folder / "model" / "training.json").read_text())
    assert (record["parent"], record["worse_than_parent"]) == (files.ModelFolder.read(files.SHIPPED).version, False)
    assert (len(record["photos"]), len(record["groups"]), len(record["held_out"])) == (4, 4, 1)
    assert {*record["photos"], *record["held_out"]} == set(map(file_digest, (folder / "site").glob("*.png")))
    assert all(text in result.stdout for text in ("parcel mask AP@.5", "held-out photos", "unseen renders"))


def test_the_child_releases_nothing_until_it_is_calibrated(adapted):
    folder, result = adapted
    record = Inspector.load(folder / "model").inspect(SAMPLES / "sound.jpg")
    assert (record.assessment.p_severe, record.recommendation.action) == (None, "review")
    assert "parcelscope calibrate" in result.stderr


def test_condition_folders_teach_the_examiner_and_a_worse_child_says_so(adapted, tmp_path, monkeypatch):
    parent = adapted[0] / "model"
    places = {"train/intact": ["sound"], "train/severe": ["crushed", "torn", "open"], "val/severe": ["wet"]}
    for place, names in places.items():
        for name in names:
            write(tmp_path / "site" / place / f"{name}.png", np.asarray(Image.open(SAMPLES / f"{name}.jpg")))
    rendered = adapted[0] / "renders"
    monkeypatch.setattr(plan, "synthesise", lambda out, count, seed: [count] * bool(shutil.copytree(rendered, out)))
    monkeypatch.setattr(plan, "compare", lambda on, *_: [Figure(name="any", on=on, cases=50, before=0.9, after=0.5)])

    result = train(tmp_path / "site", "--out", tmp_path / "model", "--model", parent)
    assert result.exit_code == 1, result.output
    assert "worse than its parent" in result.stderr
    assert changed(parent, tmp_path / "model") == {"examiner", "typical"}
    old, new = (json.loads((folder / "training.json").read_text()) for folder in (parent, tmp_path / "model"))
    assert new["worse_than_parent"] is True
    assert set(new["photos"]) == {*old["photos"], *map(file_digest, tmp_path.glob("site/train/*/*"))}


@pytest.mark.parametrize(
    ("out", "occupied", "message"),
    [("model", "model", "not empty"), ("model", "model.work", "not empty"), ("site/model", "x", "inside the data set")],
)
def test_nothing_is_overwritten(tmp_path, out, occupied, message):
    precious = write(tmp_path / occupied / "notes.txt", "mine")
    result = train(outlines(tmp_path / "site"), "--out", tmp_path / out)
    assert (result.exit_code, precious.read_text()) == (2, "mine")
    assert message in result.stderr


def test_a_missing_photo_is_named(tmp_path):
    (outlines(tmp_path / "site") / "3.png").unlink()
    result = train(tmp_path / "site", "--out", tmp_path / "model")
    assert result.exit_code == 2
    assert "3.png: is labelled, but the photo was not found" in result.stderr
