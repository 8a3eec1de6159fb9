"""The head that picks the patches worth the backbone's later blocks: those on or beside anything like a parcel."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .backbone import WIDTH, Weights, late_features
from .maps import as_map

HIDDEN = 96


class Gate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.ReLU())
        self.scene = nn.Linear(HIDDEN, HIDDEN)
        self.near = nn.Sequential(
            nn.Conv2d(HIDDEN, 32, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, 32, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, 1, 1),
        )

    def forward(self, early: Tensor, grid: int) -> Tensor:
        """(batch, patches) logits that a patch lies on a parcel, from the features of the first tap."""
        patches = self.read(early)
        patches = patches + self.scene(patches.mean(1, keepdim=True))
        return torch.flatten(self.near(as_map(patches, grid)), 1).float()


def kept_patches(logits: Tensor, grid: int, background: Tensor) -> Tensor:
    """(batch, patches): those that reach `background`, and their neighbours, which show where a parcel ends."""
    return F.max_pool2d(logits.reshape(-1, 1, grid, grid), 3, 1, 1).flatten(1) >= background


def kept_features(weights: Weights, tokens: Tensor, kept: Tensor) -> Tensor:
    """(1, patches, features): only the `kept` patches pass through the later blocks, and the others get zeros."""
    chosen = torch.cat([kept.new_ones(1), kept]).nonzero()[:, 0]  # the class token comes first
    torch._check(chosen.shape[0] > 2)  # the exporter cannot tell
    features = late_features(weights, tokens.index_select(1, chosen))
    after_zeros = F.pad(features, (0, 0, 1, 0))
    return after_zeros.index_select(1, kept.cumsum(0) * kept)
