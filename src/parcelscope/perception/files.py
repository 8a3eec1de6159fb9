"""A model folder: its files, its manifest and its version."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from parcelscope.digests import file_digest, short_digest
from parcelscope.disk import require_empty
from parcelscope.perception.errors import ModelError
from parcelscope.perception.manifest import DECODING, Manifest
from parcelscope.perception.released import ReleasedThresholds
from parcelscope.perception.runtime.backbone import backbone_weights

SHIPPED = Path(__file__).parent / "shipped"
GRAPH, HEADS, MANIFEST, BACKBONE = "network.onnx", "heads.safetensors", "manifest.json", "backbone.safetensors"
THRESHOLDS = "thresholds.json"  # version 0.1 wrote this in place of the manifest

Settings = TypeVar("Settings", bound=BaseModel)


@dataclass(frozen=True)
class ModelFolder:
    """Only data is read from it: loading a model runs no code of the folder's."""

    path: Path
    manifest: Manifest
    network: str  # a digest of the graph and its trained weights
    former_version: str | None = None  # for a folder of version 0.1, the model's version there

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises `ModelError` if a file is missing or damaged."""
        try:
            is_released = (path / THRESHOLDS).exists() and not (path / MANIFEST).exists()
            released = _read(path / THRESHOLDS, ReleasedThresholds) if is_released else None
            manifest = released.manifest() if released else _read(path / MANIFEST, Manifest)
            network = short_digest(file_digest(path / GRAPH) + file_digest(path / HEADS))
        except OSError as error:
            raise ModelError(f"{path} is not a model folder: {error.filename}: {error.strerror}") from error
        except ValidationError as error:  # a value that the older file allowed is out of range
            raise ModelError(f"{path / THRESHOLDS} is damaged: {error}") from error
        return cls(path, manifest, network, released.model_version(network) if released else None)

    @property
    def version(self) -> str:
        """A digest of all that can move a result: the network, the manifest and the revision of the decoding."""
        return short_digest(f"{self.network} {self.manifest.model_dump_json()} {DECODING}")

    def backbone(self) -> Path:
        """The backbone's weights: the folder's own copy if it has one, or else the hub's."""
        return backbone_weights(self.manifest.backbone, self.path / BACKBONE)

    def copy(self, out: Path, *, with_backbone: bool = False) -> None:
        """Copy the folder's files to `out`, which must be new or empty. It is no model until it has them all."""
        require_empty(out)
        sources = {path.name: path for path in self.path.iterdir() if path.is_file()}
        if with_backbone:
            sources[BACKBONE] = self.backbone()
        out.mkdir(parents=True, exist_ok=True)
        try:
            for name in sorted(sources, key=lambda name: name in (MANIFEST, THRESHOLDS)):
                shutil.copyfile(sources[name], out / name)
        except BaseException:  # so that it can be tried again, after Ctrl+C or once there is room
            for name in sources:
                (out / name).unlink(missing_ok=True)
            raise


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _read(path: Path, form: type[Settings]) -> Settings:
    try:
        return form.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise ModelError(f"{path} is damaged: {error}") from error
    except ValidationError as error:
        for fault in error.errors():
            if fault["loc"] == ("schema_version",) and fault["type"] == "value_error":
                raise ModelError(f"{path}: {fault['ctx']['error']}") from error
        raise ModelError(f"{path} is damaged: {error}") from error
