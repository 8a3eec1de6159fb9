"""The fixed report. It words predictions as predictions, and says nothing that the findings do not."""

from collections.abc import Iterator

from parcelscope.record import Assessment, Findings, ParcelRecord, PhotoRecord, Report
from parcelscope.report.wording import count, damage_share, percent


def template_report(findings: Findings) -> Report:
    recommendation = findings.recommendation
    paragraphs = [
        *(_photo(photo) for photo in findings.photos),
        _assessment(findings.assessment),
        [f"The recommended action is {recommendation.action}.", *recommendation.reasons],
        [
            "These findings are predictions and cover only the views taken.",
            "The cause of any damage and the condition of the contents are unknown.",
            "This report is a recommendation, not a decision.",
        ],
    ]
    return Report(text="\n\n".join(" ".join(sentences) for sentences in paragraphs))


def _photo(photo: PhotoRecord) -> Iterator[str]:
    if photo.refused:
        yield f"Photo {photo.name} could not be read."
        return
    yield f"In photo {photo.name}, the model detected {count(len(photo.parcels), 'parcel')}."
    for number, parcel in enumerate(photo.parcels, start=1):
        yield _parcel(number, parcel)


def _parcel(number: int, parcel: ParcelRecord) -> str:
    if parcel.background:
        return f"Parcel {number} is treated as background ({parcel.background}) and was not assessed."
    if not parcel.damage:
        return f"The model marked no damage on parcel {number}."
    kinds = ", ".join(dict.fromkeys(region.kind for region in parcel.damage))
    share = damage_share(parcel)
    extent = "" if share is None else f", covering {percent(share)} of its visible surface"
    return f"On parcel {number}, the model predicts {count(len(parcel.damage), 'damaged region')} ({kinds}){extent}."


def _assessment(assessment: Assessment) -> Iterator[str]:
    if assessment.p_severe is None:
        yield "No probability of severe damage could be given."
        return
    yield f"The estimated probability of severe damage is {percent(assessment.p_severe)}."
    if assessment.source == "supplied":
        yield "It was supplied by the caller."
    if not assessment.validated_for_site:
        yield "It is not validated for this site."
