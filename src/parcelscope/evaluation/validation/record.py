"""`validation.json`: what was measured, on which photos, and for exactly which model, calibration and policy."""

import json
from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from parcelscope.decision.automation import Versions
from parcelscope.digests import short_digest
from parcelscope.evaluation.reliability import Bin
from parcelscope.evaluation.validation.bounds import cases_needed, upper_bound
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.record import ByAction, Frozen, Probability, SchemaVersion


class Misses(Frozen):
    """Independent severe parcels, those of them with a scan recommended for release, and the sample's lowest rate."""

    severe: int = Field(ge=0, lt=2**31)
    released: int = Field(ge=0, le=10**6)
    sample_rate: float = Field(gt=0, le=1)
    limit: float = Field(gt=0, lt=1)

    @property
    def bound(self) -> float:
        return upper_bound(self.released, self.severe, self.sample_rate)

    @property
    def more_needed(self) -> int:
        """If none of them is released."""
        return max(cases_needed(self.released, self.limit, self.sample_rate) - self.severe, 0)


class Figure(Frozen):
    """One stage's result on so many `cases`. None if the labels do not allow it."""

    stage: str
    name: str
    value: float | None
    cases: int


class Outcome(Frozen):
    """Of one way of working, at the site's base rate. The delay is that of the parcels that a person sees."""

    name: str
    severe_released: Probability
    reviews_per_1000: float
    sound_held_per_1000: float
    mean_loss: float
    delay_seconds: float | None


class Choice(Frozen):
    """What would follow if releasing a severe parcel cost `loss`."""

    loss: float
    bound: Probability
    outcome: Outcome


class Stress(Frozen):
    name: str
    made_from: str
    cases: int
    released: int
    unassessed: int


class Validation(Frozen):
    """`photos` are the hashes of all that was measured on. `faults` are the reasons why it did not pass."""

    schema_version: SchemaVersion = 1
    created_at: AwareDatetime
    passed: bool
    faults: tuple[str, ...]
    versions: Versions
    policy_name: str
    base_rate: Probability
    dataset: str
    misses: Misses
    upper_bound: Probability
    stages: tuple[Figure, ...]
    reliability: tuple[Bin, ...]
    recommendations: dict[str, ByAction[int]]
    staffing: Staffing
    outcomes: tuple[Outcome, ...] = Field(min_length=1)
    choices: tuple[Choice, ...]
    stress: tuple[Stress, ...]
    leaked: dict[str, int]
    notes: tuple[str, ...]
    photos: tuple[str, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _follows_from_its_counts(self) -> Self:
        misses = self.misses
        if self.passed and (self.faults or misses.severe > len(self.photos) or misses.bound >= misses.limit):
            raise ValueError("it says that it passed, which does not follow from its counts")
        return self

    @property
    def id(self) -> str:
        """It follows from the content, however the file was laid out."""
        return short_digest(json.dumps(self.model_dump(mode="json"), sort_keys=True))
