"""Patches as a picture, for the heads' convolutions."""

from torch import Tensor


def as_map(patches: Tensor, grid: int) -> Tensor:
    """(batch, grid * grid, channels) to (batch, channels, grid, grid)."""
    return patches.reshape(-1, grid, grid, patches.shape[-1]).permute(0, 3, 1, 2)
