"""The unit that the checker reads: a word or phrase with its senses, and its place in the draft."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from parcelscope.report.checker.figures import Figure


@cache
def senses(names: str) -> frozenset[str]:
    return frozenset(names.replace("|", " ").split())


AUXILIARY = "be was have do can may will should"
VERB = f"{AUXILIARY} detect show predict cover know see examine confirm validate use give treat recommend need done"
VERB += " decide approve reject make equal rest happen read refuse pending"


class Term(NamedTuple):
    """`value` is a kind, an action or what a name names; `nth` counts a parcel or photo from 1.

    An `attributive` term stands inside a noun phrase, as "marked" does in "the marked region", and is no verb.
    A term `is_location` if it says where something is, as "back" does in "on the back".
    """

    senses: frozenset[str]
    start: int
    end: int
    value: str = ""
    figure: Figure | None = None
    nth: int | None = None
    attributive: bool = False
    is_location: bool = False

    def means(self, names: str) -> bool:
        """Whether it has any of these senses."""
        return not self.senses.isdisjoint(senses(names))

    @property
    def is_verb(self) -> bool:
        return self.means(VERB) and not self.attributive


def mention(terms: Iterable[Term], names: str) -> bool:
    wanted = senses(names)
    return any(not term.senses.isdisjoint(wanted) for term in terms)
