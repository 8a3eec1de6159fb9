"""Where a model's scores are cut. They are chosen with the model, and stored beside it."""

from pydantic import BaseModel, ConfigDict


class Thresholds(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    candidate: float = 0.2
    """A find that scores this is worth a second look."""
    parcel: float = 0.4
    """One that scores this is reported."""
    clear: float = 0.65
    """One that scores this is surely a parcel."""
    borderline: tuple[float, float] = (-1.5, 1.5)
    """A severity between these gets a second look."""
    damage_trust: float = 0.5
    breach: float = 0
    damage_depth: float = 9
    damage_peak: float = 1.5
    """A region is marked if its score reaches this somewhere."""
    damage_edge: float = 0.0
    """It extends as far as the score is this."""
    kind: float = 0.5
    """A region is `other` unless one kind has this share of it."""
    hidden: float = 0.5
    familiar: float = 0.0
