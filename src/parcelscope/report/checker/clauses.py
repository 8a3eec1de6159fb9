"""Where a sentence may be cut into clauses. A clause has one predicate, so no negation or hedge reaches the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from parcelscope.report.checker.terms import AUXILIARY, Term, mention, senses

LINKS = ("before", "because", "but", "which", "and", "colon", "with", "comma")  # of two in a row, the first here counts
_LINK = " ".join(LINKS)
_SETTING = "model report photo parcel from use only policy finding"  # what an aside may hold beside a negation


@dataclass(slots=True)
class Piece:
    """The terms between two links."""

    link: str
    terms: list[Term] = field(default_factory=list)


class Clause:
    """One statement in a sentence.

    `before` is the sentence up to this clause, and `last` is the previous sentence. `topic` is what "it" refers to:
    `before`, or `last` at the start of a sentence.
    """

    def __init__(self, pieces: Sequence[Piece], before: Sequence[Term], sentence: Sequence[Term], last: Sequence[Term]):
        self.link = pieces[0].link
        self.terms = list(pieces[0].terms)
        for piece in pieces[1:]:
            joint = [Term(senses("and"), piece.terms[0].start, piece.terms[0].start)] if piece.link == "and" else []
            self.terms += joint + piece.terms
        self.openings = [piece.terms[0] for piece in pieces if piece.link != "and"]
        self.senses = frozenset().union(*(term.senses for term in self.terms))
        self.before, self.sentence, self.last, self.topic = before, sentence, last, before or last
        self.negation = next((n for n, term in enumerate(self.terms) if "not" in term.senses), None)

    def has(self, names: str) -> bool:
        return not self.senses.isdisjoint(senses(names))

    def all(self, names: str) -> list[Term]:
        return [term for term in self.terms if term.means(names)] if self.has(names) else []

    def values(self, names: str) -> set[str]:
        return {term.value for term in self.all(names)}

    def until(self, names: str) -> list[Term]:
        """The terms before the first with one of these senses; all of them if there is none."""
        return self.terms[: next((n for n, term in enumerate(self.terms) if term.means(names)), None)]

    def after(self, names: str) -> list[Term]:
        return self.terms[len(self.until(names)) + 1 :]

    def follows(self, first: str, second: str) -> bool:
        return any(one.means(first) and other.means(second) for one, other in pairwise(self.terms))

    @property
    def has_verb(self) -> bool:
        return any(term.is_verb for term in self.terms)

    @property
    def labels(self) -> bool:
        """Whether it opens the sentence and a colon follows, as in "Summary: ..."."""
        return not self.before and mention(self.sentence[len(self.terms) :][:1], "colon")

    @property
    def borrows_subject(self) -> bool:
        first = self.terms[0]
        return self.link == "which" or first.means("it that") or (first.is_verb and not first.means("finding"))

    @property
    def plainly_negated(self) -> bool:
        """One negation ("neither ... nor" is one), with no second statement for it to be mistaken as covering."""
        if sum(term.means("not") and not term.means("or") for term in self.terms) > 1:
            return False
        finite = [n for n, term in enumerate(self.terms) if term.means(AUXILIARY)]
        groups = sum(n - 1 not in finite and not (n - 2 in finite and n - 1 == self.negation) for n in finite)
        return groups <= 1 + len(self.all("wh whether that"))


def pieces(terms: Sequence[Term]) -> list[Piece]:
    cut = [Piece("")]
    for place, term in enumerate(terms):
        if "comma" in term.senses and _sets_off_an_aside(terms, place):
            continue
        relative = "that" in term.senses and place > 0 and terms[place - 1].means("parcel")
        if not relative and not term.means(_LINK):
            cut[-1].terms.append(term)
            continue
        link = "which" if relative else next(name for name in LINKS if name in term.senses)
        if cut[-1].terms:
            cut.append(Piece(link))
        else:
            cut[-1].link = min(link, cut[-1].link or link, key=LINKS.index)
    return _join_lists([piece for piece in cut if piece.terms])


def _sets_off_an_aside(terms: Sequence[Term], comma: int) -> bool:
    """The commas of "the damage, if any, is" cut nothing."""
    return any(
        0 <= at < len(terms) - 2
        and terms[at].means("comma")
        and terms[at + 1].means("any")
        and terms[at + 2].means("comma")
        for at in (comma, comma - 2)
    )


def _join_lists(cut: list[Piece]) -> list[Piece]:
    """The commas of "a, b and c" mean "and". Those of "not a, b or c" mean "or", which never ends a clause."""
    for place in range(len(cut) - 1, 0, -1):
        piece = cut[place]
        if piece.link != "comma":
            continue
        alternative = next((n for n, term in enumerate(piece.terms) if "or" in term.senses), None)
        if alternative is not None and not mention(piece.terms[:alternative], f"{AUXILIARY} not"):
            joint = [piece.terms[alternative]] if alternative else []
            cut[place - 1].terms += joint + cut.pop(place).terms
        elif place + 1 < len(cut) and cut[place + 1].link == "and" and not any(term.is_verb for term in piece.terms):
            piece.link = "and"
    return cut


def extents(cut: Sequence[Piece], start: int) -> Iterator[int]:
    """Where a clause that opens with piece `start` may end, the longest first."""
    verbs, end = any(term.is_verb for term in cut[start].terms), start + 1
    held = list(cut[start].terms)
    for piece in cut[start + 1 :]:
        has_verb = any(term.is_verb for term in piece.terms)
        labelled = piece.link == "colon" and not mention([*held, *piece.terms], AUXILIARY)
        if (verbs and has_verb and not labelled) or not _joins(held, piece):
            break
        verbs, end = verbs or has_verb, end + 1
        held += piece.terms
    return (stop for stop in range(end, start, -1) if not _cuts_off_a_subject(cut[start:stop], cut[stop : stop + 1]))


def _cuts_off_a_subject(clause: Sequence[Piece], following: Sequence[Piece]) -> bool:
    """In "the predicted damage (crush) requires a person", the verb must be read with what it is said of."""
    verbless = not any(term.is_verb for piece in clause for term in piece.terms)
    return verbless and any(piece.link == "comma" and piece.terms[0].is_verb for piece in following)


def _joins(held: Sequence[Term], piece: Piece) -> bool:
    if piece.link in ("before", "because", "but"):
        return False
    if mention(held, "not"):
        return piece.link == "and" or all(term.means(_SETTING) for term in piece.terms)
    if mention(piece.terms, "not"):
        coordinated = piece.link == "and" and not piece.terms[0].means("not")
        return coordinated or piece.link == "colon" or all(term.means(_SETTING) for term in held)
    return True
