"""A training picture and its labels, one code for each pixel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from parcelscope.evidence import DAMAGE_KINDS, Packaging

SEVERE = 8
"""A mark code is 0 for sound surface, or 1 + the kind's index, plus this where the damage is severe."""
UNKNOWN = 255
"""In either map: nothing is known here, so nothing is learned from it."""
LEAST_VISIBLE = 0.008
"""The share of a parcel that minor damage must cover to count as seen."""


@dataclass(frozen=True)
class Example:
    pixels: NDArray[Any]  # (height, width, 3), 8-bit RGB
    parcels: NDArray[Any]  # (height, width): 0, a parcel's number from 1, or UNKNOWN
    marks: NDArray[Any]  # (height, width): a mark code, or UNKNOWN
    outlined: bool = True  # False where `parcels` holds boxes rather than outlines
    packaging: Mapping[int, Packaging] = field(default_factory=dict)  # by parcel number, where it is known


def mark_code(kind: str, *, severe: bool) -> int:
    return 1 + DAMAGE_KINDS.index(kind) + SEVERE * severe


def severity(marks: NDArray[Any]) -> str | None:
    """The condition that a parcel's visible marks show; None when too little of its damage is in view to say."""
    if not marks.any():
        return "intact"
    if marks.max() == UNKNOWN:
        return None
    if (marks > SEVERE).mean() > 0.006:
        return "severe"
    return "minor" if marks.max() < SEVERE and (marks > 0).mean() > LEAST_VISIBLE else None
