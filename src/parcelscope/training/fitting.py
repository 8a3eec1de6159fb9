"""One training loop for both heads."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from .cache import Batch, Cache
from .hardware import DEVICE, mixed_precision
from .synthesis.noise import Array

Head = TypeVar("Head", bound=nn.Module)
SAVE_EVERY = 200


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int = 16
    rate: float = 2e-3
    decay: float = 0.05
    seed: int = 0
    glances: float = 0  # the share of steps that train on glances, in batches of twice the size

    def share_of_rate(self, step: int) -> float:
        """A short warm-up, a plateau, and a long descent to nothing."""
        return min(1, (step + 1) / min(100, self.steps / 10), 2 * (1 - step / self.steps))


def fit(
    head: Head,
    losses: Callable[[Head, Batch], dict[str, Tensor]],
    cache: Cache,
    schedule: Schedule,
    checkpoint: Path,
    chances: Array | None = None,
) -> Iterator[tuple[int, dict[str, float]]]:
    """Train `head` in place, from the checkpoint if there is one. Yields the steps done and the latest losses."""
    head.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers, start = _optimisers(head, schedule), 0
    stateful: list[nn.Module | torch.optim.Optimizer] = [head, *optimisers]
    if checkpoint.exists():
        state = torch.load(checkpoint, DEVICE, weights_only=True)
        start = state["step"]
        for part, saved in zip(stateful, state["parts"], strict=True):
            part.load_state_dict(saved)
    yield start, {}
    for step in range(start, schedule.steps):
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        glances = rng.random() < schedule.glances
        chosen = rng.choice(len(cache), schedule.batch * (2 if glances else 1), p=chances)
        with mixed_precision():
            parts = losses(head, cache.batch(chosen, glances=glances))
        head.zero_grad()
        torch.autograd.backward(list(parts.values()))
        if not math.isfinite(nn.utils.clip_grad_norm_(head.parameters(), 2.0)):
            raise FloatingPointError(f"training diverged at step {step}")
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate * schedule.share_of_rate(step)
            optimiser.step()
        if (step + 1) % SAVE_EVERY == 0 or step + 1 == schedule.steps:
            draft = checkpoint.with_suffix(".part")
            torch.save({"step": step + 1, "parts": [part.state_dict() for part in stateful]}, draft)
            draft.replace(checkpoint)
        yield step + 1, {name: part.item() for name, part in parts.items()}
    head.eval()


@torch.no_grad()
def blend(head: nn.Module, earlier: nn.Module, kept: float) -> None:
    """Average the weights with those from before fine-tuning, which get the share `kept`. Less is then forgotten."""
    for weight, original in zip(head.parameters(), earlier.parameters(), strict=True):
        weight.lerp_(original.to(weight.device), kept)


def _optimisers(head: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, which reaches the same loss in far fewer steps, and AdamW for the rest."""
    matrices = [weight for weight in head.parameters() if weight.ndim == 2 and min(weight.shape) >= 64]
    rest = [weight for weight in head.parameters() if not any(weight is matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, weight_decay=schedule.decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=schedule.decay / 5, fused=True),
    ]
