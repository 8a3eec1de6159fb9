"""Where a model's outputs are cut. They are chosen with the model, and stored beside it."""

from pydantic import BaseModel, ConfigDict

from parcelscope.record import SchemaVersion


class Thresholds(BaseModel):
    """Scores of finds run from 0 to 1; severity and damage are logits."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    schema_version: SchemaVersion = 1  # of the whole folder, which fixes the backbone and the size of a look too

    candidate: float = 0.12  # a find that scores this is worth a second look
    parcel: float = 0.5  # one that scores this is reported
    sound_parcel: float = 0.66  # unless it looks sound, when it needs this
    clear: float = 0.7  # one that scores this is surely a parcel

    borderline: tuple[float, float] = (-1.5, 1.5)  # a severity between these gets a second look

    damage_peak: float = 2.5  # a region must reach this, on a parcel of severity 0
    damage_trust: float = 0.5  # and this much less for each unit of severity
    damage_depth: float = 1.25  # its edge lies this far under its peak
    damage_edge: tuple[float, float] = (0.0, 1.6)  # but within these
    breach: float = 1.3  # added where the damage is a hole, a tear or an opening, which matter more than creases
    hint: float = 0.0  # a hole or tear that reaches this, but is too faint to mark, gets a look of its own
    kind: float = 0.5  # a region is `other` unless one kind has this share of it

    hidden: float = 0.05  # the estimate of a parcel's covered share, which on real photos runs far too low
    familiar: float = 0.6  # the least likeness to the parcels of training
