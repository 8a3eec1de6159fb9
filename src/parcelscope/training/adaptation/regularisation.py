"""Defences against forgetting: rehearsing on renders, and distilling from the parent."""

import torch
import torch.nn.functional as F
from torch import Tensor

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
        remembered = parent(batch.features, batch.grid)[0].flatten(1).sigmoid()
    silent = losses.shares((batch.marks == UNKNOWN).byte(), 2, 2 * batch.grid)[..., 1]
    damage = examiner(batch.features, batch.grid)[0].flatten(1)
    drift = F.binary_cross_entropy_with_logits(damage, remembered, silent)
    return losses.examining(examiner, batch, losses.Emphasis()) | {"drift": 2 * drift}


def widened(typical: Tensor, site: Cache) -> Tensor:
    """Add the site's own patches to the `typical` ones. Each replaces the patch that is most like another."""
    likeness, result = (typical @ typical.T).fill_diagonal_(-1), typical.clone()
    for patch in typical_patches(site, SITE_PATCHES):
        spare = likeness.amax(1).argmax()
        result[spare], likeness[spare], likeness[:, spare] = patch, -1, -1
    return result
