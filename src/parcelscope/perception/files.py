"""A model folder, and the runnable network that is made from it once and cached."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path
from pydantic import ValidationError

from parcelscope.digests import file_digest, short_digest
from parcelscope.disk import require_empty
from parcelscope.perception.thresholds import Thresholds

SHIPPED = Path(__file__).parent / "shipped"
GRAPH, HEADS, THRESHOLDS, BACKBONE = "network.onnx", "heads.safetensors", "thresholds.json", "backbone.safetensors"

BACKBONE_REPOSITORY = "facebook/dinov2-small"
BACKBONE_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
BACKBONE_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
ASSEMBLY = 2
"""Raised whenever assembly changes, which retires the cached networks."""


class ModelError(RuntimeError):
    """A model that cannot be loaded. The message says what to do."""


@dataclass(frozen=True)
class ModelFolder:
    """Only data is read from it: loading a model runs no code of the folder's."""

    path: Path
    thresholds: Thresholds
    network: str  # a digest of the graph and its trained weights

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            thresholds = Thresholds.model_validate_json((path / THRESHOLDS).read_text(encoding="utf-8-sig"))
            network = short_digest(file_digest(path / GRAPH) + file_digest(path / HEADS))
        except OSError as error:
            raise ModelError(f"{path} is not a model folder: {error.filename}: {error.strerror}") from error
        except UnicodeError as error:
            raise ModelError(f"{path / THRESHOLDS} is damaged: {error}") from error
        except ValidationError as error:
            newer = [
                fault
                for fault in error.errors()
                if fault["loc"] == ("schema_version",) and fault["type"] == "value_error"
            ]
            cause = f": {newer[0]['ctx']['error']}" if newer else f" is damaged: {error}"
            raise ModelError(f"{path / THRESHOLDS}{cause}") from error
        return cls(path, thresholds, network)

    @property
    def version(self) -> str:
        """A digest of what the folder holds. A threshold that a later release adds leaves it, and its calibration."""
        return short_digest(self.network + self.thresholds.model_dump_json(exclude_unset=True))

    def copy(self, out: Path, *, with_backbone: bool = False) -> None:
        """Copy the folder's files to `out`, which must be new or empty. It is no model until it has them all."""
        require_empty(out)
        sources = {path.name: path for path in self.path.iterdir() if path.is_file()}
        if with_backbone:
            sources[BACKBONE] = backbone(self.path)
        out.mkdir(parents=True, exist_ok=True)
        try:
            for name in sorted(sources, key=THRESHOLDS.__eq__):
                shutil.copyfile(sources[name], out / name)
        except BaseException:  # so that it can be tried again, after Ctrl+C or once there is room
            for name in sources:
                (out / name).unlink(missing_ok=True)
            raise

    def runnable(self, *, quantised: bool) -> Path:
        """The whole network. A cached one is named after its content, so damage to it is found and mended."""
        cache = Path(os.environ.get("PARCELSCOPE_CACHE") or user_cache_path("parcelscope"))
        folder = cache / f"{self.network}-{ASSEMBLY}-{'int8' if quantised else 'float'}"
        try:
            return _sound_network(folder) or self._assembled(folder, quantised=quantised)
        except OSError as error:
            raise ModelError(
                f"the model in {self.path} could not be prepared in {cache}: {error}. "
                "If that folder is full or read-only, set PARCELSCOPE_CACHE to another"
            ) from error

    def _assembled(self, folder: Path, *, quantised: bool) -> Path:
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # of many first runs at once, as on a cluster, one works and the others wait
            if found := _sound_network(folder):
                return found
            for left_by_a_killed_run in folder.glob("*/"):
                shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
            # Assembly takes several times the memory of inference, and a process of its own gives that back.
            arguments = map(str, [self.path, backbone(self.path), folder, int(quantised)])
            command = [sys.executable, "-P", "-m", "parcelscope.perception.assembly", *arguments]
            settings = os.environ | {"TMPDIR": str(folder)}
            run = subprocess.run(command, env=settings, capture_output=True, errors="replace", check=False)
            if found := _sound_network(folder):
                return found
        if run.returncode < 0:
            raise OSError(f"signal {-run.returncode} stopped the work, which takes 1 GB of memory")
        raise OSError(run.stderr.strip().rpartition("\n")[2].rstrip("."))


def _has_hash(path: Path, expected: str) -> bool:
    """A file that cannot be read is as damaged as one that reads wrong."""
    try:
        return file_digest(path) == expected
    except OSError:
        return False


def _sound_network(folder: Path) -> Path | None:
    return next((path for path in folder.glob("*.onnx") if _has_hash(path, path.stem)), None)


def backbone(folder: Path | None = None) -> Path:
    """The backbone's weights: the folder's own copy if it has one, or else the hub's, downloaded once."""
    if folder is not None and (own := folder / BACKBONE).exists():
        if not _has_hash(own, BACKBONE_SHA256):
            raise ModelError(f"{own} is damaged, or is not model.safetensors of {BACKBONE_REPOSITORY}")
        return own
    for again in (False, True):
        if _has_hash(path := _from_hub(again=again), BACKBONE_SHA256):
            return path
    raise ModelError(f"the download of {BACKBONE_REPOSITORY} does not have the expected hash")


def _from_hub(*, again: bool) -> Path:
    """The hub's client asks nothing of the network for a revision that it has."""
    from huggingface_hub import constants, hf_hub_download

    try:
        return Path(
            hf_hub_download(BACKBONE_REPOSITORY, "model.safetensors", revision=BACKBONE_REVISION, force_download=again)
        )
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        if isinstance(error, OSError) and error.errno:
            raise ModelError(
                f"the backbone could not be stored in {constants.HF_HUB_CACHE} ({error.strerror}). "
                "Make room there, or set HF_HOME to another folder"
            ) from error
        raise ModelError(
            f"the backbone, {BACKBONE_REPOSITORY}, could not be downloaded ({type(error).__name__}). "
            "On a machine with a network, run `parcelscope bundle DIR`; copy DIR here, and add `--model DIR`."
        ) from error
