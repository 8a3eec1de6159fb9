import shutil

import pytest
from sites import run

from parcelscope.perception import Model, ModelError, files


@pytest.mark.parametrize(
    ("name", "cause"),
    [(files.MANIFEST, "is damaged"), (files.BACKBONE, "is damaged"), (files.GRAPH, "could not be prepared")],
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


def test_a_bundle_that_fails_is_never_a_model_and_can_be_tried_again(tmp_path, monkeypatch):
    def fill_the_disk(source, target, copy=shutil.copyfile):
        with pytest.raises(ModelError, match="is not a model folder"):  # were it killed here
            files.ModelFolder.read(tmp_path)
        copy(source, target)
        if target.name == files.BACKBONE:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", fill_the_disk)
        assert "No space left" in run("bundle", tmp_path).stderr
    assert run("bundle", tmp_path).exit_code == 0
    assert files.ModelFolder.read(tmp_path).backbone() == tmp_path / files.BACKBONE
    assert "is not empty" in run("bundle", tmp_path).stderr
    assert files.ModelFolder.read(tmp_path).version == files.ModelFolder.read(files.SHIPPED).version


@pytest.mark.parametrize("command", ["inspect", "detect"])
def test_a_cache_that_cannot_be_made_is_named_with_the_remedy(tmp_path, monkeypatch, command):
    (tmp_path / "a.jpg").touch()
    monkeypatch.setenv("PARCELSCOPE_CACHE", str(tmp_path / "a.jpg" / "cache"))
    result = run(command, tmp_path / "a.jpg")
    assert result.exit_code == 2
    assert "set PARCELSCOPE_CACHE" in result.stderr
