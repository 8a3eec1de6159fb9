"""`validation.json`: what was measured, on which photos, and for exactly which model, calibration and policy."""

import json
from abc import abstractmethod
from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from parcelscope.decision.automation import Versions
from parcelscope.digests import short_digest
from parcelscope.evaluation.reliability import Bin
from parcelscope.evaluation.validation.bounds import cases_needed, upper_bound
from parcelscope.evaluation.validation.queueing import Staffing
from parcelscope.record import ByAction, Frozen, Probability, SchemaVersion

LEAST_CAUGHT = 30
CAUGHT_PER_MISS = 9  # or staging enough parcels would let any model catch its 30


class _Promise(Frozen):
    """A limit on the share of misses among some cases. A miss is a severe parcel that was recommended for release.

    Attributes:
        sample_rate: The lowest share of releases that people checked while the scans were taken.
        limit: The policy's limit on that share.
    """

    sample_rate: float = Field(gt=0, le=1)
    limit: float = Field(gt=0, lt=1)

    @property
    @abstractmethod
    def counts(self) -> tuple[int, int]:
        """The number of misses, and the number of cases."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The counts, as a sentence."""

    @abstractmethod
    def written(self, share: float) -> str:
        """A share, in the promise's own unit."""

    @property
    def bound(self) -> float:
        """The upper 95% bound on the share of misses."""
        return upper_bound(*self.counts, self.sample_rate)

    @property
    def more_needed(self) -> int:
        """How many more cases it takes to bring the bound under the limit, if none of them is a miss."""
        misses, cases = self.counts
        return max(cases_needed(misses, self.limit, self.sample_rate) - cases, 0)

    @property
    def over_the_limit(self) -> bool:
        """Whether the share itself is, so that more cases of the same kind would not help."""
        misses, cases = self.counts
        return misses > 0 and misses >= self.limit * cases

    @property
    def proved(self) -> bool:
        return self.bound < self.limit


class Misses(_Promise):
    """The promise about the miss rate: of `severe` independent parcels, `released` were missed in at least one scan."""

    severe: int = Field(ge=0, lt=2**31)
    released: int = Field(ge=0, le=10**6)

    @property
    def counts(self) -> tuple[int, int]:
        return self.released, self.severe

    @property
    def summary(self) -> str:
        return f"Severe parcels released: {self.released} of {self.severe}."

    def written(self, share: float) -> str:
        return f"{share:.2%}"


class Releases(_Promise):
    """The promise of acceptance sampling: at most so many severe parcels in each 1,000 that are released.

    Attributes:
        checked: Independent parcels that were recommended for release, and that a person checked. None was staged.
        severe: How many of them were severe.
        caught: Severe parcels that the model assessed and did not recommend for release. They may be staged.
        missed: Severe parcels that it recommended for release, staged ones included.
    """

    checked: int = Field(ge=0, lt=2**31)
    severe: int = Field(ge=0, le=10**6)
    caught: int = Field(ge=0, lt=2**31)
    missed: int = Field(ge=0, le=10**6)

    @property
    def counts(self) -> tuple[int, int]:
        return self.severe, self.checked

    @property
    def summary(self) -> str:
        return (
            f"Severe parcels among the checked releases: {self.severe} of {self.checked}. "
            f"Severe parcels caught: {self.caught} of {self.caught + self.missed}."
        )

    def written(self, share: float) -> str:
        return f"{1000 * share:.4g} in 1,000"

    @property
    def catches_needed(self) -> int:
        """A week with no damage proves nothing about the model, so it must also catch this many severe parcels."""
        return max(LEAST_CAUGHT, CAUGHT_PER_MISS * self.missed)

    @property
    def proved(self) -> bool:
        return super().proved and self.caught >= self.catches_needed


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
    # It is not written unless it is set, so that a validation from before this key keeps its id.
    releases: Releases | None = Field(default=None, exclude_if=lambda releases: releases is None)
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
        parcels = self.releases.checked + self.releases.caught if self.releases else self.misses.severe
        if self.passed and (self.faults or parcels > len(self.photos) or not self.promise.proved):
            raise ValueError("it says that it passed, which does not follow from its counts")
        return self

    @property
    def promise(self) -> Misses | Releases:
        """The counts that decide."""
        return self.releases or self.misses

    @property
    def id(self) -> str:
        """A digest of the content. Spacing and the order of keys in the file do not change it."""
        return short_digest(json.dumps(self.model_dump(mode="json"), sort_keys=True))
