"""The rules that need to know the shipment and the dock: required inspections and review capacity.

Like every other rule, they can add caution and never take it away.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from parcelscope.decision.policy import Policy
from parcelscope.record import Recommendation
from parcelscope.spelling import folded


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What a station knows beside the photos. `draw` is uniform in [0, 1), and picks the random sample.

    `automated` says that the advice is routine, and that its action is one that automation may take.
    `released_before` says that this view came after its parcel was released.
    """

    attributes: Mapping[str, str]
    queued: int
    unreleased_scan: bool
    draw: float
    automated: bool = False
    released_before: bool = False


@dataclass(frozen=True, slots=True)
class Routing:
    """`review_chance` is the chance, before the draw, that this parcel would be sent to a person's queue."""

    recommendation: Recommendation
    review_chance: float
    sampled: bool
    automatic: bool


def apply_limits(advice: Recommendation, policy: Policy, known: Circumstances) -> Routing:
    required = required_by_attributes(policy, known.attributes)
    if known.unreleased_scan:
        required.append("An earlier scan of this tracking number was not released, and a new scan does not lift it.")
    if known.released_before:
        required.append("This parcel was released before this view came, so a person must look at it again.")
    free_to_go = (advice.action == "release" or known.automated) and not required
    chance = policy.required_inspection.sample_rate if free_to_go else 1.0
    if sampled := free_to_go and known.draw < chance:
        required.append("This parcel was drawn for the random sample, which requires a person.")

    action = policy.permit("review") if advice.action == "release" and required else advice.action
    permitted, reasons = advice.permitted_actions, [*advice.reasons, *required]
    if action == "review" and policy.review_capacity is not None and known.queued >= policy.review_capacity:
        action, permitted = "hold", tuple(dict.fromkeys("hold" if one == "review" else one for one in permitted))
        reasons.append("The review queue is full, so hold takes the place of review.")
    changes = {"action": action, "permitted_actions": permitted, "reasons": tuple(reasons)}
    return Routing(advice.model_copy(update=changes), chance, sampled, automatic=known.automated and not required)


def required_by_attributes(policy: Policy, attributes: Mapping[str, str]) -> list[str]:
    given = {(folded(name), folded(value)) for name, value in attributes.items()}
    return [
        f"The policy requires a person for shipments whose {name} is {value}."
        for name, values in policy.required_inspection.attributes.items()
        for value in values
        if (folded(name), folded(value)) in given
    ]
