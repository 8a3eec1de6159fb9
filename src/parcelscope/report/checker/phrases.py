"""From words to phrases: numbers take their units, senses combine, and words that change no claim fall away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from parcelscope.report.checker.figures import Figure
from parcelscope.report.checker.lexicon import lexicon
from parcelscope.report.checker.terms import AUXILIARY, Term, mention, senses

_EMPTY = "determiner preposition filler"
_MODIFIER = "predict maybe detect damage kind visible background"

Step = Callable[[Sequence[Term], int], tuple[list[Term], int]]  # what to put at a place, and how many terms it uses


def compose(terms: Sequence[Term]) -> Sequence[Term]:
    for step in (_share, _bounded, _range, _reference) if any(term.figure or term.value for term in terms) else ():
        terms = _apply(step, terms)
    return _apply(_phrase, _apply(_counted, list(_content(terms))))


def _apply(step: Step, terms: Sequence[Term]) -> list[Term]:
    done: list[Term] = []
    at = 0
    while at < len(terms):
        made, used = step(terms, at)
        done += made
        at += used
    return done


def _run(terms: Sequence[Term], at: int, *names: str) -> bool:
    return at + len(names) <= len(terms) and all(terms[at + n].means(name) for n, name in enumerate(names))


def _share(terms: Sequence[Term], at: int) -> tuple[list[Term], int]:
    """25%, one in four, two fifths, half, 0.25 of the surface."""
    first = terms[at]
    figure, used = None, 1
    if first.figure and _run(terms, at + 1, "percent"):
        figure, used = first.figure.percent(), 2
    elif first.figure and _run(terms, at + 1, "in", "number") and (whole := terms[at + 2].figure) and whole.value:
        figure, used = Figure.fraction(first.figure.value, whole.value), 3
    elif first.figure and _run(terms, at + 1, "denominator") and float(terms[at + 1].value):
        figure, used = Figure.fraction(first.figure.value, float(terms[at + 1].value)), 2
    elif first.figure and 0 < first.figure.value < 1 and mention(terms, "surface"):
        figure = None if mention(terms, "probability score loss") else first.figure
    elif "denominator" in first.senses and ("ordinal" not in first.senses or float(first.value) > 2):
        figure = None if _run(terms, at, "ordinal", "parcel photo region") else Figure.fraction(1, float(first.value))
    return [Term(senses("share"), first.start, terms[at + used - 1].end, figure=figure) if figure else first], used


def _bounded(terms: Sequence[Term], at: int) -> tuple[list[Term], int]:
    """About 40%, under a half."""
    if "bound" in terms[at].senses:
        used = 3 if _run(terms, at + 1, "determiner") else 2
        if _run(terms, at + used - 1, "share number") and (figure := (number := terms[at + used - 1]).figure):
            return [number._replace(start=terms[at].start, figure=replace(figure, bound=terms[at].value))], used
    return [terms[at]], 1


def _range(terms: Sequence[Term], at: int) -> tuple[list[Term], int]:
    """Between 40 and 45%."""
    if _run(terms, at, "between", "number share", "and", "share"):
        low, high = terms[at + 1].figure, terms[at + 3].figure
        if low and high:
            figure = Figure.between(low if "share" in terms[at + 1].senses else low.percent(), high)
            return [terms[at + 3]._replace(start=terms[at].start, figure=figure)], 4
    return [terms[at]], 1


def _reference(terms: Sequence[Term], at: int) -> tuple[list[Term], int]:
    """Parcel 2, parcels 1 and 3, the second photo."""
    first = terms[at]
    if "ordinal" in first.senses:
        if _run(terms, at + 1, "parcel photo"):
            return [terms[at + 1]._replace(start=first.start, nth=int(float(first.value)))], 2
        return [first._replace(senses=senses("other")) if first.value in ("1", "2") else first], 1
    if not first.means("parcel photo") or first.nth is not None:
        return [first], 1
    made: list[Term] = []
    place = at + 1 + _run(terms, at + 1, "figure")
    while _run(terms, place, "number") and (figure := terms[place].figure) and figure.value.is_integer():
        if figure.bound or _run(terms, place + 1, f"parcel region pixel from {'damage kind maybe' if made else ''}"):
            break
        made.append(first._replace(end=terms[place].end, nth=int(figure.value)))
        used = place + 1 - at
        if "plural" not in first.senses or not _run(terms, place + 1, "and comma"):
            break
        place += 2
    return (made, used) if made else ([first], 1)


def _content(terms: Sequence[Term]) -> Iterator[Term]:
    """Drop the words that change no claim, and note on the others what those words said of them."""
    in_noun_phrase = _run(terms, 0, "predict", "damage kind region")  # "Predicted damage ..."
    after_locative = False
    for term in terms:
        if term.means(_EMPTY):
            in_noun_phrase = term.means("determiner preposition")
            after_locative = after_locative or term.means("locative")
            continue
        is_adverb_of_place = term.means("locative") and not in_noun_phrase  # "inside", but not "the inside"
        yield term._replace(
            attributive=term.attributive or (in_noun_phrase and not term.means(AUXILIARY)),
            is_location=after_locative or is_adverb_of_place,
        )
        in_noun_phrase = term.means("any with") or (term.means("number") and term.figure != Figure.written("1"))
        after_locative = after_locative and term.means("any all parcel side")  # "on the parcel's back"


def _counted(terms: Sequence[Term], at: int) -> tuple[list[Term], int]:
    """Two parcels, one damaged parcel, a single photo."""
    if "number" in terms[at].senses:
        noun = at + 1
        while _run(terms, noun, _MODIFIER) and not terms[noun].means("parcel photo"):
            noun += 1
        if _run(terms, noun, "parcel photo") and terms[noun].nth is None:
            modifiers = [term._replace(attributive=True) for term in terms[at + 1 : noun]]
            return [*modifiers, terms[noun]._replace(start=terms[at].start, figure=terms[at].figure)], noun + 1 - at
    return [terms[at]], 1


def _phrase(terms: Sequence[Term], at: int) -> tuple[list[Term], int]:
    rules = [rule for sense in terms[at].senses for rule in lexicon().phrases.get(sense, ())]
    matching = [
        (len(pattern), result)
        for pattern, result in rules
        if at + len(pattern) <= len(terms) and all(wanted & terms[at + n].senses for n, wanted in enumerate(pattern))
    ]
    if not matching:
        return [terms[at]], 1
    used, result = max(matching)
    last = terms[at + used - 1]
    return [Term(senses(result), terms[at].start, last.end, last.value, is_location=terms[at].is_location)], used
