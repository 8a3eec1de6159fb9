"""What keeps an adapted model from forgetting what its parent knew."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parcelscope.perception.outputs import GRID
from parcelscope.training import losses
from parcelscope.training.cache import Batch, Cache
from parcelscope.training.examiner import Examiner
from parcelscope.training.familiarity import typical_patches
from parcelscope.training.labels import UNKNOWN
from parcelscope.training.synthesis.noise import Array

from .drawing import STYLE

SITE_PATCHES = 16


def rehearsing(cache: Cache, share: float) -> Array:
    """The chance of drawing each look, such that this share of the draws are renders."""
    rendered = cache.column("style") != STYLE
    chances: Array = rendered * share / rendered.sum() + ~rendered * (1 - share) / (~rendered).sum()
    return chances


def examining(examiner: Examiner, batch: Batch, parent: Examiner) -> dict[str, Tensor]:
    """The examiner's own losses and, wherever the labels are silent, the parent's marks as the target."""
    with torch.no_grad():
        remembered = parent(batch.features)[0].flatten(1).sigmoid()
    silent = losses.shares((batch.marks == UNKNOWN).byte(), 2, 2 * GRID)[..., 1]
    drift = F.binary_cross_entropy_with_logits(examiner(batch.features)[0].flatten(1), remembered, silent)
    return losses.examining(examiner, batch, losses.Emphasis()) | {"drift": 2 * drift}


@torch.no_grad()
def blend(head: nn.Module, parent: nn.Module, kept: float) -> None:
    """Move `head` this share of the way back to its parent, which saw real photos that renders cannot stand in for."""
    for weight, original in zip(head.parameters(), parent.parameters(), strict=True):
        weight.lerp_(original.to(weight.device), kept)


def widened(typical: Tensor, site: Cache) -> Tensor:
    """`typical` with the site's own patches, in place of those that the others best stand in for."""
    likeness, result = (typical @ typical.T).fill_diagonal_(-1), typical.clone()
    for patch in typical_patches(site, SITE_PATCHES):
        spare = likeness.amax(1).argmax()
        result[spare], likeness[spare], likeness[:, spare] = patch, -1, -1
    return result
