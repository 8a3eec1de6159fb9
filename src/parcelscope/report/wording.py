"""How figures are written, the same in the text, the pages and the terminal."""

from collections import Counter

from parcelscope.record import Findings, ParcelRecord


def percent(share: float) -> str:
    """Never 0% or 100%, which would read as certainty."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if share > 0.999 else f"{share:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def damage_share(parcel: ParcelRecord) -> float | None:
    """The share of a parcel's visible surface that is marked as damage."""
    unmarked = parcel.mask
    for region in parcel.damage:
        unmarked -= region.mask
    return 1 - unmarked.area / parcel.mask.area if parcel.mask.area else None


def damage_summary(findings: Findings) -> str:
    """The kinds marked on the subjects, such as "crush x2, wet"; empty if there are none."""
    subjects = [parcel for photo in findings.photos for parcel in photo.subjects]
    kinds = Counter(region.kind for parcel in subjects for region in parcel.damage)
    return ", ".join(kind if number == 1 else f"{kind} x{number}" for kind, number in kinds.most_common())
