"""The examples in the docstrings of the data set, evaluation and archive packages."""

import doctest
import importlib
from pathlib import Path

import pytest
from labelled import coco, result, scene, write

import parcelscope

SOURCE = Path(parcelscope.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for package in ("archive", "datasets", "evaluation")
    for path in sorted((SOURCE / package).rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]
PHOTOS = ["P1_top.jpg", "P1_side.jpg", "P2_top.jpg", "P2_side.jpg"]


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(PHOTOS):
        write(f"export/{name}", scene(seed))
    write("export/labels.json", coco(*({"image_id": number} for number in (1, 2, 3, 4)), names=PHOTOS))
    write("predictions.json", [result(image_id=1), result(image_id=2)])
    outcome = doctest.testmod(importlib.import_module(module))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
