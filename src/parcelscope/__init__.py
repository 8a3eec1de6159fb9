"""parcelscope: locate parcels in a photo, mark visible damage, and recommend release, hold or review.

Public names load on first use, so that importing the package, and `parcelscope --help`, are quick.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parcelscope.decision import Policy, SuppliedProbability, expected_losses
    from parcelscope.geometry import Box, Mask, box_iou, mask_scores, nms
    from parcelscope.pipeline import Inspector, inspect
    from parcelscope.record import Inspection
    from parcelscope.video import inspect_video

# These libraries report their use to their makers, unless told not to before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
if "huggingface_hub.constants" in sys.modules and os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1":
    from huggingface_hub import constants as _hub

    _hub.HF_HUB_DISABLE_TELEMETRY = True  # the caller imported it first, so it has already read the variable

__version__ = "0.1.0"

__all__ = [
    "Box",
    "Inspection",
    "Inspector",
    "Mask",
    "Policy",
    "SuppliedProbability",
    "box_iou",
    "expected_losses",
    "inspect",
    "inspect_video",
    "mask_scores",
    "nms",
]

_HOMES = {
    "decision": ("Policy", "SuppliedProbability", "expected_losses"),
    "geometry": ("Box", "Mask", "box_iou", "mask_scores", "nms"),
    "pipeline": ("Inspector", "inspect"),
    "record": ("Inspection",),
    "video": ("inspect_video",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
