"""The standard report. It words predictions as predictions, and states only the record's facts."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from parcelscope.record import Assessment, Decision, Findings, Generation, Report, Sentence
from parcelscope.report.facts import Facts, ParcelFacts, PhotoFacts
from parcelscope.report.wording import count, in_quotes, percent, quoted


class Line(NamedTuple):
    """A sentence, and the ids of the facts that it states."""

    text: str
    facts: tuple[str, ...]
    author: Literal["template", "model"] = "template"


PACKAGING_WORDS = {"carton": "a carton", "mailer": "a mailer", "other": "other packaging"}
LIMITS = (
    Line("These findings are predictions and cover only the views taken.", ("limit.prediction", "limit.views")),
    Line("The cause of any damage and the condition of the contents are unknown.", ("limit.cause", "limit.contents")),
    Line("This report is a recommendation, not a decision.", ("limit.advice",)),
)


def template_report(findings: Findings, decision: Decision | None = None) -> Report:
    """The standard report of a record, and of its decision if one is given.

    Raises:
        ValueError: If the decision is about another inspection.

    >>> "The recommended action is release." in template_report(inspection).text
    True
    """
    return assemble(outline(Facts.of(findings, decision)))


def outline(facts: Facts) -> list[list[Line]]:
    """The template's paragraphs."""
    advice, names = facts.recommendation, [photo.record.name for photo in facts.photos]
    reasons = [Line(reason, (f"reason-{n}",)) for n, reason in enumerate(facts.reasons, start=1)]
    paragraphs = [
        *(list(_photo(photo, name_is_shared=names.count(photo.record.name) > 1)) for photo in facts.photos),
        list(_assessment(facts.assessment)),
        [Line(f"The recommended action is {advice.action}.", ("recommendation",)), *reasons],
        list(LIMITS),
    ]
    if decision := facts.decision:
        text = f"The decision by {quoted(decision.decided_by)} is {decision.action}."
        paragraphs.append([Line(text, ("decision",))])
    return paragraphs


def assemble(paragraphs: Iterable[Iterable[Line]], generation: Generation | None = None) -> Report:
    """Join the paragraphs into one text, and note where each sentence lies in it."""
    text, sentences = "", []
    for paragraph in paragraphs:
        for place, line in enumerate(paragraph):
            text += " " if place else "\n\n" if text else ""
            sentences.append(
                Sentence(start=len(text), end=len(text) + len(line.text), facts=line.facts, author=line.author)
            )
            text += line.text
    return Report(text=text, sentences=tuple(sentences), generation=generation)


def _photo(photo: PhotoFacts, *, name_is_shared: bool) -> Iterator[Line]:
    name = f"{photo.number} ({in_quotes(photo.record.name)})" if name_is_shared else quoted(photo.record.name)
    if photo.record.refused:
        yield Line(f"Photo {name} could not be read.", (photo.id, f"{photo.id}.refused"))
        return
    detected = count(len(photo.parcels), "parcel")
    yield Line(f"In photo {name}, the model detected {detected}.", (photo.id, f"{photo.id}.count"))
    for parcel in photo.parcels:
        if parcel.record.packaging and not parcel.record.background:
            text = f"The model classifies parcel {parcel.number} as {PACKAGING_WORDS[parcel.record.packaging]}."
            yield Line(text, (parcel.id, f"{parcel.id}.packaging"))
        yield _parcel(parcel)


def _parcel(parcel: ParcelFacts) -> Line:
    def line(text: str, *aspects: str) -> Line:
        return Line(text, (parcel.id, *(f"{parcel.id}.{aspect}" for aspect in aspects)))

    if reason := parcel.record.background:
        return line(f"Parcel {parcel.number} is treated as background ({reason}) and was not assessed.", "background")
    if not parcel.kinds:
        return line(f"The model marked no damage on parcel {parcel.number}.", "unmarked")
    regions = count(len(parcel.record.damage), "damaged region")
    text = f"On parcel {parcel.number}, the model predicts {regions} ({', '.join(parcel.kinds)})"
    aspects = ("damage", "regions", *parcel.kinds)
    if parcel.share is None:
        return line(f"{text}.", *aspects)
    return line(f"{text}, covering {percent(parcel.share)} of its visible surface.", *aspects, "share")


def _assessment(assessment: Assessment) -> Iterator[Line]:
    if assessment.p_severe is None:
        yield Line("No probability of severe damage could be given.", ("probability",))
        return
    yield Line(f"The estimated probability of severe damage is {percent(assessment.p_severe)}.", ("probability",))
    if assessment.source == "supplied":
        yield Line("It was supplied by the caller.", ("source",))
    if not assessment.validated_for_site:
        yield Line("It is not validated for this site.", ("validation",))
