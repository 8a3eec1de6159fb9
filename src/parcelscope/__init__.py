"""parcelscope: locate parcels in a photo, mark visible damage, and recommend release, hold or review.

Public names load on first use, so that importing the package, and `parcelscope --help`, cost nothing.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parcelscope.decision import Policy, SuppliedProbability, expected_losses
    from parcelscope.geometry import Box, Mask, box_iou, mask_scores, nms
    from parcelscope.pipeline import Inspector, inspect
    from parcelscope.record import Inspection

# ONNX Runtime reports to its maker unless this is set before it is imported. A station tells no one.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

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
    "mask_scores",
    "nms",
]

_HOMES = {
    "decision": ("Policy", "SuppliedProbability", "expected_losses"),
    "geometry": ("Box", "Mask", "box_iou", "mask_scores", "nms"),
    "pipeline": ("Inspector", "inspect"),
    "record": ("Inspection",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
