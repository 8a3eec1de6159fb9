import shutil

import huggingface_hub
import pytest
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.perception import Model, ModelError, files


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    def cut():
        monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)

    return cut


def test_with_no_network_and_no_cache_the_message_points_to_a_model_folder(tmp_path, monkeypatch, offline):
    monkeypatch.setenv("PARCELSCOPE_CACHE", str(tmp_path))
    offline()
    with pytest.raises(ModelError, match=r"parcelscope bundle DIR.*--model DIR"):
        Model.load()


def test_a_bundle_works_offline_and_a_damaged_cache_is_mended(tmp_path, monkeypatch, offline):
    assert CliRunner().invoke(app, ["bundle", str(tmp_path / "model")]).exit_code == 0
    monkeypatch.setenv("PARCELSCOPE_CACHE", str(tmp_path / "cache"))
    offline()
    assert Model.load(tmp_path / "model").version == files.ModelFolder.read(files.SHIPPED).version
    [cached] = (tmp_path / "cache").rglob("*.onnx")
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-999] + bytes(999))
    Model.load(tmp_path / "model")
    assert cached.read_bytes() == whole


@pytest.mark.parametrize(
    ("name", "cause"),
    [(files.THRESHOLDS, "is damaged"), (files.BACKBONE, "is damaged"), (files.GRAPH, "could not be prepared")],
)
def test_a_damaged_file_is_named(tmp_path, monkeypatch, name, cause):
    monkeypatch.setenv("PARCELSCOPE_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(files.SHIPPED, tmp_path / "model")
    (folder / name).write_bytes(b"\xff not what it should be")
    with pytest.raises(ModelError, match=cause):
        Model.load(folder)


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="is not a model folder"):
        Model.load(tmp_path)
