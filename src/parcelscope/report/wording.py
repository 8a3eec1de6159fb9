"""How figures are written, the same in the text, the pages and the terminal."""

import re
from collections import Counter

from parcelscope.record import Findings


def percent(share: float) -> str:
    """Never 0% or 100%, which would read as certainty."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if share > 0.999 else f"{share:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def quoted(name: str) -> str:
    """A user's name for something, in quotation marks if it could be read as part of the sentence around it."""
    return name if re.fullmatch(r"[\w/-]+(\.\w+)*", name) else f"“{' '.join(name.split())}”"


def damage_summary(findings: Findings) -> str:
    """The kinds marked on the subjects, such as "crush x2, wet"; empty if there are none."""
    subjects = [parcel for photo in findings.photos for parcel in photo.subjects]
    kinds = Counter(region.kind for parcel in subjects for region in parcel.damage)
    return ", ".join(kind if number == 1 else f"{kind} x{number}" for kind, number in kinds.most_common())
