"""The whole network, assembled from a model folder once and then kept in the user's cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from parcelscope.perception.errors import ModelError
from parcelscope.perception.files import ModelFolder
from parcelscope.perception.runtime.backbone import has_digest

ASSEMBLY = 4
"""Raised whenever assembly changes, which retires the cached networks."""


def runnable(model: ModelFolder, *, quantised: bool) -> Path:
    """The network's file. A cached one is named after its content, so damage to it is found and mended."""
    cache = Path(os.environ.get("PARCELSCOPE_CACHE") or user_cache_path("parcelscope"))
    folder = cache / f"{model.network}-{ASSEMBLY}-{'int8' if quantised else 'float'}"
    try:
        return _sound_network(folder) or _assembled(model, folder, quantised=quantised)
    except OSError as error:
        raise ModelError(
            f"the model in {model.path} could not be prepared in {cache}: {error}. "
            "If that folder is full or read-only, set PARCELSCOPE_CACHE to another"
        ) from error


def _assembled(model: ModelFolder, folder: Path, *, quantised: bool) -> Path:
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):  # of many first runs at once, as on a cluster, one works and the others wait
        if found := _sound_network(folder):
            return found
        for left_by_a_killed_run in folder.glob("*/"):
            shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
        # Assembly takes several times the memory of inference, and a process of its own gives that back.
        arguments = map(str, [model.path, model.backbone(), folder, int(quantised)])
        command = [sys.executable, "-P", "-m", "parcelscope.perception.runtime.assembly", *arguments]
        settings = os.environ | {"TMPDIR": str(folder)}
        run = subprocess.run(command, env=settings, capture_output=True, errors="replace", check=False)
        if found := _sound_network(folder):
            return found
    if run.returncode < 0:
        raise OSError(f"signal {-run.returncode} stopped the work, which takes 1 GB of memory")
    raise OSError(run.stderr.strip().rpartition("\n")[2].rstrip("."))


def _sound_network(folder: Path) -> Path | None:
    return next((path for path in folder.glob("*.onnx") if has_digest(path, path.stem)), None)
