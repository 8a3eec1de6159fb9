"""The head that finds and outlines parcels."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parcelscope.evidence import PACKAGINGS
from parcelscope.perception.outputs import PATCH

from .backbone import TAPS, WIDTH, attention
from .gate import Gate
from .maps import as_map

TRUNK, CHANNELS = 128, 16
OCTAVES = (3.0, 6.0, 12.0, 24.0)


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2), nn.ReLU())


class Mixer(nn.Module):
    """Lets each patch see its neighbours and then the whole look, which is how it learns its parcel's extent."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Conv2d(TRUNK, TRUNK, 3, padding=1, groups=TRUNK)
        self.attend = nn.Sequential(nn.LayerNorm(TRUNK), nn.Linear(TRUNK, 3 * TRUNK))
        self.gather = nn.Linear(TRUNK, TRUNK)
        self.think = nn.Sequential(
            nn.LayerNorm(TRUNK), nn.Linear(TRUNK, 2 * TRUNK), nn.ReLU(), nn.Linear(2 * TRUNK, TRUNK)
        )

    def forward(self, patches: Tensor, grid: int) -> Tensor:
        patches = patches + self.near(as_map(patches, grid)).flatten(2).transpose(1, 2)
        patches = patches + self.gather(attention(self.attend(patches), heads=2))
        return torch.add(patches, self.think(patches))


class Outliner(nn.Module):
    """Pixel embeddings. Patches say what is there, and the picture itself says exactly where its edges are."""

    def __init__(self) -> None:
        super().__init__()
        self.fine_edges, self.coarse_edges = _conv(3, CHANNELS, 4, 2), _conv(CHANNELS, 32, 4, 2)
        self.spread = nn.Sequential(nn.ConvTranspose2d(TRUNK, 32, 2, 2), nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1))
        self.coarse = nn.Sequential(nn.ReLU(), _conv(32, 32), _conv(32, 32), nn.Conv2d(32, CHANNELS, 1))
        self.fine = nn.Sequential(nn.ReLU(), nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1))

    def forward(self, patches: Tensor, image: Tensor) -> Tensor:
        edges = self.fine_edges(image)
        coarse_edges = self.coarse_edges(edges)
        spread = self.spread(as_map(patches, image.shape[-1] // PATCH))
        coarse = F.interpolate(spread, coarse_edges.shape[-2:], mode="bilinear")
        fine = F.interpolate(self.coarse(coarse + coarse_edges), scale_factor=2, mode="bilinear")
        return torch.add(fine, self.fine(fine + edges))


class Proposals(NamedTuple):
    """What each patch says, as `Outputs` describes it, and the features from which masks are made."""

    scores: Tensor
    boxes: Tensor
    kernels: Tensor
    hidden: Tensor
    foreground: Tensor
    packaging: Tensor
    patches: Tensor


class Locator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate = Gate()
        self.read = nn.Linear(len(TAPS) * WIDTH, TRUNK)
        self.place = nn.Linear(2, TRUNK)
        self.mix = nn.ModuleList([Mixer(), Mixer(), Mixer(), nn.LayerNorm(TRUNK)])
        self.speak = nn.Sequential(nn.Linear(TRUNK, TRUNK), nn.ReLU(), nn.Linear(TRUNK, 6))
        self.identify = nn.Linear(8 * len(OCTAVES), TRUNK)
        self.kernel = nn.Sequential(nn.Linear(TRUNK, TRUNK), nn.ReLU(), nn.Linear(TRUNK, CHANNELS))
        self.outline = Outliner()
        self.classify = nn.Sequential(
            nn.Linear(TRUNK, TRUNK // 2), nn.ReLU(), nn.Linear(TRUNK // 2, 1 + len(PACKAGINGS))
        )

    def forward(self, features: Tensor, grid: int) -> Proposals:
        """The later taps of `features` are zero where the gate dropped a patch.

        The pixel embeddings are left to `outline`, which costs more than all of this.
        """
        steps = (torch.arange(grid, device=features.device) + 0.5) / grid
        centres = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)
        patches = self.read(features) + self.place(4 * centres - 2)
        *mixers, norm = self.mix
        for mixer in mixers:
            patches = mixer(patches, grid)
        patches = norm(patches)
        score, hidden, reach = self.speak(patches).float().split([1, 1, 4], -1)
        classes = self.classify(patches).float()
        reach = 0.25 * reach.exp() - 0.5 / grid  # a small parcel may lie wholly to one side of its patch's centre
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
        # Touching cartons look alike, but their patches propose different boxes: that is what keeps their masks apart.
        phases = torch.cat([boxes.detach() * octave for octave in OCTAVES], -1)
        patches = patches + self.identify(torch.cat([phases.sin(), phases.cos()], -1))
        kernels = self.kernel(patches)
        return Proposals(score[..., 0], boxes, kernels, hidden[..., 0], classes[..., 0], classes[..., 1:], patches)
