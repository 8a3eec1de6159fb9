"""DINOv2-small, frozen. It is a function of the published weights, so an export can leave those out."""

import torch
import torch.nn.functional as F
from torch import Tensor

from parcelscope.perception.outputs import GLANCE_SIDE, GRID, PATCH

WIDTH, HEADS = 384, 6
TAPS = (5, 8, 10, 12)
"""The blocks whose patches the heads read."""
LIMIT = 127 / 16
"""Features are clipped to this, so that a byte holds one in steps of 1/16."""
MEAN, SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)

Weights = dict[str, Tensor]


def standardise(pixels: Tensor) -> Tensor:
    """(batch, side, side, 3) bytes to the (batch, 3, side, side) floats that DINOv2 was trained on."""
    planes = pixels.permute(0, 3, 1, 2).float()
    return (planes - planes.new_tensor(MEAN)[:, None, None]) / planes.new_tensor(SPREAD)[:, None, None]


def features(weights: Weights, image: Tensor) -> Tensor:
    """(batch, patches, taps * WIDTH), from a standardised image."""
    tokens = early_tokens(weights, image)
    return torch.cat([tapped(tokens), late_features(weights, tokens)], -1)


def early_tokens(weights: Weights, image: Tensor) -> Tensor:
    """(batch, 1 + patches, WIDTH): the class token and the patches, after the blocks up to the first tap."""
    tokens = _embed(weights, image)
    for block in range(TAPS[0]):
        tokens = _block(weights, block, tokens)
    return tokens


def late_features(weights: Weights, tokens: Tensor) -> Tensor:
    """The features of the other taps, from the class token and any choice of the early patches."""
    taps = []
    for block in range(TAPS[0], TAPS[-1]):
        tokens = _block(weights, block, tokens)
        if block + 1 in TAPS:
            taps.append(tapped(tokens))
    return torch.cat(taps, -1)


def tapped(tokens: Tensor) -> Tensor:
    """(batch, patches, WIDTH): the patches as the heads read them."""
    return F.layer_norm(tokens[:, 1:], [WIDTH]).clamp(-LIMIT, LIMIT)


def attention(projected: Tensor, heads: int) -> Tensor:
    """Self-attention from queries, keys and values side by side. On a CPU this is twice as fast as torch's own."""
    query, key, value = projected.unflatten(-1, (3 * heads, -1)).transpose(1, 2).chunk(3, 1)
    shares = ((query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)).softmax(-1)
    return torch.matmul(shares, value).transpose(1, 2).flatten(2)


def _embed(weights: Weights, image: Tensor) -> Tensor:
    places = weights["embeddings.position_embeddings"]  # (1, 1 + 37 * 37, WIDTH)
    name = "embeddings.patch_embeddings.projection"
    patches = F.conv2d(image, weights[f"{name}.weight"], weights[f"{name}.bias"], stride=PATCH)
    patches = patches.flatten(2).transpose(1, 2)
    summary = (weights["embeddings.cls_token"] + places[:, :1]).expand(image.shape[0], -1, -1)
    return torch.cat([summary, patches + _positions(places[0, 1:], patches.shape[1])], 1)


def _positions(published: Tensor, patches: int) -> Tensor:
    """(patches, WIDTH), for a glance or a full look. Both are in one table, which the runtime makes ahead of time."""
    square, small = published.T.reshape(1, WIDTH, 37, 37).float(), GLANCE_SIDE // PATCH
    table = torch.cat([F.interpolate(square, side, mode="bicubic")[0].flatten(1).T for side in (small, GRID)])
    start = patches // GRID**2 * small**2
    return table.to(published.dtype)[start + torch.arange(patches, device=table.device)]


def _block(weights: Weights, number: int, tokens: Tensor) -> Tensor:
    prefix = f"encoder.layer.{number}."

    def layer(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{prefix}{name}.weight"], weights[f"{prefix}{name}.bias"]

    def scaled(name: str, scale: str) -> tuple[Tensor, Tensor]:
        # Scaling the weights rather than the result lets the runtime do it once, ahead of time.
        (weight, bias), factor = layer(name), weights[f"{prefix}{scale}.lambda1"]
        return weight * factor[:, None], bias * factor

    normed = F.layer_norm(tokens, [WIDTH], *layer("norm1"), eps=1e-6)
    parts = [layer(f"attention.attention.{part}") for part in ("query", "key", "value")]
    weight, bias = (torch.cat(pieces) for pieces in zip(*parts, strict=True))
    attended = attention(F.linear(normed, weight, bias), HEADS)
    tokens = tokens + F.linear(attended, *scaled("attention.output.dense", "layer_scale1"))
    widened = F.gelu(F.linear(F.layer_norm(tokens, [WIDTH], *layer("norm2"), eps=1e-6), *layer("mlp.fc1")))
    return tokens + F.linear(widened, *scaled("mlp.fc2", "layer_scale2"))
