"""What the network takes and gives. Training, export and inference all read it from here."""

from typing import Generic, NamedTuple, TypeVar

from parcelscope.evidence import DamageKind

SIDE = 224
"""A look is a window on the photo, stretched to this many pixels a side."""
GRID = 16
"""Patches along a side."""
KINDS: tuple[DamageKind, ...] = ("crush", "hole", "tear", "wet", "open")

T = TypeVar("T")


class Outputs(NamedTuple, Generic[T]):
    """One look. Every patch speaks for the parcel that it lies on; all but boxes and familiarity are logits."""

    scores: T  # (patches,), how well the patch's box fits a parcel
    boxes: T  # (patches, 4), in shares of the look
    kernels: T  # (patches, channels); a kernel times `pixels` is that parcel's mask
    pixels: T  # (channels, SIDE / 2, SIDE / 2)
    hidden: T  # (patches,), the share of that parcel that is covered
    damage: T  # (2 GRID, 2 GRID)
    kinds: T  # (kinds, 2 GRID, 2 GRID)
    severity: T  # (patches,); pooled over a parcel by `POOLING`
    familiarity: T  # (patches,), the cosine to the nearest patch typical of training


POOLING = 1.0
"""A parcel's severity is log(mean(exp(POOLING * severity))) / POOLING: near its worst patch, but not one alone."""
