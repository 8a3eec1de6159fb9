"""The examples in docstrings. They may use `inspection` and `photo`, and the files front.jpg and back.jpg."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import pytest
from fakes import IDENTITY, ByColour, picture

import parcelscope
from parcelscope import Inspector, pipeline
from parcelscope.photo import read_photo

SOURCE = Path(parcelscope.__file__).parents[1]
MODULES = sorted(
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCE.glob("parcelscope/**/*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    inspector = Inspector(ByColour(), IDENTITY)
    monkeypatch.setattr(pipeline, "_shipped", lambda: inspector)
    monkeypatch.setattr(Inspector, "load", lambda: inspector)
    monkeypatch.chdir(tmp_path)
    for file in ("front.jpg", "back.jpg"):
        picture().save(file)
    photo = read_photo("front.jpg")

    given = {"photo": photo, "inspection": inspector.inspect(photo)}
    result = doctest.testmod(import_module(name), extraglobs=given, verbose=False)
    assert result.attempted > 0
    assert result.failed == 0


def test_every_public_name_has_an_example():
    assert [name for name in parcelscope.__all__ if ">>> " not in inspect.getdoc(getattr(parcelscope, name))] == []
