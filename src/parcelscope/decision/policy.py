"""A site's policy: what each action costs, and which are allowed. example-policy.toml explains every key."""

from __future__ import annotations

import math
import os
import tomllib
from collections.abc import Collection
from itertools import combinations, pairwise
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from parcelscope.decision.loss import expected_losses
from parcelscope.decision.settings import MAX_POLICY_BYTES, parse_settings, read_text
from parcelscope.digests import short_digest
from parcelscope.evidence import DamageKind
from parcelscope.record import ACTIONS, Action, Frozen, SchemaVersion

EXAMPLE_POLICY = Path(__file__).with_name("example-policy.toml")
MAX_DOTS = 1000  # on a line: tomllib takes memory by the square of a dotted key's length

# Strict, so that `true` or "1,5" is never taken for a number.
Amount = Annotated[float, Field(ge=0, le=1e15, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class Loss(Frozen):
    """An action's loss when severe damage is absent, and when it is present."""

    absent: Amount
    present: Amount


class Losses(Frozen):
    """The losses of all three actions. Giving only some would mix the site's units with the example's."""

    release: Loss
    hold: Loss
    review: Loss


class RequiredInspection(Frozen):
    damage_kinds: tuple[DamageKind, ...] = ("hole", "tear", "wet", "open")
    attributes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    sample_rate: Share = 0.0


class Background(Frozen):
    zone: tuple[Share, Share, Share, Share] | None = None
    tiny_share: float = Field(default=0.05, ge=0, le=0.25, strict=True)

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.zone and (self.zone[0] >= self.zone[2] or self.zone[1] >= self.zone[3]):
            raise ValueError("zone has no area; the order is x_min, y_min, x_max, y_max")
        return self


class Automation(Frozen):
    """What a validation must prove: `severe_per_1000_released` if it is set, and otherwise `miss_limit`."""

    miss_limit: float = Field(default=0.02, ge=1e-4, le=0.5, strict=True)
    # It is not written unless it is set, so that a policy from before this key keeps its version.
    severe_per_1000_released: float | None = Field(
        default=None, ge=0.1, le=100, strict=True, exclude_if=lambda limit: limit is None
    )


class Policy(Frozen):
    """A site's losses and rules, which turn a probability into a recommendation. `Policy()` is the example.

    Raises:
        ValueError: If a setting is not valid, or would release a parcel that is certainly damaged.

    >>> Policy().expected_losses(0.25)
    {'release': 10.0, 'hold': 5.0, 'review': 2.25}
    """

    schema_version: SchemaVersion = 1
    name: str = "example"
    approved_by: str | None = None
    severe_damage: str = Field(
        default="A wall is breached, a corner or side is crushed, the parcel is soaked, or it is burst or torn open.",
        min_length=1,
    )
    base_rate: float = Field(default=0.1, gt=0, lt=1, strict=True)
    permitted_actions: tuple[Action, ...] = ACTIONS
    tie_order: tuple[Action, ...] = ("hold", "review", "release")
    fallback: Action = "review"
    min_views_for_release: int = Field(default=1, ge=1, strict=True)
    review_capacity: int | None = Field(default=None, ge=0, le=10**9, strict=True)
    losses: Losses = Losses(
        release=Loss(absent=0, present=40), hold=Loss(absent=6, present=2), review=Loss(absent=2, present=3)
    )
    required_inspection: RequiredInspection = RequiredInspection()
    background: Background = Background()
    automation: Automation = Automation()

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not {"hold", "review"} & set(self.permitted_actions):
            raise ValueError("permitted_actions must include hold or review, or a damaged parcel has nowhere to go")
        if self.fallback == "release":
            raise ValueError("fallback cannot be release: a parcel that was not assessed is reviewed or held")
        if sorted(self.tie_order) != sorted(ACTIONS):
            raise ValueError("tie_order must name release, hold and review, once each")
        if self.cheapest(1) == "release":
            raise ValueError("these losses would release a parcel with certain severe damage; check losses.release")
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Policy:
        """Read a TOML policy, or raise `SettingsError`. None gives the example."""
        return cls() if path is None else cls.from_toml(read_text(Path(path)), str(Path(path)))

    @classmethod
    def from_toml(cls, text: str, source: str) -> Policy:
        """Parse a policy, or raise a `SettingsError` that names `source`."""

        def parse(text: str) -> dict[str, Any]:
            if len(text) > MAX_POLICY_BYTES or any(line.count(".") > MAX_DOTS for line in text.split("\n")):
                raise ValueError(f"is over the limit of {MAX_POLICY_BYTES / 10**6:g} MB, or {MAX_DOTS} dots on a line")
            if not (settings := tomllib.loads(text)):
                raise ValueError("holds no settings")
            return {"name": "unnamed", **settings}

        return parse_settings(text, source, cls, parse)

    @property
    def version(self) -> str:
        return short_digest(self.model_dump_json())

    def with_sample_rate(self, rate: float) -> Policy:
        required = self.required_inspection.model_copy(update={"sample_rate": rate})
        return self.model_copy(update={"required_inspection": required})

    def expected_losses(self, p_severe: float) -> dict[Action, float]:
        losses = {action: getattr(self.losses, action) for action in ACTIONS}
        costs = {action: (loss.absent, loss.present) for action, loss in losses.items()}
        return expected_losses((1 - p_severe, p_severe), costs)

    def cheapest(self, p_severe: float, among: Collection[Action] = ACTIONS) -> Action:
        """The action with the lowest expected loss, permitted or not. Rounding error does not break a tie."""
        losses = self.expected_losses(p_severe)
        lowest = min(losses[action] for action in among)
        return next(a for a in self.tie_order if a in among and math.isclose(losses[a], lowest, rel_tol=1e-12))

    def permit(self, action: Action) -> Action:
        """`action` if it is permitted. Otherwise another permitted action, which is never release."""
        if action in self.permitted_actions:
            return action
        return "review" if "review" in self.permitted_actions else "hold"

    def action_at(self, p_severe: float) -> Action:
        """The action for this probability, before any rule. Release needs to be the cheapest of all three."""
        best = self.cheapest(p_severe)
        return (
            best if best in self.permitted_actions else self.cheapest(p_severe, {*self.permitted_actions} - {"release"})
        )

    def ranges(self) -> list[tuple[float, float, Action]]:
        """The ranges of probability, from 0 to 1, over which `action_at` stays the same."""
        absent, present = self.expected_losses(0), self.expected_losses(1)
        gaps = [(absent[a] - absent[b], present[a] - present[b]) for a, b in combinations(ACTIONS, 2)]
        crossings = {start / (start - end) for start, end in gaps if start * end < 0}  # losses are linear in p
        stretches: list[tuple[float, float, Action]] = []
        for low, high in pairwise(sorted({0.0, 1.0, *crossings})):
            action = self.action_at((low + high) / 2)
            start = stretches.pop()[0] if stretches and stretches[-1][2] == action else low
            stretches.append((start, high, action))
        return stretches
