"""The recommended action and its reasons. Every rule here can add caution; none can take it away."""

from collections.abc import Iterable, Iterator, Sequence

from parcelscope.decision.policy import Policy
from parcelscope.evidence import DamageKind
from parcelscope.record import BY_CAUTION, Action, Assessment, PhotoRecord, Recommendation


def parcel_action(policy: Policy, p_severe: float | None, kinds: Iterable[DamageKind]) -> Action:
    """What one subject calls for, given its probability and the kinds of damage marked on it."""
    if p_severe is None:
        return policy.permit(policy.fallback)
    action = policy.action_at(p_severe)
    return policy.permit("review") if action == "release" and _needing_a_person(policy, kinds) else action


def obstacles(photos: Sequence[PhotoRecord]) -> list[str]:
    """Why these photos cannot be assessed, as sentences for the operator."""
    return [
        f"{photo.name}: {sentence}" if len(photos) > 1 else sentence
        for photo in photos
        for sentence in _obstacles(photo)
    ]


def recommend(photos: Sequence[PhotoRecord], assessment: Assessment, policy: Policy) -> Recommendation:
    """The most cautious action among the subjects of all views, and among the rules that apply to the whole scan."""
    subjects = [parcel for photo in photos for parcel in photo.subjects]
    actions = [parcel.action for parcel in subjects if parcel.action]
    p_severe = assessment.p_severe

    if p_severe is None:
        fallback = policy.permit(policy.fallback)
        reasons = obstacles(photos) or ["There is no calibration for this model."]
        reasons.append(f"With no probability of severe damage, the policy falls back to {fallback}.")
        if "hold" in actions and fallback != "hold":
            reasons.append("A parcel that could be assessed calls for hold, which is more cautious.")
        actions.append(fallback)
    else:
        reasons = list(_loss_reasons(policy, p_severe))
        if len(subjects) > 1:
            reasons.append(f"The most cautious action among {len(subjects)} parcel sightings applies.")

    if kinds := _needing_a_person(policy, [region.kind for parcel in subjects for region in parcel.damage]):
        reasons.append(f"Predicted damage ({', '.join(kinds)}) requires a person, whatever the probability.")

    views = len({photo.sha256 for photo in photos})  # the same file twice is one view
    if views < policy.min_views_for_release and set(actions) == {"release"}:
        actions.append(policy.permit("review"))
        reasons.append(f"A release needs {policy.min_views_for_release} different views, and this scan has {views}.")

    losses = None if p_severe is None else policy.expected_losses(p_severe)
    return Recommendation(
        action=max(actions, key=BY_CAUTION.index),
        expected_loss=losses and {action: float(f"{loss:.12g}") for action, loss in losses.items()},
        permitted_actions=policy.permitted_actions,
        reasons=tuple(reasons),
    )


def _obstacles(photo: PhotoRecord) -> Iterator[str]:
    if photo.refused:
        yield f"The file was refused: {photo.refused}."
    elif photo.doubts:
        yield from photo.doubts
    elif not photo.parcels:
        yield "No parcel was found."
    elif not photo.subjects:
        yield "No parcel was found in the station's zone."
    for number, parcel in enumerate(photo.parcels, start=1):
        if not parcel.background:
            yield from (f"Parcel {number}: {doubt}" for doubt in parcel.doubts)


def _loss_reasons(policy: Policy, p_severe: float) -> Iterator[str]:
    cheapest, action = policy.cheapest(p_severe), policy.action_at(p_severe)
    yield f"At the estimated probability of severe damage, {cheapest} has the lowest expected loss."
    if action != cheapest:
        yield f"The policy does not permit {cheapest}, so {action} takes its place."


def _needing_a_person(policy: Policy, kinds: Iterable[DamageKind]) -> list[DamageKind]:
    return sorted(set(kinds) & set(policy.required_inspection.damage_kinds))
