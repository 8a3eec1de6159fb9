"""The matches of a search, as a table for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from parcelscope.report.wording import visible
from parcelscope.spreadsheets import escape_formula
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.descriptions import packaging_of
from parcelscope.station.parcels.documents import attribute

COLUMNS = (
    *("id", "created_at", "tracking_number", "check_digit", "status", "recommended", "p_severe", "predicted_damage"),
    *("review_chance", "decision", "decided_by", "decided_at", "reason", "found", "found_damage", "photos"),
    *("submitted_by", "model", "policy", "other_numbers", "packaging"),
    *("carrier", "supplier", "delivery", "checkpoint"),
)
ROWS_PER_CHUNK = 200
_NUMBER = re.compile(r"\d+(\.\d*)?([eE]\d+)?")


def csv_chunks(cases: Iterable[Case]) -> Iterator[str]:
    return spreadsheet_lines(COLUMNS, map(_row, cases))


def spreadsheet_lines(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Many rows at a time, because the server takes each chunk from another thread."""
    yield "\ufeff" + _as_csv([columns])  # without the mark, Excel does not read UTF-8
    rows = iter(rows)
    while chunk := _as_csv(islice(rows, ROWS_PER_CHUNK)):
        yield chunk


def _as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _row(case: Case) -> tuple[object, ...]:
    tracking, ruling, finding = next(iter(case.tracking_numbers), None), case.decision, case.finding
    decided = (ruling.action, ruling.decided_by, ruling.decided_at.isoformat(), ruling.reason) if ruling else [None] * 4
    return (
        *(case.id, case.created_at.isoformat(), case.tracking_number, tracking and tracking.check_digit, case.status),
        *(case.recommendation.action, case.assessment.p_severe, " ".join(case.kinds), case.intake.review_chance),
        *decided,
        *((finding.condition, " ".join(finding.kinds)) if finding else (None, None)),
        " | ".join(photo.name for photo in case.photos),
        *(case.intake.submitted_by, case.provenance.model, case.provenance.policy),
        " ".join(other.number for other in case.tracking_numbers[1:]),
        packaging_of(case).lower(),
        *(attribute(case.attributes, name) for name in ("carrier", "supplier")),
        *(case.receipt.reference if case.receipt else None, case.checkpoint),
    )


def _as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula, or rounding an 18-digit number."""
    if not isinstance(value, str):
        return value
    return f"'{value}" if _NUMBER.fullmatch(value) else escape_formula(visible(value))
