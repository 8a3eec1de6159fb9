"""DINOv2-small, frozen. It is a function of the published weights, so an export can leave those out."""

import torch
import torch.nn.functional as F
from torch import Tensor

from parcelscope.perception.outputs import GRID

WIDTH, HEADS, PATCH = 384, 6, 14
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
    tokens, tapped = _embed(weights, image), []
    for block in range(max(TAPS)):
        tokens = _block(weights, f"encoder.layer.{block}.", tokens)
        if block + 1 in TAPS:
            tapped.append(F.layer_norm(tokens[:, 1:], [WIDTH]))
    return torch.cat(tapped, -1).clamp(-LIMIT, LIMIT)


def attention(projected: Tensor, heads: int) -> Tensor:
    """Self-attention from queries, keys and values side by side. On a CPU this is twice as fast as torch's own."""
    query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in projected.chunk(3, -1))
    shares = ((query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)).softmax(-1)
    return torch.matmul(shares, value).transpose(1, 2).flatten(2)


def _embed(weights: Weights, image: Tensor) -> Tensor:
    places = weights["embeddings.position_embeddings"]  # (1, 1 + 37 * 37, WIDTH)
    grid = places[:, 1:].reshape(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
    grid = F.interpolate(grid.float(), (GRID, GRID), mode="bicubic").to(image.dtype)
    name = "embeddings.patch_embeddings.projection"
    patches = F.conv2d(image, weights[f"{name}.weight"], weights[f"{name}.bias"], stride=PATCH) + grid
    summary = (weights["embeddings.cls_token"] + places[:, :1]).expand(image.shape[0], -1, -1)
    return torch.cat([summary, patches.flatten(2).transpose(1, 2)], 1)


def _block(weights: Weights, prefix: str, tokens: Tensor) -> Tensor:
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
