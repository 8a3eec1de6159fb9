"""What a change of policy does: whether it can cause a release, and how a past inspection would have come out."""

from collections.abc import Iterator
from typing import TypeVar

from parcelscope.decision.policy import Policy
from parcelscope.decision.recommendation import parcel_action, recommend
from parcelscope.record import Findings, ParcelRecord

Record = TypeVar("Record", bound=Findings)

# A validation is measured at these settings, so it says nothing about any other value of them.
MEASURED_AT = ("severe_damage", "base_rate", "tie_order", "background", "automation")


def release_threshold(policy: Policy) -> float:
    """The highest probability of severe damage at which the policy releases, or 0 if it never does."""
    return max((high for _, high, action in policy.ranges() if action == "release"), default=0.0)


def reasons_to_revalidate(old: Policy, new: Policy) -> Iterator[str]:
    """Why a validation of `old` does not hold for `new`. There is none if the change cannot cause a release."""
    for name in MEASURED_AT:
        if getattr(old, name) != getattr(new, name):
            yield f"{name} changes"
    if release_threshold(new) > release_threshold(old) + 1e-12:
        yield "parcels are released at a higher probability of severe damage"
    if new.min_views_for_release < old.min_views_for_release:
        yield "a release needs fewer views"
    if new.required_inspection.sample_rate < old.required_inspection.sample_rate:
        yield "the random sample is smaller"
    if not _requirements(old) <= _requirements(new):
        yield "fewer parcels require a person"


def replay(findings: Record, policy: Policy) -> Record:
    """The findings as `policy` would have judged the same evidence.

    Probabilities move to its base rate. Which parcels are background stays as it was, and the rules that need a
    station (shipment attributes, the queue and the random sample) are not applied. A report is not rewritten.
    """
    old_rate = findings.assessment.base_rate

    def moved(p_severe: float | None) -> float | None:
        if p_severe is None or old_rate is None or old_rate == policy.base_rate:
            return p_severe
        present = p_severe * policy.base_rate / old_rate
        absent = (1 - p_severe) * (1 - policy.base_rate) / (1 - old_rate)
        return present / (present + absent)

    def judged(parcel: ParcelRecord) -> ParcelRecord:
        p_severe = moved(parcel.p_severe)
        action = parcel.action and parcel_action(policy, p_severe, [region.kind for region in parcel.damage])
        return parcel.model_copy(update={"p_severe": p_severe, "action": action})

    photos = tuple(photo.model_copy(update={"parcels": tuple(map(judged, photo.parcels))}) for photo in findings.photos)
    assessment = findings.assessment.model_copy(
        update={"p_severe": moved(findings.assessment.p_severe), "base_rate": old_rate and policy.base_rate}
    )
    advice = recommend(photos, assessment, policy)
    return findings.model_copy(update={"photos": photos, "assessment": assessment, "recommendation": advice})


def _requirements(policy: Policy) -> set[str | tuple[str, str]]:
    required = policy.required_inspection
    shipments = {(name, value) for name, values in required.attributes.items() for value in values}
    return {*required.damage_kinds, *shipments}
