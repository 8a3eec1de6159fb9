"""The report as a PDF, to attach to a claim."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from parcelscope.photo import Photo
from parcelscope.record import Decision, Inspection, PhotoRecord
from parcelscope.report import tables
from parcelscope.report.facts import Facts
from parcelscope.report.overlay import marked_and_unmarked
from parcelscope.report.typesetting import typeset


def pdf_report(
    inspection: Inspection, photos: Sequence[Photo | None], decision: Decision | None = None, notice: str | None = None
) -> bytes:
    """The report as a PDF/A file.

    Args:
        inspection: The record.
        photos: One for each of the record's photos, from `read_photo`, or None where there is no picture.
        decision: The decision on this inspection, if there is one.
        notice: A line to print at the top.

    Raises:
        ValueError: If a photo or the decision belongs to another inspection, or the number of photos differs.

    >>> pdf_report(inspection, [photo])[:4]
    b'%PDF'
    """
    if len(photos) != len(inspection.photos):
        raise ValueError(f"the record has {len(inspection.photos)} photos, and {len(photos)} were given")
    pairs: dict[int, tuple[bytes, bytes]] = {}
    for number, (photo, record) in enumerate(zip(photos, inspection.photos, strict=True), start=1):
        if photo and not record.refused:
            if photo.sha256 != record.sha256:
                raise ValueError(f"photo {number} is not the one that was inspected: its SHA-256 differs")
            pairs[number] = marked_and_unmarked(photo, record)
    return pdf_with_pictures(inspection, pairs, decision, notice)


def pdf_with_pictures(
    inspection: Inspection, pairs: Mapping[int, tuple[bytes, bytes]], decision: Decision | None, notice: str | None
) -> bytes:
    """`pairs` are from `marked_and_unmarked`, by each photo's number from 1."""
    Facts.of(inspection, decision)  # refuses another inspection's decision
    pictures: dict[str, bytes] = {}
    for number, (marked, unmarked) in pairs.items():
        pictures |= {f"marked-{number}.jpg": marked, f"unmarked-{number}.jpg": unmarked}
    assessment = inspection.assessment
    content = {
        "id": inspection.id,
        "notice": notice,
        "time": tables.moment(inspection.created_at),
        "date": inspection.created_at.timetuple()[:3],
        "action": inspection.recommendation.action,
        "probability": tables.probability(assessment.p_severe).capitalize(),
        "unvalidated": assessment.p_severe is not None and not assessment.validated_for_site,
        "decision": decision and {**decision.model_dump(mode="json"), "time": tables.moment(decision.decided_at)},
        "paragraphs": inspection.report.text.split("\n\n"),
        "headings": tables.PARCEL_HEADINGS,
        "views": [
            _view(number, record, pictured=number in pairs) for number, record in enumerate(inspection.photos, start=1)
        ],
        "provenance": list(tables.provenance_rows(inspection)),
    }
    return typeset(files("parcelscope.report").joinpath("templates/report.typ").read_bytes(), content, pictures)


def _view(number: int, record: PhotoRecord, *, pictured: bool) -> dict[str, Any]:
    absence = f"This file was refused: {record.refused}." if record.refused else "The picture is not available."
    return {
        "number": number,
        "name": record.name,
        "absence": None if pictured else absence,
        "aspect": (record.height or 1) / (record.width or 1),
        "rows": [tables.parcel_row(*numbered) for numbered in enumerate(record.parcels, start=1)],
    }
