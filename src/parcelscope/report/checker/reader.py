"""Reads a draft sentence by sentence, keeping track of what it is talking about."""

from collections.abc import Iterator, Sequence

from parcelscope.record import DraftFinding, Sentence
from parcelscope.report.checker.claims import READINGS
from parcelscope.report.checker.clauses import Clause, extents, pieces
from parcelscope.report.checker.diagnosis import diagnose
from parcelscope.report.checker.names import find_names
from parcelscope.report.checker.phrases import compose
from parcelscope.report.checker.readings import support
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import Term, mention
from parcelscope.report.checker.tokens import sentences
from parcelscope.report.facts import Facts

MAX_TERMS = 120


class Reader:
    """`copy.copy` gives one that can try a sentence without moving this one on."""

    def __init__(self, facts: Facts) -> None:
        self._scope = Scope(facts, facts.photos)
        self._last: Sequence[Term] = ()

    def read(self, text: str, *, quotations: bool = True) -> Iterator[Sentence | DraftFinding]:
        """Each sentence with its facts, or what is wrong with it. `quotations` lets the record's reasons pass as is."""
        for words, end in sentences(text, find_names(text, self._scope.facts, reasons=quotations)):
            start = words[0].start
            if "quotation" in words[-1].senses:
                yield Sentence(start=words[-1].start, end=end, facts=(words[-1].value,))
                if not (words := words[:-1]):
                    continue
            if len(words) > MAX_TERMS:
                yield DraftFinding(
                    kind="unsupported", start=start, end=end, message="the sentence is too long to check"
                )
                continue
            terms = compose(words)
            outcome = self._sentence(terms, text) if pieces(terms) else None
            self._last = terms
            if isinstance(outcome, list):
                yield Sentence(start=start, end=end, facts=tuple(dict.fromkeys(outcome)))
            else:
                yield _finding(outcome or UnsupportedError("unsupported", "it states no fact"), start, end)

    def _sentence(self, terms: Sequence[Term], text: str) -> list[str] | UnsupportedError:
        """The facts of the first way to cut the sentence in which every clause is supported."""
        cut = pieces(terms)
        failures: dict[int, UnsupportedError] = {}

        def rest(start: int, scope: Scope) -> list[str] | None:
            if start == len(cut):
                self._scope = scope
                return []
            if start in failures:
                return None
            before = [term for piece in cut[:start] for term in piece.terms]
            refusal = None
            for end in extents(cut, start):
                clause = Clause(cut[start:end], before, terms, self._last)
                try:
                    narrowed = scope.narrowed(clause)
                    if (facts := support(clause, narrowed, READINGS)) is None:
                        refusal = refusal or diagnose(clause, text)
                    elif (later := rest(end, narrowed)) is not None:
                        return facts + later
                    else:
                        refusal = refusal or failures[end]
                except UnsupportedError as error:
                    refusal = refusal or error
            failures[start] = refusal or UnsupportedError("unsupported", "it states no fact")
            return None

        facts = rest(0, self._scope if terms[0].means("it") else self._scope.widened())
        if facts is None:
            return failures[0]
        explains_damage = mention(terms, "because") and sum(mention(piece.terms, "damage kind") for piece in cut) > 1
        if explains_damage and all(fact.startswith("photo") for fact in facts):
            return UnsupportedError("addition", "the record says nothing of cause")
        return facts


def _finding(error: UnsupportedError, start: int, end: int) -> DraftFinding:
    start, end = (error.term.start, error.term.end) if error.term else (start, end)
    return DraftFinding(kind=error.kind, start=start, end=end, message=error.message)
