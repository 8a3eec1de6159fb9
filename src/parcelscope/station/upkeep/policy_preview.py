"""What a policy would change, worked out before it is put in force."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from parcelscope.decision import Policy
from parcelscope.decision.limits import Circumstances, apply_limits
from parcelscope.decision.policy_changes import release_threshold, replay
from parcelscope.record import BY_CAUTION, Action, Frozen
from parcelscope.station.parcels.cases import Case, cases_alone
from parcelscope.station.runtime.policies import policy_in_force, why_evidence_lapses, why_validation_would_end
from parcelscope.station.runtime.trial_state import running_trial
from parcelscope.station.store import tables

RECENT = 500


class Effect(Frozen):
    """One policy on the recent inspections. `severe_released` counts those in which a person found severe damage."""

    release_threshold: float
    ranges: list[tuple[float, float, Action]]
    recommended: dict[Action, int]
    severe_released: int


class Preview(Frozen):
    """`changes` gives the old and new value of each setting that differs, by its dotted key.

    `newly_released` of the recent `inspections` are released by the new policy and not by the old one.
    `ends_validation` says why the standing validation would end, and automation with it. `ends_trial` says
    the same of a running trial.
    """

    changes: dict[str, tuple[Any, Any]]
    old: Effect
    new: Effect
    inspections: int
    newly_released: int
    ends_validation: str | None
    ends_trial: str | None


def preview(db: sa.Connection, policy: Policy) -> Preview:
    """Compare `policy` with the one in force, on the latest `RECENT` inspections. Nothing is changed."""
    current, number = policy_in_force(db), tables.cases.c.number
    cases = list(cases_alone(db, db.scalars(sa.select(number).order_by(number.desc()).limit(RECENT)).all()))
    cases = [case for case in cases if not case.intake.staged and not case.replaced_by]
    before, after = ([_action(case, one) for case in cases] for one in (current, policy))
    return Preview(
        changes=changed_settings(current, policy),
        old=_effect(current, cases, before),
        new=_effect(policy, cases, after),
        inspections=len(cases),
        newly_released=sum(old != new == "release" for old, new in zip(before, after, strict=True)),
        ends_validation=why_validation_would_end(db, policy),
        ends_trial=why_evidence_lapses(db, policy) if running_trial(db) else None,
    )


def changed_settings(old: Policy, new: Policy) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each setting that differs, by its dotted key."""
    before, after = (dict(_flattened(policy.model_dump(mode="json"))) for policy in (old, new))
    return {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _action(case: Case, policy: Policy) -> Action:
    """With an empty queue, no other scan of the parcel, and no draw for the random sample."""
    calm = Circumstances(case.attributes, queued=0, unreleased_scan=False, draw=1)
    return apply_limits(replay(case, policy).recommendation, policy, calm).recommendation.action


def _effect(policy: Policy, cases: list[Case], actions: list[Action]) -> Effect:
    released = [case for case, action in zip(cases, actions, strict=True) if action == "release"]
    return Effect(
        release_threshold=release_threshold(policy),
        ranges=policy.ranges(),
        recommended={action: actions.count(action) for action in BY_CAUTION},
        severe_released=sum(case.finding is not None and case.finding.condition == "severe" for case in released),
    )
