"""Looks and their frozen features, worked out once so that a head trains in minutes."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from . import backbone
from .hardware import DEVICE, PRECISION
from .looks import Look
from .synthesis.noise import Array

SHARD = 256
STEP = backbone.LIMIT / 127
Draw = Callable[[np.random.Generator], Look]


@dataclass(frozen=True)
class Batch:
    """The fields of `Look`, stacked, with the backbone's features."""

    features: Tensor
    pixels: Tensor
    parcels: Tensor
    marks: Tensor
    outlined: Tensor
    style: Tensor
    boxes: Tensor
    conditions: Tensor
    hidden: Tensor
    packaging: Tensor

    def first(self, count: int) -> "Batch":
        return Batch(**{field.name: getattr(self, field.name)[:count] for field in fields(self)})


@torch.inference_mode()
def encode(weights: backbone.Weights, pixels: Array) -> Array:
    """The features of (count, side, side, 3) pictures, in steps of STEP."""
    cast = {name: weight.to(DEVICE, PRECISION) for name, weight in weights.items()}
    images = (backbone.standardise(part.to(DEVICE)).to(PRECISION) for part in torch.from_numpy(pixels).split(8))
    return torch.cat(
        [(backbone.features(cast, image) / STEP).round().to("cpu", torch.int8) for image in images]
    ).numpy()


def fill(folder: Path, draw: Draw, weights: backbone.Weights, count: int, seed: int) -> Iterator[int]:
    """Make the shards that `folder` lacks of `count` looks. Yields how many looks are done so far."""
    for start in range(0, count, SHARD):
        shard, size = folder / f"{start:07}", min(SHARD, count - start)
        if not shard.exists():
            looks = [draw(np.random.default_rng([seed, start + index])) for index in range(size)]
            arrays = {field.name: np.stack([getattr(look, field.name) for look in looks]) for field in fields(Look)}
            draft = shard.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            for name, array in {**arrays, "features": encode(weights, arrays["pixels"])}.items():
                np.save(draft / name, array)
            draft.rename(shard)
        yield start + size


class Cache:
    """Shards on disk, read as they are needed."""

    def __init__(self, *folders: Path) -> None:
        shards = [shard for folder in folders for shard in sorted(folder.iterdir()) if not shard.suffix]
        self._rows = {
            field.name: [
                row for shard in shards for row in np.asarray(np.load(shard / f"{field.name}.npy", mmap_mode="r"))
            ]
            for field in fields(Batch)
        }

    def __len__(self) -> int:
        return len(self._rows["style"])

    def column(self, name: str) -> Array:
        return np.stack(self._rows[name])

    def batch(self, indices: Sequence[int] | Array) -> Batch:
        tensors = {
            name: torch.from_numpy(np.stack([rows[index] for index in indices])).to(DEVICE)
            for name, rows in self._rows.items()
        }
        return Batch(**{**tensors, "features": tensors["features"].to(PRECISION).mul_(STEP)})
