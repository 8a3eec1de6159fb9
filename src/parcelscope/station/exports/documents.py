"""What leaves the station as a file: the evidence pack, and a table for spreadsheets."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain

import sqlalchemy as sa
from pydantic_core import to_json

from parcelscope.photo import Photo, read_photo
from parcelscope.photo.decoding import open_image
from parcelscope.report.overlay import annotate, as_jpeg
from parcelscope.report.wording import visible
from parcelscope.station.parcels import pictures
from parcelscope.station.parcels.cases import Case
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import tables, trail

COLUMNS = (
    *("id", "created_at", "tracking_number", "check_digit", "status", "recommended", "p_severe", "predicted_damage"),
    *("review_chance", "decision", "decided_by", "decided_at", "reason", "found", "found_damage", "photos"),
    *("submitted_by", "model", "policy"),
)
# A spreadsheet that splits at semicolons or tabs overlooks our quotation marks, and starts a cell after each.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+@\-\uff1d\uff0b\uff20\uff0d])')
_NUMBER = re.compile(r"\d+(\.\d*)?([eE]\d+)?")


def evidence_pack(station: Station, case: Case) -> bytes:
    """A ZIP. The names in it are ours; what the photos were called is in the record."""
    from parcelscope.report.pdf import pdf_report  # the PDF library is only paid for by a station that exports

    files: dict[str, bytes] = {}
    with station.database.read() as db:
        # The very bytes that were sealed, so that their hashes can be found in audit.json.
        files["record.json"] = db.scalars(_RECORD, {"number": case.number}).one().encode()
        for place, document in enumerate(db.scalars(_DECISIONS, {"number": case.number}), start=1):
            files[f"decisions/{place}.json"] = document.encode()
        subjects = [case.id, *(ruling.id for ruling in case.decisions)]
        files["audit.json"] = to_json(trail.entries(db, tables.trail.c.subject.in_(subjects))[::-1], indent=2)

    photos: list[Photo | None] = [None] * len(case.photos)
    with station.decoding:
        for index, record in enumerate(case.photos):
            if case.can_show(record):
                data = pictures.original(station, case, index)
                photos[index] = photo = read_photo(data, record.name)
                files[f"originals/{index + 1}.{extension(data)}"] = data
                files[f"overlays/{index + 1}.jpg"] = as_jpeg(annotate(photo, record))
        files["report.pdf"] = pdf_report(case, photos, case.decision)
    files["SHA256SUMS"] = "".join(f"{trail.sha256(data)}  {name}\n" for name, data in files.items()).encode()

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def extension(data: bytes) -> str:
    """From the content, never from a name that a user gave."""
    format = (open_image(data).format or "").lower()
    return {"jpeg": "jpg", "mpo": "jpg", "heif": "heic"}.get(format, format)


def csv_lines(cases: Iterable[Case]) -> Iterator[str]:
    yield "\ufeff"  # without it, Excel does not read UTF-8
    for row in chain([COLUMNS], map(_row, cases)):
        csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(map(_as_text, row))
        yield line.getvalue()


def _row(case: Case) -> tuple[object, ...]:
    tracking, ruling, finding = case.intake.tracking, case.decision, case.finding
    decided = (ruling.action, ruling.decided_by, ruling.decided_at.isoformat(), ruling.reason) if ruling else [None] * 4
    return (
        *(case.id, case.created_at.isoformat(), case.tracking_number, tracking and tracking.check_digit, case.status),
        *(case.recommendation.action, case.assessment.p_severe, " ".join(case.kinds), case.intake.review_chance),
        *decided,
        *((finding.condition, " ".join(finding.kinds)) if finding else (None, None)),
        " | ".join(photo.name for photo in case.photos),
        *(case.intake.submitted_by, case.provenance.model, case.provenance.policy),
    )


def _as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula, or rounding an 18-digit number."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", f"'{value}" if _NUMBER.fullmatch(value) else visible(value))


_records, _decisions = tables.records.c, tables.decisions.c
_RECORD = sa.select(_records.document).where(_records.number == sa.bindparam("number"))
_DECISIONS = (
    sa.select(_decisions.document).where(_decisions.inspection == sa.bindparam("number")).order_by(_decisions.number)
)
