"""lexicon.toml, as tables to look words and phrases up in."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product

from parcelscope.report.checker.terms import senses

Meaning = tuple[tuple[frozenset[str], str], ...]  # in sequence, each with its senses and its value
Pattern = tuple[frozenset[str], ...]


@dataclass(frozen=True, slots=True)
class Lexicon:
    """`longest` has the length of the longest entry that starts with a word; `phrases` are filed by first sense."""

    entries: dict[tuple[str, ...], Meaning]
    longest: dict[str, int]
    phrases: dict[str, list[tuple[Pattern, str]]]

    @property
    def words(self) -> set[str]:
        return {word for entry in self.entries for word in entry}


@cache
def lexicon() -> Lexicon:
    source = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text(encoding="utf-8"))
    entries: dict[tuple[str, ...], Meaning] = {}
    longest: dict[str, int] = {}
    for key, listed in source["words"].items():
        parts = [part.partition(":") for part in ([key] if ":" in key.split()[0] else key.split())]
        for phrase in listed.split(","):
            for words in product(*map(_forms, phrase.split())):
                plural = " plural" if phrase.endswith("+") and words[-1] != phrase.split()[-1][:-1] else ""
                meaning = tuple((senses(sense + plural), value) for sense, _, value in parts)
                entries[words] = _merged(words, entries.get(words), meaning)
                longest[words[0]] = max(longest.get(words[0], 0), len(words))
    phrases: dict[str, list[tuple[Pattern, str]]] = {}
    for written, result in source["phrases"].items():
        for pattern in _patterns(written):
            for first in pattern[0]:
                phrases.setdefault(first, []).append((pattern, result))
    return Lexicon(entries, longest, phrases)


def _merged(words: tuple[str, ...], known: Meaning | None, new: Meaning) -> Meaning:
    if known is None:
        return new
    if len(known) > 1 or len(new) > 1:
        raise ValueError(f"lexicon.toml: '{' '.join(words)}' reads as a sequence, so it can have no other sense")
    return ((known[0][0] | new[0][0], known[0][1] or new[0][1]),)


def _forms(word: str) -> list[str]:
    base = word.rstrip("+*")
    if base == word:
        return [word]
    stem = base[:-1] + "i" if base[-1] == "y" and base[-2] not in "aeiou" else base
    plural = stem + ("es" if stem != base or base.endswith(("s", "sh", "ch", "x", "go")) else "s")
    if word.endswith("+"):
        return [base, plural]
    return [base, plural, stem.removesuffix("e") + "ed", base.removesuffix("e") + "ing"]


def _patterns(written: str) -> Iterator[Pattern]:
    places = [[senses(place.rstrip("?")), *([None] if place.endswith("?") else [])] for place in written.split()]
    return (tuple(filter(None, choice)) for choice in product(*places))
