"""From a draft to sentences of terms. Nothing is skipped: what the lexicon lacks becomes an `unknown` term."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from text_to_num import alpha2digit

from parcelscope.report.checker.figures import Figure
from parcelscope.report.checker.lexicon import lexicon
from parcelscope.report.checker.terms import Term, senses

_TOKEN = re.compile(
    r"""(?P<stop>\n\s*\n | \n(?=[^\S\n]*(?:[A-Z\#]|[-*•]+\s|\*\*)) | [.!]{1,8}(?![\w.])
        | (?<!parcel)(?<!photo)\n(?=[^\S\n]*[0-9]+\.\ +[A-Z*]))
    | (?P<markup>^[^\S\n]*(?:[-*•]|\#+)(?=\s) | [*`"“”\u2018\u2019'] | \#(?=\d) | (?<=[^\W\d])-(?=[^\W\d]))
    | (?P<numeral>(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})(?:\.[0-9]{1,15}|st|nd|rd|th)?
        (?=[cm]m|px|x[0-9]|(?![-./]?\w)))
    | (?P<word>[^\W\d_]+(?:['\u2019][^\W\d_]+)?(?![-./]?[\d_]|[./]?\w))
    | (?P<code>\w+(?:[-./]\w+)*)
    | (?P<comma>[,()\[\]\u2013—] | (?<=\s)--?(?=\s)) | (?P<colon>[:=]) | (?P<but>;) | (?P<and>&) | (?P<or>/)
    | (?P<percent>%) | (?P<from>\u00d7) | (?P<about>[~≈]) | (?P<unknown>\S)""",
    re.VERBOSE | re.MULTILINE,
)
_NUMERAL = re.compile(r"([\d,.]+)(st|nd|rds?|ths?)?")


def sentences(text: str, names: Sequence[Term]) -> Iterator[tuple[list[Term], int]]:
    """Each sentence's terms, and where it ends. A quotation from the record is a sentence of its own."""
    terms: list[Term] = []
    for term in _terms(text, names):
        if "stop" not in term.senses:
            terms.append(term)
        if term.means("stop quotation"):
            if terms and not _numbers_a_list(text, terms):
                yield terms, term.start if text[term.start] == "\n" else term.end
            terms = []
    if terms:
        yield terms, terms[-1].end


def _numbers_a_list(text: str, terms: Sequence[Term]) -> bool:
    start, end = terms[0].start, terms[-1].end
    return (
        text[start:end].isdigit()
        and text.startswith(". ", end)
        and not text[max(start - 16, 0) : start].rpartition("\n")[2].strip()
    )


def _terms(text: str, names: Sequence[Term]) -> Iterator[Term]:
    position = 0
    for name in (*names, None):
        matches = _TOKEN.finditer(text, position, name.start if name else len(text))
        for kind, run in groupby((match for match in matches if match.lastgroup != "markup"), lambda m: m.lastgroup):
            if kind == "word":
                yield from _words(list(run))
            else:
                yield from map(_symbol, run)
        if name:
            yield name
            position = name.end


def _symbol(match: re.Match[str]) -> Term:
    if match.lastgroup == "numeral":
        return _number(match[0], *match.span())
    if match.lastgroup == "about":
        return Term(senses("bound"), *match.span(), "about")
    return Term(senses(str(match.lastgroup)), *match.span())


def _words(matches: list[re.Match[str]]) -> Iterator[Term]:
    """Look the words up in the lexicon, taking the longest matching entry at each place."""
    known = lexicon()
    words = [match[0].lower().replace("\u2019", "'") for match in matches]
    words = [word if (word,) in known.entries else word.removesuffix("'s") for word in words]
    at = 0
    while at < len(words):
        lengths = range(min(known.longest.get(words[at], 0), len(words) - at), 0, -1)
        length = next((n for n in lengths if tuple(words[at : at + n]) in known.entries), 0)
        start = matches[at].start()
        if length and words[at : at + 2] != ["zero", "point"]:
            for meanings, value in known.entries[tuple(words[at : at + length])]:
                figure = Figure(float(value)) if "cardinal" in meanings else None
                yield Term(
                    senses("number") if figure else meanings, start, matches[at + length - 1].end(), value, figure
                )
        else:
            numeral, length = _spelt_number(words[at : at + 8])
            yield _number(numeral, start, matches[at + length - 1].end())
        at += length


def _spelt_number(words: list[str]) -> tuple[str, int]:
    """The longest run of words that is one number, in digits; or the first word, if it is none."""
    run = next((n for n, word in enumerate(words) if word != "point" and not _digits(word)), len(words))
    for length in range(run, 0, -1):
        if numeral := _digits(" ".join(words[:length])):
            return numeral, length
    return words[0], 1


@lru_cache(maxsize=4096)
def _digits(words: str) -> str | None:
    numeral = str(alpha2digit(words, "en", 0))
    return numeral if _NUMERAL.fullmatch(numeral) else None


def _number(numeral: str, start: int, end: int) -> Term:
    if not (match := _NUMERAL.fullmatch(numeral)):
        return Term(senses("unknown"), start, end)
    if match[2]:
        return Term(senses("ordinal denominator"), start, end, match[1].replace(",", ""))
    return Term(senses("number"), start, end, figure=Figure.written(match[1]))
