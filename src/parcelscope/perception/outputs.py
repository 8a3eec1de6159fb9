"""What the network takes and gives. Training, export and inference all read it from here."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.typing import NDArray

from parcelscope.evidence import DamageKind

SIDE = 224
"""A look is a window on the photo, stretched to this many pixels a side."""
GLANCE_SIDE = 112
"""A glance is a look of this smaller size. It sorts clutter from likely parcels, and judges none."""
PATCH = 14
"""The pixels along a side of a patch."""
GRID = SIDE // PATCH
"""The patches along a side of a full look."""
KINDS: tuple[DamageKind, ...] = ("crush", "hole", "tear", "wet", "open")

Array = NDArray[Any]
T = TypeVar("T")


class Outputs(NamedTuple, Generic[T]):
    """One look. Each patch describes the parcel that it lies on. All but boxes, familiarity and `kept` are logits.

    The shapes are those of a full look. In a glance, each side is half as long.
    """

    scores: T  # (patches,), how well the patch's box fits a parcel
    boxes: T  # (patches, 4), in shares of the look
    kernels: T  # (patches, channels); a kernel times `pixels` is that parcel's mask
    pixels: T  # (channels, SIDE / 2, SIDE / 2)
    hidden: T  # (patches,), the share of that parcel that is covered
    damage: T  # (2 GRID, 2 GRID)
    kinds: T  # (kinds, 2 GRID, 2 GRID)
    severity: T  # (patches,); a parcel's severity is log(mean(exp(severity))) over its patches
    familiarity: T  # (patches,), the cosine to the nearest patch typical of training
    # The networks of version 0.1 lack these three.
    foreground: T | None = None  # (patches,), whether the patch lies on any parcel
    packaging: T | None = None  # (patches, packagings)
    kept: T | None = None  # (patches,), false where a patch was dropped as background and so was not examined


Network = Callable[[Array, float], Outputs[Array]]
"""Runs one look, given as (side, side, 3) RGB bytes. The second argument is `Thresholds.background`."""
