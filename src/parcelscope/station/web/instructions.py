"""What the operator is told to do with a parcel, in plain words."""

from dataclasses import dataclass

from parcelscope.evidence import DamageKind
from parcelscope.record import Action
from parcelscope.station.parcels.cases import Case

SET_ASIDE = "Set it aside."
LOOKS: dict[DamageKind, str] = {
    "crush": "crushed",
    "hole": "punctured",
    "tear": "torn",
    "wet": "wet",
    "open": "open",
    "other": "damaged",
}


@dataclass(frozen=True, slots=True)
class Instruction:
    """`action` says what to do, and `reason` why. `tone` is the action whose colour it is shown in."""

    tone: Action
    action: str
    reason: str


def instruction_for(case: Case) -> Instruction:
    """What to tell the operator. "Load it" is said only of a released parcel that nothing blocks."""
    match case.status:
        case "held":
            return Instruction("hold", "Keep it aside.", f"It was put on hold {_by_whom(case)}.")
        case "closed":
            return Instruction("hold", "Do not load it.", f"Its hold was closed {_by_whom(case)}, without a release.")
        case "queued" | "replaced":
            return _while_queued(case)
        case "released" if case.blockers and not _released_despite_all(case):
            reason = f"This scan was released, but not the parcel. {case.blockers[0].message}"
            return Instruction("review", SET_ASIDE, reason)
        case "released":
            return Instruction("release", "Load it.", f"It was released {_by_whom(case)}.")
        case "unconfirmed" if case.blockers:
            return Instruction("review", SET_ASIDE, case.blockers[0].message)
        case "unconfirmed":
            reason = "No serious damage was seen. It may leave once a reviewer has confirmed that."
            return Instruction("release", "Put it with the good parcels.", reason)


def _while_queued(case: Case) -> Instruction:
    """Damage comes first: a view that needs retaking must not hide what another view showed."""
    tone: Action = "hold" if case.recommendation.action == "hold" else "review"
    judged = [parcel for photo in case.photos for parcel in photo.subjects if parcel.p_severe is not None]
    if case.kinds:
        cause = f"It looks {_listed([LOOKS[kind] for kind in case.kinds])}"
    elif any(parcel.action != "release" for parcel in judged):
        cause = "It may be damaged"
    elif case.views_to_retake and case.decision is None:
        reason = "The parcel could not be judged. If you cannot get a better photo, set it aside for a reviewer."
        return Instruction(tone, f"Take {_views_to_retake(case)} again.", reason)
    elif case.blockers:
        return Instruction(tone, SET_ASIDE, case.blockers[0].message)
    elif case.intake.sampled and case.intake.in_trial:
        cause = "A trial is running"
    elif case.intake.sampled:
        cause = "It was picked for a random check"
    else:
        cause = "This scan cannot be released without a closer look"
    reason = f"{cause}, and a reviewer will check it."
    if case.views_to_retake and case.decision is None:
        reason += f" First take {_views_to_retake(case)} again."
    return Instruction(tone, SET_ASIDE, reason)


def _views_to_retake(case: Case) -> str:
    """Such as "the photo", or "views 1 and 3"."""
    numbers = [str(index + 1) for index in case.views_to_retake]
    if len(case.photos) == 1:
        return "the photo"
    return f"view {numbers[0]}" if len(numbers) == 1 else f"views {_listed(numbers)}"


def _released_despite_all(case: Case) -> bool:
    shown = case.decision.despite if case.decision else ()
    return all(blocker.id in shown for blocker in case.blockers)


def _by_whom(case: Case) -> str:
    return f"by {case.decision.decided_by}" if case.decision and not case.decision.validation else "automatically"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
