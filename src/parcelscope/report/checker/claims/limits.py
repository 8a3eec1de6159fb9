"""Claims about what is not known. They hold for every record, provided that nothing is slipped in with them."""

from collections.abc import Sequence
from itertools import groupby

from parcelscope.report.checker.claims.unseen import reports_on_the_unseen
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import HEDGE, Support, presupposed, reading
from parcelscope.report.checker.scope import Scope
from parcelscope.report.checker.terms import Term, mention

TOPICS = {
    "cause": "cause happen",
    "contents": "contents",
    "size": "size",
    "views": "unseen",
    "liability": "liability liable",
}
TOPIC = " ".join(TOPICS.values())
_STATE = "sound liable agent severe"
MARKS = f"{HEDGE} damage kind region"


@reading(
    f"{TOPIC.replace(' ', '|')}|wh|whether know|see|show|cover|visible|examine|give",
    f"{MARKS} {_STATE} can will condition party side surface make only anyone there independent use pixel other",
    negated=True,
)
def unknown(clause: Clause, scope: Scope) -> Support:
    """A claim such as "the back cannot be seen" or "the cause is not known"."""
    if reports_on_the_unseen(clause):
        return None
    subject, denied = clause.until("not"), clause.after("not")
    negator = clause.terms[len(subject)]
    seeing = "see show cover visible examine give"
    if negator.means("nothing") and not clause.has("photo report finding size"):
        seeing = "know"  # "nothing is visible on the back" says that it was seen
    said_nothing = negator.means("nothing") and mention(subject[-1:], f"know {seeing}")
    if not said_nothing and not _denies_knowledge(denied, f"know {seeing}", negator):
        return None
    asserted = clause.until("whether")
    if not all(_takes_nothing_for_granted(list(item), negator, clause) for item in _items(asserted)):
        return None
    if clause.has("whether") and clause.terms.index(negator) > len(asserted) and not mention(denied, "know see show"):
        return None
    presupposed(clause, scope)
    return [f"limit.{topic}" for topic, names in TOPICS.items() if clause.has(names)] or _open_question(clause)


def _open_question(clause: Clause) -> Support:
    return ["limit.prediction"] if clause.has("damage kind sound agent") or clause.follows("parcel", "show") else None


def _denies_knowledge(denied: Sequence[Term], knowing: str, negator: Term) -> bool:
    """The negation must fall on the knowing: "is not known", or "no cause is known"; never "no damage is known"."""
    between = "can will being been be was have do independent anyone"
    if negator.means("nothing or") or mention(denied[:1], "anyone"):
        between += f" {TOPIC} photo report finding or and parcel condition from make"
    first = next((term for term in denied if term.means(knowing) or not term.means(between)), None)
    return first is not None and (first.means(knowing) or (first.means("make") and mention(denied, "know")))


def _items(terms: Sequence[Term]) -> list[list[Term]]:
    return [list(item) for joint, item in groupby(terms, lambda term: term.means("and or")) if not joint]


def _takes_nothing_for_granted(item: list[Term], negator: Term, clause: Clause) -> bool:
    """Whether a denial implies no fact. "It is unknown why the contents broke" implies that they broke."""
    for place, term in enumerate(item):
        asked = mention(item[:place], "wh")
        if term.means(_STATE) and not (term.means("liable") and asked):
            return False
        if term.means("party") and (asked or mention(item[place:], f"{TOPIC} damage") or not clause.has("liability")):
            return False
        if term.means("kind") and mention(item[max(place - 1, 0) : place], "be was been") and not term.means("other"):
            return False
        if term.means("size") and term.attributive and mention(item[place + 1 : place + 2], "damage kind region"):
            return False
    if not mention(item, "damage") and not any(term.means("kind") and not term.means("other") for term in item):
        return True
    if mention(item, "contents unseen"):
        unasked = not mention(item, "cause happen wh size liability")
        leads = next(term for term in item if term.means("damage kind")).start < negator.start
        return unasked and (leads or clause.has("can")) and clause.has("know") and clause.has("can any")
    return mention(item, "cause happen wh size liability")


@reading("size", "independent", negated=True)
def no_measurement(clause: Clause, scope: Scope) -> Support:
    """The end of a sentence such as "this is an estimate, not a measurement"."""
    return ["limit.size"] if not clause.has_verb and mention(clause.before, "prediction surface pixel") else None


@reading("size surface|pixel", "visible cover give only know region damage predict")
def relative_size(clause: Clause, scope: Scope) -> Support:
    about_sizes = clause.terms[0].means("size") and clause.has("give know") and clause.has("cover pixel")
    return ["limit.size"] if about_sizes else None
