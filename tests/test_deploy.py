"""What can be checked of deploy/ without a container engine or a running systemd."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml
from dock import require

from parcelscope.cli import app

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNIT = (DEPLOY / "parcelscope.service").read_text()
STATION = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["station"]
SERVE = typer.main.get_command(app).commands["serve"]


def test_systemd_accepts_the_unit(tmp_path):
    program = require(shutil.which("systemd-analyze"), "systemd")
    (unit := tmp_path / "parcelscope.service").write_text(UNIT.replace("/opt/parcelscope", sys.prefix))
    result = subprocess.run([program, "verify", unit], capture_output=True, text=True)
    assert (result.returncode, "parcelscope" in result.stderr) == (0, False), result.stderr


def test_compose_accepts_its_file_only_with_both_passwords():
    if (program := shutil.which("docker-compose")) is None:
        pytest.skip("docker-compose is not installed")

    def accepted(**passwords):
        line = [program, "--env-file", os.devnull, "--file", DEPLOY / "compose.yaml", "config", "--quiet"]
        return subprocess.run(line, env=passwords, capture_output=True).returncode == 0

    assert (accepted(DATABASE_PASSWORD="a", BROKER_PASSWORD="b"), accepted(DATABASE_PASSWORD="a")) == (True, False)


@pytest.mark.parametrize(
    "options",
    [
        json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.MULTILINE)[1])[1:],
        STATION["command"][1:],
        re.search(r"Environment=OPTIONS=(.*)", UNIT)[1].split(),
    ],
)
def test_serve_takes_the_options(options):
    given = SERVE.make_context("serve", options).params
    assert given["lan"] or given["host"] == "0.0.0.0"


def test_the_image_copies_only_files_that_exist_and_does_not_run_as_root():
    copied = [name for line in re.findall(r"^COPY (\w.*)", DOCKERFILE, re.MULTILINE) for name in line.split()[:-1]]
    allowed = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert sorted(copied) == sorted(allowed)
    assert all((ROOT / name).exists() for name in copied)
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001"]
