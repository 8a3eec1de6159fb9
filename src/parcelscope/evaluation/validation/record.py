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
    """The counts that decide whether a validation passes. A miss is a severe parcel that was recommended for release.

    Attributes:
        severe: The number of independent severe parcels.
        released: How many of them were missed in at least one scan.
        sample_rate: The lowest share of releases that people checked while the scans were taken.
        limit: The policy's limit on the miss rate.
    """

    severe: int = Field(ge=0, lt=2**31)
    released: int = Field(ge=0, le=10**6)
    sample_rate: float = Field(gt=0, le=1)
    limit: float = Field(gt=0, lt=1)

    @property
    def bound(self) -> float:
        """The upper 95% bound on the miss rate."""
        return upper_bound(self.released, self.severe, self.sample_rate)

    @property
    def more_needed(self) -> int:
        """How many more severe parcels it takes to pass, if none of them is missed."""
        return max(cases_needed(self.released, self.limit, self.sample_rate) - self.severe, 0)


class Figure(Frozen):
    """One measurement of one stage, on `cases` cases. `value` is None if the labels needed for it are missing."""

    stage: str
    name: str
    value: float | None
    cases: int


class Outcome(Frozen):
    """The results of one way of working, at the site's base rate. The delay is the mean for reviewed parcels."""

    name: str
    severe_released: Probability
    reviews_per_1000: float
    sound_held_per_1000: float
    mean_loss: float
    delay_seconds: float | None


class Choice(Frozen):
    """The results if the policy's loss for releasing a severe parcel were `loss`."""

    loss: float
    bound: Probability
    outcome: Outcome


class Stress(Frozen):
    """The result of one stress test. Every release in it is wrong."""

    name: str
    made_from: str
    cases: int
    released: int
    unassessed: int


class Validation(Frozen):
    """A whole validation. `photos` are the hashes of the photos used, and `faults` say why it did not pass."""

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
        """A digest of the content. Spacing and the order of keys in the file do not change it."""
        return short_digest(json.dumps(self.model_dump(mode="json"), sort_keys=True))
