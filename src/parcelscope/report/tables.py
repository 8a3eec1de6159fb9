"""A record's tables as rows of plain text, the same on the HTML page and in the PDF."""

from collections.abc import Iterator
from datetime import UTC, datetime

from parcelscope.record import Inspection, ParcelRecord
from parcelscope.report.facts import damage_share
from parcelscope.report.wording import percent

PARCEL_HEADINGS = ("Parcel", "Packaging", "Predicted damage", "Of visible surface", "P(severe)", "Calls for")


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%d %H:%M:%S} UTC"


def probability(p_severe: float | None) -> str:
    return "not assessed" if p_severe is None else percent(p_severe)


def parcel_row(number: int, parcel: ParcelRecord) -> tuple[str, ...]:
    share = damage_share(parcel)
    return (
        str(number),
        parcel.packaging or "\N{EN DASH}",
        ", ".join(dict.fromkeys(region.kind for region in parcel.damage)) or "none marked",
        "\N{EN DASH}" if share is None else percent(share),
        probability(parcel.p_severe),
        parcel.action or f"Background: {parcel.background}",
    )


def provenance_rows(findings: Inspection) -> Iterator[tuple[str, str]]:
    made, assessment = findings.provenance, findings.assessment
    yield "Inspection", f"{findings.id}, {moment(findings.created_at)}"
    if passage := findings.passage:
        yield "Video", f"{passage.source}, from {passage.start_seconds:.1f} to {passage.end_seconds:.1f} s"
        if passage.barcodes:
            yield "Barcodes", ", ".join(passage.barcodes)
    for number, photo in enumerate(findings.photos, start=1):
        yield f"Photo {number}", photo.name
        if photo.width:
            yield (
                "",
                f"{photo.width} \N{MULTIPLICATION SIGN} {photo.height} pixels, EXIF orientation {photo.orientation}",
            )
        if photo.sha256:
            yield "", f"SHA-256 {photo.sha256}"
    yield "Model", f"{made.model}, in parcelscope {made.parcelscope}"
    yield "Calibration", made.calibration or "None for this model"
    if assessment.measured_on:
        yield "Supplied from" if assessment.source == "supplied" else "Measured on", assessment.measured_on
    if assessment.base_rate:
        yield "Base rate", f"{percent(assessment.base_rate)} of parcels severely damaged"
    approval = f"approved by {made.policy_approved_by}" if made.policy_approved_by else "with no approver named"
    yield "Policy", f"{made.policy_name} ({made.policy}), {approval}"
    yield "Severe damage", made.severe_damage
    generation, sentences = findings.report.generation, findings.report.sentences
    if generation and (reworded := sum(sentence.author == "model" for sentence in sentences)):
        yield "Wording", f"{reworded} of {len(sentences)} sentences by {generation.model}, checked against the record"
