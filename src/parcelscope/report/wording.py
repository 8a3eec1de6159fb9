"""How figures and names are written, the same in the text, the pages and the terminal."""

import re
from collections import Counter

from parcelscope.record import Findings

# Control characters, and those that reverse the text after them and so can disguise a name.
INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def percent(share: float) -> str:
    """A share as a percentage. It is never 0% or 100%, which would read as certainty."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if share > 0.999 else f"{share:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def quoted(name: str) -> str:
    """A user's name for something, in quotation marks if it could be read as part of the sentence around it."""
    return name if re.fullmatch(r"[\w/-]+(\.\w+)*", name) else in_quotes(name)


def in_quotes(name: str) -> str:
    return f"“{' '.join(name.split())}”"


def visible(text: str) -> str:
    """`text` with each `INVISIBLE` character written as its code point, such as [U+202E]."""
    return INVISIBLE.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)


def summary(findings: Findings) -> str:
    """One line for a list: the kinds of damage marked, and a reason if those do not explain the action."""
    advice, subjects = findings.recommendation, [parcel for photo in findings.photos for parcel in photo.subjects]
    kinds = Counter(region.kind for parcel in subjects for region in parcel.damage)
    damage = ", ".join(kind if number == 1 else f"{kind} x{number}" for kind, number in kinds.most_common())
    parts = [f"Predicted: {damage}."] if damage else []
    if findings.assessment.p_severe is None:
        parts.append(advice.reasons[0])
    elif len(advice.reasons) > 1 and advice.action != "release" and not damage:
        parts.append(advice.reasons[-1])
    return " ".join(parts) or "No damage marked."
