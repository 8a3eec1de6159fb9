"""What a model saw in one photo, before anything is concluded from it.

Boxes and masks are in pixels of the upright photo at full size. No score here is a probability.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from parcelscope.geometry import Box, Mask, Transform

DamageKind = Literal["crush", "hole", "tear", "wet", "open", "other"]
DAMAGE_KINDS: tuple[DamageKind, ...] = get_args(DamageKind)
Packaging = Literal["carton", "mailer", "other"]
PACKAGINGS: tuple[Packaging, ...] = get_args(Packaging)


@dataclass(frozen=True, slots=True)
class DamageRegion:
    """One patch of predicted damage on a parcel."""

    kind: DamageKind
    box: Box
    score: float
    mask: Mask


@dataclass(frozen=True, slots=True)
class Sighting:
    """One parcel in one photo.

    `score` is the detector's confidence that it is a parcel; `damage_score`, between 0 and 1, ranks its visible
    damage. Each of `doubts` is a sentence for the operator on why this parcel cannot be assessed. `packaging`
    is None if the model cannot tell.
    """

    box: Box
    score: float
    mask: Mask
    damage_score: float
    damage: tuple[DamageRegion, ...] = ()
    doubts: tuple[str, ...] = ()
    packaging: Packaging | None = None


@dataclass(frozen=True, slots=True)
class Perception:
    """Everything seen in one photo.

    Each of `doubts` is a sentence for the operator on why the photo cannot be assessed. `transforms` lead from the
    upright photo to each view that the model looked at. `complete` is false if the model stopped at a plainly damaged
    parcel and left faint detections unchecked, in which case the photo is never released.
    """

    parcels: tuple[Sighting, ...] = ()
    doubts: tuple[str, ...] = ()
    transforms: tuple[Transform, ...] = ()
    complete: bool = True
