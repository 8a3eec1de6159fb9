"""A model's manifest: its backbone, input size and precision, and every tuned value between network and policy."""

from typing import Literal

from pydantic import Field

from parcelscope.record import Frozen, Probability, SchemaVersion

DECODING = 3
"""The revision of the code that turns a photo into sightings. It is part of every model's version.

Raise it with any change that can move a result, so that calibrations and validations made before no longer apply.
A test fails when that code changes, as a reminder.
"""


class Backbone(Frozen):
    """The frozen network's weights: `model.safetensors` of this repository on the Hugging Face hub."""

    repository: str = "facebook/dinov2-small"
    revision: str = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    sha256: str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


class Thresholds(Frozen):
    """Detection scores run from 0 to 1. Severity and damage are logits."""

    # Locating
    background: float = -3.5  # a patch is dropped if the gate's logits on it and around it are all under this
    candidate: Probability = 0.05  # a detection with this score gets at least a glance
    parcel: Probability = 0.65  # one with this score is reported, and one with half of it gets a full look
    clear: Probability = 0.72  # a photo needs one with this score to be judged
    wrecked: float = 3.0  # the severity that counts as wrecked
    same_parcel: float = Field(default=0.55, gt=0, le=1)  # the IoU at which two boxes mean one parcel
    small: Probability = 0.05  # a photo whose largest parcel covers less than this share is also searched in tiles
    context: float = Field(default=1.4, ge=1)  # a close look's size, over its parcel's

    # Damage
    borderline: float = 1.25  # a second look is taken this near to `suspect`, and up to this over `sound_mailer`
    damage_peak: float = 3.2  # a region must reach this, on a parcel of severity 0
    damage_trust: float = 0.8  # and this much less for each unit of severity
    damage_depth: float = 1.4  # its edge lies this far under the highest logit nearby
    damage_edge: tuple[float, float] = (0.2, 1.7)  # but within these
    damage_reach: Probability = 0.15  # "nearby" is within this share of the look
    breach: float = 1.0  # added where the damage is a hole, a tear or an opening, which matter more than creases

    # Doubts
    hidden: Probability = 0.12  # the most of a parcel that may seem covered; on real photos the estimate runs low
    suspect: float = 0.6  # from this severity up to `wrecked`, a parcel with no damage marked is doubted
    sound_mailer: float = -2.62  # a mailer is doubted from this severity: a small tear looks like a crumpled corner
    familiar: float = 0.64  # the least likeness to the parcels of training
    darkest: float = 40  # of 255, for the brightest hundredth of a parcel
    most_clipped: Probability = 0.6  # the share of a parcel that may be blown out
    least_sharpness: float = 1.3  # see `doubts.sharpness`
    coarsest_jpeg: float = 60  # a JPEG's rounding step. Under quality 14 creases are lost, though edges stay crisp
    least_side: float = 96  # in the photo's pixels, of a square as large as the parcel


class Manifest(Frozen):
    """The contents of `manifest.json`. `precision` is the backbone's on a CPU; a GPU always runs float32."""

    schema_version: SchemaVersion = 1
    backbone: Backbone = Backbone()
    look_side: Literal[224] = 224
    glance_side: Literal[112, 224] = 112  # a network of version 0.1 takes only full looks
    precision: Literal["int8", "float32"] = "int8"
    thresholds: Thresholds = Thresholds()
