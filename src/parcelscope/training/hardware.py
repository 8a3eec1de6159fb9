"""Where training runs, and in what precision."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# Without the instructions for it, bfloat16 is emulated and slower than float32.
_NATIVE = torch.cuda.is_bf16_supported(False) if DEVICE.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
PRECISION = torch.bfloat16 if _NATIVE else torch.float32


def mixed_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_NATIVE)
