"""What automation may decide, and which versions a validation is valid for."""

from collections.abc import Iterator
from typing import Self

from parcelscope.decision.calibration import Calibration
from parcelscope.decision.policy import Policy
from parcelscope.digests import short_digest
from parcelscope.record import Findings, Frozen

LEAST_SAMPLE_RATE = 0.01


class Versions(Frozen):
    """The versions that a validation covers. `calibration_content` is a digest, so that an edit by hand is noticed."""

    model: str
    calibration: str | None
    calibration_content: str | None
    policy: str

    @classmethod
    def of(cls, model: str, calibration: Calibration | None, policy: Policy) -> Self:
        fitted = calibration and calibration.for_model(model)
        return cls(
            model=model,
            calibration=fitted.version if fitted else None,
            calibration_content=short_digest(fitted.model_dump_json()) if fitted else None,
            policy=policy.version,
        )

    def differences(self, other: Self) -> list[str]:
        return list(dict.fromkeys(name.partition("_")[0] for name, value in self if value != getattr(other, name)))


def is_routine(findings: Findings, policy: Policy) -> bool:
    """Whether a release or hold follows from the calibrated probability alone, with no rule calling for a person."""
    p_severe, action = findings.assessment.p_severe, findings.recommendation.action
    kinds = {region.kind for photo in findings.photos for parcel in photo.subjects for region in parcel.damage}
    return (
        p_severe is not None
        and findings.assessment.source == "calibration"
        and action == policy.cheapest(p_severe) != "review"
        and kinds.isdisjoint(policy.required_inspection.damage_kinds)
    )


def policy_obstacles(policy: Policy) -> Iterator[str]:
    """Why nothing can be automated under this policy, however well it validates."""
    if not (policy.approved_by or "").strip():
        yield "The policy names no approver: set approved_by."
    if policy.required_inspection.sample_rate < LEAST_SAMPLE_RATE:
        yield f"The policy keeps no random sample: set required_inspection.sample_rate to {LEAST_SAMPLE_RATE} or more."
