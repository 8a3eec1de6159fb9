"""Defences against forgetting: rehearsing on renders, distilling from the parent, and averaging weights with it."""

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
    """The probability of drawing each training crop, chosen so that `share` of the draws are renders."""
    rendered = cache.column("style") != STYLE
    chances: Array = rendered * share / rendered.sum() + ~rendered * (1 - share) / (~rendered).sum()
    return chances


def examining(examiner: Examiner, batch: Batch, parent: Examiner) -> dict[str, Tensor]:
    """The examiner's losses, plus distillation: where there is no label, the parent's prediction is the target."""
    with torch.no_grad():
        remembered = parent(batch.features)[0].flatten(1).sigmoid()
    silent = losses.shares((batch.marks == UNKNOWN).byte(), 2, 2 * GRID)[..., 1]
    drift = F.binary_cross_entropy_with_logits(examiner(batch.features)[0].flatten(1), remembered, silent)
    return losses.examining(examiner, batch, losses.Emphasis()) | {"drift": 2 * drift}


@torch.no_grad()
def blend(head: nn.Module, parent: nn.Module, kept: float) -> None:
    """Average the weights with the parent's, which get the share `kept`.

    The parent learned from real photos too, and rehearsing on renders alone cannot preserve that.
    """
    for weight, original in zip(head.parameters(), parent.parameters(), strict=True):
        weight.lerp_(original.to(weight.device), kept)


def widened(typical: Tensor, site: Cache) -> Tensor:
    """Add the site's own patches to the `typical` ones. Each replaces the patch that is most like another."""
    likeness, result = (typical @ typical.T).fill_diagonal_(-1), typical.clone()
    for patch in typical_patches(site, SITE_PATCHES):
        spare = likeness.amax(1).argmax()
        result[spare], likeness[spare], likeness[:, spare] = patch, -1, -1
    return result
