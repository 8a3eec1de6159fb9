"""Whatever can move a result changes the model's version, and so ends a validation."""

import ast
import shutil
from pathlib import Path

import numpy as np
import pytest

import parcelscope
from parcelscope.digests import short_digest
from parcelscope.perception import files
from parcelscope.perception.manifest import DECODING, Manifest, Thresholds

PACKAGE = Path(parcelscope.__file__).parent
DECODING_CODE = ("perception/decode/*.py", "perception/search/*.py", "perception/doubts.py", "perception/model.py")
DECODING_CODE += ("perception/released.py", "perception/runtime/assembly.py", "photo/views.py")


def steps(path):
    """The operations and numbers in a module, without its names, text and layout."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Constant) and not isinstance(node.value, str):
            yield repr(node.value)
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.operator | ast.cmpop | ast.boolop | ast.unaryop | ast.If | ast.Call):
            yield type(node).__name__


def test_the_decoding_has_not_changed_since_its_revision_was_raised():
    """If your change can move a result, raise DECODING and fit the shipped calibration again. Then update this."""
    code = [sorted(steps(path)) for pattern in DECODING_CODE for path in sorted(PACKAGE.glob(pattern))]
    assert (DECODING, short_digest(repr(code))) == (3, "db4b89730d9e")


def test_a_model_has_at_most_25_tuned_values():
    assert sum(np.size(value) for _, value in Thresholds()) <= 25


@pytest.mark.parametrize("change", [{"precision": "float32"}, {"thresholds": Thresholds(darkest=41)}, "decoding"])
def test_a_change_gives_the_model_another_version(tmp_path, monkeypatch, change):
    folder = shutil.copytree(files.SHIPPED, tmp_path / "model")
    before = files.ModelFolder.read(folder).version
    if change == "decoding":
        monkeypatch.setattr(files, "DECODING", DECODING + 1)
    else:
        files.write_manifest(folder, Manifest(**change))
    assert files.ModelFolder.read(folder).version != before


def test_the_shipped_manifest_states_every_value():
    written = (files.SHIPPED / files.MANIFEST).read_text(encoding="utf-8")
    assert written.strip() == Manifest().model_dump_json(indent=2)
