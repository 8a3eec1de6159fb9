"""Finds the record's own names, versions and reasons in a draft. They are treated as data, and not read as English."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from parcelscope.report.checker.terms import Term, senses
from parcelscope.report.facts import Facts

_DISTINCTIVE = re.compile(r"(?=.*[^\W\d])(?=.*[\d_]).+|.+\.[^\W\d]\w{1,3}|\d+\.\d+\.\d+.*")
_CUE_BEFORE = re.compile(
    r"(?:\b(?:photo|image|picture|file|model|version|policy|calibration|named|called|by):? |[\"“`])$", re.I
)
_CUE_AFTER = re.compile(r" (?:policy|model|calibration)\b")
_SENTENCE_START = re.compile(r"(?:^|[.!:] |  |[-*•] ) *$")
_JOINED_BEFORE, _JOINED_AFTER = re.compile(r"\w[-./]?$"), re.compile(r"[-./]?\w")
SHORT_ID = 8


def find_names(text: str, facts: Facts, *, reasons: bool) -> list[Term]:
    """The names in the order of the text, without overlaps. Where two start at one place, the longer is taken."""
    flat = re.sub(r"\s", " ", text)
    found = [*_names(flat, facts), *(_reasons(flat, facts) if reasons else ())]
    kept: list[Term] = []
    for term in sorted(found, key=lambda term: (term.start, -term.end)):
        if not kept or term.start >= kept[-1].end:
            kept.append(term)
    return kept


def _names(text: str, facts: Facts) -> Iterator[Term]:
    """A name made of plain words counts only beside a word like "photo": a file can be called "approved"."""
    for name, sense, value, nth in _known(facts):
        full_name = value == "person" and name.istitle() and " " in name
        distinctive = sense == "why" or full_name or _DISTINCTIVE.fullmatch(name)
        for start, end in _occurrences(text, name):
            before = text[max(start - 16, 0) : start]
            if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, end):
                continue
            cued = _CUE_BEFORE.search(before) or (value and _CUE_AFTER.match(text, end))
            if distinctive or cued or (value == "person" and text.startswith(" decided", end)):
                yield Term(senses(sense), start, end, value, nth=nth)


def _known(facts: Facts) -> Iterator[tuple[str, str, str, int | None]]:
    owners: dict[str, int | None] = {}  # a name that several photos share picks out none of them
    for photo in facts.photos:
        path = PurePosixPath(photo.record.name)
        shortened = [name for name in (path.name, path.stem) if _DISTINCTIVE.fullmatch(name) and " " not in name]
        for name in {photo.record.name, photo.record.sha256 or "", *shortened}:
            owners[name] = None if name in owners else photo.number
        for reason in {parcel.record.background for parcel in photo.parcels} - {None}:
            yield f"({reason})", "why", str(reason), None
    yield from ((name, "photo name", "", number) for name, number in owners.items())
    for thing, name in facts.identifiers:
        for form in (name, name[:SHORT_ID]) if thing == "report" else (name,):
            yield form, "person name" if thing == "person" else "identifier", thing, None


def _reasons(text: str, facts: Facts) -> Iterator[Term]:
    for number, reason in enumerate(facts.reasons, start=1):
        for start, end in _occurrences(text, reason):
            if _SENTENCE_START.search(text[max(start - 8, 0) : start]) and not text[end : end + 1].strip():
                yield Term(senses("quotation"), start, end, f"reason-{number}")


def _occurrences(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    """Any run of spaces matches any other. Compiling a pattern for each name would cost more than the whole check."""
    first, *rest = wanted.split() or [""]
    start = text.find(first) if first else -1
    while start >= 0:
        end = start + len(first)
        for word in rest:
            gap = end
            while text.startswith(" ", end):
                end += 1
            if end == gap or not text.startswith(word, end):
                break
            end += len(word)
        else:
            yield start, end
        start = text.find(first, start + 1)
