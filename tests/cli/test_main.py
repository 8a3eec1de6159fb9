"""The program as a shell meets it."""

import os
import subprocess
import sys

import pytest
from fakes import picture

PROGRAM = "import parcelscope.cli as cli; cli.main()"
STAND_IN = "import fakes; fakes.Inspector.load = lambda *_: fakes.Inspector(fakes.ByColour()); "


def shell(*arguments, first="", stdout=subprocess.PIPE, **settings):
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | settings
    line = [sys.executable, "-c", first + PROGRAM, *map(str, arguments)]
    return subprocess.run(line, env=settings, stdout=stdout, stderr=subprocess.PIPE, encoding="cp1252")


def test_help_imports_nothing_heavy():
    result = shell("-h", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Commands:" in result.stdout
    assert "parcelscope.cli" in imported
    assert not imported & {"cv2", "fastapi", "numpy", "onnxruntime", "PIL", "rich", "sqlalchemy", "torch"}


def test_a_name_that_the_terminal_cannot_show_is_spelt_out(tmp_path):
    picture().save(tmp_path / "包é.png")
    result = shell("inspect", tmp_path, first=STAND_IN, PYTHONIOENCODING="cp1252")
    assert (result.returncode, result.stdout.splitlines()[1].split()[0]) == (0, r"\u5305é.png")


def test_an_unset_variable_does_not_mean_the_working_folder():
    result = shell("inspect", "")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is empty" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_and_a_closed_pipe_is_left_quietly():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = shell("--version", stdout=full)
    assert (result.returncode, result.stderr) == (2, "Error: [Errno 28] No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert shell("--version", stdout=writer).stderr == ""
    os.close(writer)
