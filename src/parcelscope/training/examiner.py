"""The head that marks damage and ranks it.

It is shallow, and blind to raw pixels and early blocks, so that it learns damage and not the renderer.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parcelscope.perception.outputs import KINDS

from .backbone import TAPS, WIDTH
from .maps import as_map

READS, HIDDEN, DROPOUT = (len(TAPS) - 1) * WIDTH, 96, 0.35


class Examiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Linear(READS, 2 * HIDDEN)
        self.near = nn.Sequential(nn.GELU(), nn.Conv2d(HIDDEN, 48, 3, padding=1), nn.GELU())
        self.mark = nn.ConvTranspose2d(48, 1 + len(KINDS), 4, 2, 1)
        self.rank = nn.Sequential(nn.GELU(), nn.Linear(HIDDEN, 1))

    def forward(self, features: Tensor, grid: int) -> tuple[Tensor, Tensor, Tensor]:
        """Damage, kinds and severity, as `Outputs` describes them."""
        features = features[..., -READS:]
        if self.training:  # whole channels, which neighbouring patches cannot make up for
            features = features * F.dropout(torch.ones_like(features[:, :1]), DROPOUT)
        for_marks, for_rank = self.read(features).chunk(2, -1)
        marks = self.mark(self.near(as_map(for_marks, grid))).float()
        return marks[:, 0], marks[:, 1:], self.rank(for_rank)[..., 0].float()
