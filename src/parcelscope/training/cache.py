"""Looks and their frozen features, worked out once so that a head trains in minutes."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from parcelscope.perception.outputs import PATCH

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

    @property
    def grid(self) -> int:
        return self.parcels.shape[-1] // PATCH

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
            arrays["features"] = encode(weights, arrays["pixels"])
            arrays["glance_features"] = encode(weights, _halved(torch.from_numpy(arrays["pixels"])).numpy())
            for name, array in arrays.items():
                np.save(draft / name, array)
            draft.rename(shard)
        yield start + size


def _halved(pixels: Tensor) -> Tensor:
    """(count, side, side, 3) bytes at half the side, which makes glances of looks."""
    return F.avg_pool2d(pixels.permute(0, 3, 1, 2).float(), 2).permute(0, 2, 3, 1).round().byte()


class Cache:
    """Shards on disk, read as they are needed."""

    def __init__(self, *folders: Path) -> None:
        shards = [shard for folder in folders for shard in sorted(folder.iterdir()) if not shard.suffix]
        self._rows = {
            name: [row for shard in shards for row in np.asarray(np.load(shard / f"{name}.npy", mmap_mode="r"))]
            for name in ("features", "glance_features", *(field.name for field in fields(Look)))
        }

    def __len__(self) -> int:
        return len(self._rows["style"])

    def column(self, name: str) -> Array:
        return np.stack(self._rows[name])

    def batch(self, indices: Sequence[int] | Array, *, glances: bool = False) -> Batch:
        """These looks, at full size or as glances."""

        def stacked(name: str) -> Tensor:
            return torch.from_numpy(np.stack([self._rows[name][index] for index in indices])).to(DEVICE)

        features = stacked("glance_features" if glances else "features").to(PRECISION).mul_(STEP)
        batch = Batch(features, **{field.name: stacked(field.name) for field in fields(Look)})
        if not glances:
            return batch
        parcels, marks = batch.parcels[:, ::2, ::2], batch.marks[:, ::2, ::2]
        return replace(batch, pixels=_halved(batch.pixels), parcels=parcels, marks=marks)
