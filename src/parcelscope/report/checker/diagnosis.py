"""Chooses the message for a clause that was not understood. The clause is flagged whichever message it gets."""

from parcelscope.record import FindingKind
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.scope import UnsupportedError

_LIKELY_FAULTS: tuple[tuple[str, FindingKind, str], ...] = (
    ("code", "identifier", "the record has no such identifier"),
    ("contents", "addition", "the record says nothing of the contents"),
    ("unseen", "addition", "the record says nothing of sides that were not photographed"),
    ("size", "addition", "the record has no physical size"),
    ("liability liable", "addition", "the record says nothing of liability"),
    ("cause happen agent party", "addition", "the record says nothing of cause"),
    ("approve reject decide decision done action", "status", "no decision record or recommendation supports it"),
    ("confirm", "certainty", "findings are predictions, and nothing in the record confirms them"),
)


def diagnose(clause: Clause, text: str) -> UnsupportedError:
    unread = ", ".join(f"'{text[term.start : term.end][:40]}'" for term in clause.all("unknown")[:3])
    note = f" (not understood: {unread})" if unread else ""
    for names, kind, message in _LIKELY_FAULTS:
        if clause.has(names):
            return UnsupportedError(kind, message + note, clause.all(names)[0] if kind == "identifier" else None)
    return UnsupportedError("unsupported", "it cannot be tied to any fact in the record" + note)
