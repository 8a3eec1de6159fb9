"""From a report's sentences to the places on the page that show their facts."""

from collections.abc import Iterator
from typing import NamedTuple

from parcelscope.geometry import Box
from parcelscope.record import Report
from parcelscope.report.facts import PhotoFacts


class Linked(NamedTuple):
    """A sentence on the page. `places` are the CSS classes to highlight while the pointer is on it."""

    number: int
    text: str
    facts: tuple[str, ...]
    places: list[str]


def paragraphs(report: Report) -> list[list[Linked]]:
    if not report.sentences:
        return [[Linked(0, text, (), [])] for text in report.text.split("\n\n")]
    found: list[list[Linked]] = []
    end = 0
    for number, sentence in enumerate(report.sentences, start=1):
        if not found or "\n" in report.text[end : sentence.start]:
            found.append([])
        places = list(dict.fromkeys(filter(None, map(_place, sentence.facts))))
        found[-1].append(Linked(number, report.text[sentence.start : sentence.end], sentence.facts, places))
        end = sentence.end
    return found


def shapes(photo: PhotoFacts) -> Iterator[tuple[str, Box]]:
    """The boxes to draw over a photo, each with the place that it belongs to."""
    for parcel in photo.parcels:
        for fact in (f"{photo.id}.count", parcel.id):
            yield _css(fact), parcel.record.box
        yield from ((_css(f"{parcel.id}.damage"), region.box) for region in parcel.record.damage)


def _place(fact: str) -> str | None:
    if fact.startswith("photo-"):
        return _css(fact) if fact.endswith((".count", ".damage")) or fact[-1].isdigit() else None
    return {"validation": "probability", "source": "probability"}.get(fact) or (
        None if fact.startswith(("limit", "decision")) else _css(fact)
    )


def _css(fact: str) -> str:
    """An id safe to write in a style sheet, even if it comes from an edited record."""
    return "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in fact)
