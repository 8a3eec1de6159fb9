"""Chooses among a model's rewordings. One is kept only if the record supports it and it leaves out no fact."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import pairwise

from parcelscope.record import DraftFinding, Rejection, Sentence
from parcelscope.report.checker.reader import Reader
from parcelscope.report.facts import Facts
from parcelscope.report.llm.model import Reply
from parcelscope.report.template import Line


def repair(
    facts: Facts, paragraphs: Sequence[Sequence[Line]], replies: Mapping[str, Sequence[Reply]]
) -> tuple[list[list[Line]], list[Rejection]]:
    """The paragraphs with each line's best reply in its place, and the replies that failed."""
    reader = Reader(facts)
    repaired: list[list[Line]] = []
    rejected: list[Rejection] = []
    for paragraph in paragraphs:
        repaired.append([])
        for line in paragraph:
            stated, faults = _read(reader, line.text)
            sound = []
            for reply in () if faults else dict.fromkeys(replies.get(line.text, ())):
                text = " ".join(reply.text.split())
                if _words(text) == _words(line.text) or (not reply.cut_off and _stutters(text, line.text)):
                    continue
                if findings := _faults(reader, text, stated, cut_off=reply.cut_off):
                    rejected.append(Rejection(text=text, findings=tuple(findings)))
                else:
                    sound.append(text)
            # The checker judges truth, not grammar: the wording nearest the template's is the likeliest to read well.
            best = min(sound, key=lambda text: len(_pairs(text) ^ _pairs(line.text)), default=None)
            repaired[-1].append(Line(best, line.facts, "model") if best else line)
            list(reader.read(best or line.text))
    return repaired, rejected


def _read(reader: Reader, text: str) -> tuple[set[str], list[DraftFinding]]:
    read = list(copy(reader).read(text, quotations=False))
    stated = {fact for item in read if isinstance(item, Sentence) for fact in item.facts}
    return stated, [item for item in read if isinstance(item, DraftFinding)]


def _faults(reader: Reader, text: str, wanted: set[str], *, cut_off: bool) -> list[DraftFinding]:
    def omission(message: str) -> list[DraftFinding]:
        return [DraftFinding(kind="omission", start=len(text), end=len(text), message=message)]

    if cut_off or not text.endswith("."):
        return omission("the reply was cut off" if text else "the reply is empty")
    stated, findings = _read(reader, text)
    if findings or wanted <= stated:
        return findings
    return omission(f"the sentence leaves out {', '.join(sorted(wanted - stated))}")


def _words(text: str) -> list[str]:
    """The words to compare. Punctuation and articles are left out, because changing only those is no rewording."""
    return [
        word for word in re.findall(r"\w+", text.casefold()) if word not in ("the", "a", "an", "this", "these", "its")
    ]


def _stutters(text: str, source: str) -> bool:
    """Whether `text` repeats words, as small models do: "the recommendation for the recommended action"."""
    written, given = (Counter(word[:6] for word in _words(one) if len(word) > 3) for one in (text, source))
    return any(times > max(given[stem], 1) for stem, times in written.items())


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(_words(text)))
