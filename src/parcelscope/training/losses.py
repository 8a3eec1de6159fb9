"""What each head is asked to get right."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from parcelscope.perception.outputs import KINDS

from .backbone import WIDTH, standardise
from .cache import Batch
from .examiner import Examiner
from .gate import kept_patches
from .labels import LEAST_VISIBLE, SEVERE, UNKNOWN
from .locator import Locator
from .looks import CONDITIONS, MOST_PARCELS

MASKS_A_LOOK = 6
BACKGROUNDS = (-math.inf, -math.inf, -math.inf, -4.0, -3.5, -3.0, -2.0, -1.0)
"""The gate's thresholds in training, one for each look. With minus infinity, no patch is dropped."""
RARITY = {"crush": 0.7, "hole": 2.0, "tear": 1.5}  # a crush covers many times the pixels of a hole
RANKS = {"intact": 0.0, "minor": 0.8, "severe": 1.0}
"""The target of a parcel's severity. An unsealed carton ranks as severe: neither may be released."""


@dataclass(frozen=True)
class Emphasis:
    """How the few hard cases are weighed against the many easy ones."""

    focal: float = 0.0  # the exponent of focal loss; 0 is plain cross-entropy
    hard_negatives: float = 0.0  # the share of negatives, the worst of each batch, that counts three times

    def loss(self, logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        losses = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        if self.focal:
            losses = losses * (2 * (logits.sigmoid() - targets).abs() + 1e-4) ** self.focal
        if self.hard_negatives and (negative := (targets == 0) & (weights > 0)).any():
            cut = losses.detach()[negative].quantile(1 - self.hard_negatives)
            weights = weights * (1 + 2 * (negative & (losses > cut)))
        return (losses * weights).sum() / weights.sum().clamp(min=1e-6)


def shares(codes: Tensor, count: int, cells: int) -> Tensor:
    """(batch, cells * cells, count): the share of each cell with each code. Codes past the last count as the last."""
    step = codes.shape[-1] // cells
    blocks = codes.unflatten(2, (cells, step)).unflatten(1, (cells, step)).transpose(2, 3).flatten(3).flatten(1, 2)
    index = blocks.clamp(max=count - 1).long()
    totals = torch.zeros(*blocks.shape[:2], count, device=codes.device)
    return totals.scatter_add_(2, index, totals.new_full((1,), step**-2).expand(index.shape))


def locating(locator: Locator, batch: Batch, *, gated: bool = True) -> dict[str, Tensor]:
    """`gated` is false for a network of version 0.1, which drops no patches."""
    gate = locator.gate(batch.features[..., :WIDTH], batch.grid)
    features = _without_background(batch, gate) if gated else batch.features
    scores, boxes, kernels, hidden, foreground, packaging, patches = locator(features, batch.grid)
    cover = shares(batch.parcels, MOST_PARCELS + 2, batch.grid)
    parcels, unknown = cover[..., 1:-1], cover[..., -1]
    # A patch speaks for the parcel that covers half of it. A small parcel takes the patches that hold most of it.
    claim, owner = (parcels / parcels.amax(1, keepdim=True).clamp(min=1e-6)).max(-1)
    speaks = claim >= 0.5
    voices = (F.one_hot(owner, MOST_PARCELS) * speaks[..., None]).sum(1).gather(1, owner).clamp(min=1)
    weight = speaks * claim * voices**-0.7
    weight = weight / weight.sum(1, keepdim=True).clamp(min=3) ** 0.5  # a wall of cartons must not drown out the rest

    wanted = batch.boxes.gather(1, owner[..., None].expand(-1, -1, 4))
    iou, generalised = _overlap(boxes, wanted)
    box_weight = weight * torch.where(batch.outlined, 1, 0.5)[:, None]
    known = torch.where(speaks, (6 * weight).clamp(0.5, 5), (unknown < 0.2).float())
    hiding = F.binary_cross_entropy_with_logits(hidden, batch.hidden.gather(1, owner), reduction="none")
    on_parcel = F.binary_cross_entropy_with_logits(foreground, parcels.sum(-1).clamp(max=1), reduction="none")
    # To drop a parcel is far worse than to keep some background, so `known` weighs small parcels' patches most.
    gating = F.binary_cross_entropy_with_logits(gate, (speaks | (parcels.sum(-1) > 0.5)).float(), reduction="none")
    kind = batch.packaging.long().gather(1, owner)
    naming = F.cross_entropy(packaging.transpose(1, 2), kind, ignore_index=UNKNOWN, reduction="none")
    # Masks take most of a step's time, so only half of the batch gets them.
    half = slice((len(patches) + 1) // 2)
    pixels = locator.outline(patches[half], standardise(batch.pixels[half]))
    return {
        "score": 4 * Emphasis(focal=1).loss(scores, iou.detach() * speaks, known),
        "box": 2 * _mean(1 - generalised + (boxes - wanted).abs().sum(-1), box_weight),
        "mask": 2 * _masks(batch.first(len(pixels)), kernels[half], pixels, owner[half], weight[half]),
        "hidden": 0.5 * _mean(hiding, weight),
        "foreground": 2 * _mean(on_parcel, (unknown < 0.2).float()),
        "packaging": 0.3 * _mean(naming, weight),
        "gate": 2 * _mean(gating, torch.where(speaks, known + 1, known)),
    }


def _without_background(batch: Batch, gate: Tensor) -> Tensor:
    """The features as inference gives them, but for the slight effect that dropped patches had on the others."""
    background = gate.new_tensor(BACKGROUNDS)[torch.randint(len(BACKGROUNDS), (len(gate), 1))]
    features = batch.features.clone()
    features[..., WIDTH:] *= kept_patches(gate.detach(), batch.grid, background)[..., None]
    return features


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def _overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU, pair by pair."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        return (high - low).clamp(min=0).prod(-1)

    (a_low, a_high), (b_low, b_high) = a.chunk(2, -1), b.chunk(2, -1)
    shared = area(a_low.maximum(b_low), a_high.minimum(b_high))
    union = area(a_low, a_high) + area(b_low, b_high) - shared + 1e-7
    hull = area(a_low.minimum(b_low), a_high.maximum(b_high)) + 1e-7
    return shared / union, shared / union - 1 + union / hull


def _masks(batch: Batch, kernels: Tensor, pixels: Tensor, owner: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy and Dice for a few patches' masks, near their parcels: inference cuts off the rest."""
    chosen = torch.multinomial(weight + 1e-9, MASKS_A_LOOK, replacement=True)  # (batch, masks)
    parcel, rows = owner.gather(1, chosen), torch.arange(len(chosen), device=chosen.device)[:, None]
    logits = (kernels[rows, chosen] @ pixels.flatten(2)).float()
    corners = [batch.parcels[:, y::2, x::2].flatten(1)[:, None] for y in (0, 1) for x in (0, 1)]
    number = (parcel[..., None] + 1).byte()
    wanted = torch.stack([(corner == number).view(torch.uint8) for corner in corners]).sum(0, dtype=torch.uint8) / 4

    low, high = batch.boxes[rows, parcel].chunk(2, -1)
    margin, steps = 0.25 * (high - low) + 0.03, torch.linspace(0, 1, pixels.shape[-1], device=chosen.device)
    x, y = ((steps >= (low - margin)[..., None]) & (steps <= (high + margin)[..., None])).unbind(2)
    near = ((y[..., None] & x[..., None, :]).flatten(2) & (corners[0] != UNKNOWN)).float()

    stress = near * (
        1 + 2 * ((corners[0] != number) & (corners[0] > 0))
    )  # spilling onto a neighbour is the worse fault
    entropy = F.binary_cross_entropy_with_logits(logits, wanted, stress, reduction="none").sum(-1) / (near.sum(-1) + 1)
    found = logits.sigmoid() * near
    dice = 1 - (2 * (found * wanted).sum(-1) + 1) / (found.sum(-1) + wanted.sum(-1) + 1)
    return _mean(
        2 * entropy + dice, weight.sum(1, keepdim=True).expand_as(dice) * torch.where(batch.outlined, 1, 0.15)[:, None]
    )


def pooled(severity: Tensor, cover: Tensor) -> Tensor:
    """Each parcel's severity, from (batch, patches) and the (batch, patches, parcels) share of each patch it covers."""
    weights = (cover + 1e-12) / (cover + 1e-12).sum(1, keepdim=True)
    return torch.logsumexp(severity[..., None] + weights.log(), 1)


def examining(examiner: Examiner, batch: Batch, emphasis: Emphasis) -> dict[str, Tensor]:
    damage, kinds, severity = examiner(batch.features, batch.grid)
    cells = 2 * batch.grid
    marks = shares(batch.marks, 2 * SEVERE, cells)
    by_kind = marks[..., 1 : 1 + len(KINDS)] + marks[..., 1 + SEVERE : 1 + SEVERE + len(KINDS)]
    marked, known = marks[..., 1:-1].sum(-1).clamp(max=1), marks[..., :-1].sum(-1)
    on_parcel = 1 - shares(batch.parcels, 2, cells)[..., 0]
    # Damage on a parcel a few patches wide cannot be seen; a second look is for that.
    cover = shares(batch.parcels, MOST_PARCELS + 2, batch.grid)[..., 1:-1]
    legible = (cover.sum(1) / 40).clamp(max=1)

    ranks = severity.new_tensor([RANKS.get(condition or "", 0) for condition in CONDITIONS])[batch.conditions.long()]
    opened = F.avg_pool2d(by_kind[..., KINDS.index("open")].unflatten(1, (cells, cells)), 2).flatten(1)
    is_open = (opened[..., None] * cover).sum(1) > LEAST_VISIBLE * cover.sum(1)
    ranks = torch.where(is_open, RANKS["severe"], ranks)
    judged = legible * (batch.conditions > 0)
    judged = judged / judged.sum(1, keepdim=True).clamp(min=1)
    naming = -(
        by_kind
        * by_kind.new_tensor([RARITY.get(kind, 1) for kind in KINDS])
        * kinds.flatten(2).transpose(1, 2).log_softmax(-1)
    ).sum(-1)
    return {
        "damage": 2 * emphasis.loss(damage.flatten(1), marked, known * (0.03 + on_parcel)),
        "kind": 0.5 * naming.sum() / marked.sum().clamp(min=1),
        "severity": emphasis.loss(pooled(severity, cover), ranks, judged),
    }
