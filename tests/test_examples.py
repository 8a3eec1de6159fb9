"""The examples in docstrings. They may use `inspection` and `photo`, and the files front.jpg, back.jpg and belt.mp4.

There is also export/, a COCO data set of four photos, and predictions.json, which finds two of its four parcels.
"""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import pytest
from belts import Rider, carton, film, steady, write_video
from fakes import IDENTITY, ByColour, picture
from labelled import coco, result, scene, write

import parcelscope
from parcelscope import Inspector, pipeline
from parcelscope.photo import read_photo

SOURCE = Path(parcelscope.__file__).parents[1]
MODULES = sorted(
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCE.glob("parcelscope/**/*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


def write_data_set():
    photos = ["P1_top.jpg", "P1_side.jpg", "P2_top.jpg", "P2_side.jpg"]
    for seed, name in enumerate(photos):
        write(f"export/{name}", scene(seed))
    write("export/labels.json", coco(*({"image_id": number} for number in (1, 2, 3, 4)), names=photos))
    write("predictions.json", [result(image_id=1), result(image_id=2)])


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    inspector = Inspector(ByColour(), IDENTITY)
    monkeypatch.setattr(pipeline, "_shipped", lambda: inspector)
    monkeypatch.setattr(Inspector, "load", lambda: inspector)
    monkeypatch.chdir(tmp_path)
    for file in ("front.jpg", "back.jpg"):
        picture().save(file)
    photo = read_photo("front.jpg")
    write_data_set()
    if "video" in name:
        write_video("belt.mp4", film([Rider(carton(), -0.2)], steady(1.5, 0.05)))

    given = {"photo": photo, "inspection": inspector.inspect(photo)}
    outcome = doctest.testmod(import_module(name), extraglobs=given, verbose=False)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_every_public_name_has_an_example():
    assert [name for name in parcelscope.__all__ if ">>> " not in inspect.getdoc(getattr(parcelscope, name))] == []
