"""A model folder, and the runnable network that is made from it once and cached."""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path
from pydantic import ValidationError

from parcelscope.perception.thresholds import Thresholds

SHIPPED = Path(__file__).parent / "shipped"
GRAPH, HEADS, THRESHOLDS, BACKBONE = "network.onnx", "heads.safetensors", "thresholds.json", "backbone.safetensors"

BACKBONE_REPOSITORY = "facebook/dinov2-small"
BACKBONE_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
ASSEMBLY = 2
"""Raised whenever assembly changes, which retires the cached networks."""


class ModelError(RuntimeError):
    """A model that cannot be loaded. The message says what to do."""


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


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
            network = _digest(sha256(path / GRAPH) + sha256(path / HEADS))
        except OSError as error:
            raise ModelError(f"{path} is not a model folder: {error.filename}: {error.strerror}") from error
        except (ValidationError, UnicodeError) as error:
            raise ModelError(f"{path / THRESHOLDS} is damaged: {error}") from error
        return cls(path, thresholds, network)

    @property
    def version(self) -> str:
        """A digest of all that decides the scores."""
        return _digest(self.network + self.thresholds.model_dump_json())

    def bundle(self, out: Path) -> None:
        """Copy the folder and the backbone to `out`, which must be new."""
        weights = backbone(self.path)
        shutil.copytree(self.path, out, copy_function=shutil.copyfile)
        shutil.copyfile(weights, out / BACKBONE)

    def runnable(self, *, quantised: bool) -> Path:
        """The whole network. A cached one is named after its content, so damage to it is found and mended."""
        cache = Path(os.environ.get("PARCELSCOPE_CACHE") or user_cache_path("parcelscope"))
        folder = cache / f"{self.network}-{ASSEMBLY}-{'int8' if quantised else 'float'}"
        if (found := _sound_network(folder)) is None:
            # Assembly takes several times the memory of inference, and a process of its own gives that back.
            arguments = map(str, [self.path, backbone(self.path), folder, int(quantised)])
            command = [sys.executable, "-P", "-m", "parcelscope.perception.assembly", *arguments]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            if (found := _sound_network(folder)) is None:
                cause = run.stderr.strip().rpartition("\n")[2]
                raise ModelError(f"the model in {self.path} could not be prepared in {cache}: {cause}")
        return found


def _sound_network(folder: Path) -> Path | None:
    return next((path for path in folder.glob("*.onnx") if sha256(path) == path.stem), None)


def backbone(folder: Path | None = None) -> Path:
    """The backbone's weights: the folder's own copy if it has one, or else the hub's, downloaded once."""
    if folder is not None and (own := folder / BACKBONE).exists():
        if sha256(own) != BACKBONE_SHA256:
            raise ModelError(f"{own} is damaged, or is not model.safetensors of {BACKBONE_REPOSITORY}")
        return own

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(BACKBONE_REPOSITORY, "model.safetensors")
    if isinstance(cached, str) and sha256(Path(cached)) == BACKBONE_SHA256:
        return Path(cached)
    try:
        path = Path(hf_hub_download(BACKBONE_REPOSITORY, "model.safetensors", force_download=isinstance(cached, str)))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise ModelError(
            f"the backbone, {BACKBONE_REPOSITORY}, could not be downloaded ({type(error).__name__}). "
            "On a machine with a network, run `parcelscope bundle DIR`; copy DIR here, and add `--model DIR`."
        ) from error
    if sha256(path) != BACKBONE_SHA256:
        raise ModelError(f"the download of {BACKBONE_REPOSITORY} does not have the expected hash")
    return path
