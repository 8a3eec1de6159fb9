"""The evidence of one scan, for a claim: a PDF, or a ZIP that also holds the originals and the sealed documents."""

import io
import re
import zipfile

import sqlalchemy as sa
from pydantic_core import to_json

from parcelscope.photo import read_photo
from parcelscope.photo.decoding import open_image
from parcelscope.station.exports.evidence_pdf import evidence_pdf
from parcelscope.station.exports.evidence_pictures import ViewPictures, view_pictures
from parcelscope.station.parcels import pictures
from parcelscope.station.parcels.cases import Case, load_case
from parcelscope.station.parcels.shapes import final_shapes
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import tables, trail

MAX_NUMBER_IN_NAME = 60  # characters


def file_stem(case: Case) -> str:
    """The parcel's number and the scan's, in characters that are safe in any file name and in a header."""
    number = re.sub(r"[^0-9A-Za-z]", "", case.tracking_number or "")[:MAX_NUMBER_IN_NAME]
    return f"{number}-scan-{case.number}" if number else f"scan-{case.number}"


def extension(photo: bytes) -> str:
    """From the file's content, never from a name that a user gave."""
    format = (open_image(photo).format or "").lower()
    return {"jpeg": "jpg", "mpo": "jpg", "heif": "heic"}.get(format, format)


def evidence_report(station: Station, case: Case) -> bytes:
    """The PDF alone."""
    return _report(station, case, _views(station, case, _originals(station, case)))


def evidence_pack(station: Station, case: Case) -> bytes:
    """The ZIP. The names in it are ours; what the photos were called is in the record."""
    files = _sealed_documents(station, case)
    originals = _originals(station, case)
    views = _views(station, case, originals)
    for index, data in originals.items():
        files[f"originals/{index + 1}.{extension(data)}"] = data
        files[f"overlays/{index + 1}.jpg"] = views[index].marked
    files["report.pdf"] = _report(station, case, views)
    files["SHA256SUMS"] = "".join(f"{trail.sha256(data)}  {name}\n" for name, data in files.items()).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def _sealed_documents(station: Station, case: Case) -> dict[str, bytes]:
    """The very bytes that were sealed, so that their hashes can be found in audit.json.

    A decision made since `case` was loaded is left out, so that the documents agree with the PDF.
    """
    decision_ids = [ruling.id for ruling in case.decisions]
    record = sa.select(tables.records.c.document).where(tables.records.c.number == case.number)
    change_ids = [change.id for change in case.number_changes]
    with station.database.read() as db:
        files = {"record.json": db.scalars(record).one().encode()}
        for table, ids in ((tables.decisions, decision_ids), (tables.number_changes, change_ids)):
            documents = db.scalars(sa.select(table.c.document).where(table.c.id.in_(ids)).order_by(table.c.number))
            files |= {f"{table.name}/{place}.json": text.encode() for place, text in enumerate(documents, start=1)}
        newest_first = trail.entries(db, tables.trail.c.subject.in_([case.id, *decision_ids, *change_ids]))
    return files | {"audit.json": to_json(newest_first[::-1], indent=2)}


def _originals(station: Station, case: Case) -> dict[int, bytes]:
    showable = [index for index, photo in enumerate(case.photos) if case.can_show(photo)]
    return {index: pictures.original(station, case, index) for index in showable}


def _views(station: Station, case: Case, originals: dict[int, bytes]) -> dict[int, ViewPictures]:
    with station.decoding:
        return {index: view_pictures(read_photo(data), final_shapes(case, index)) for index, data in originals.items()}


def _report(station: Station, case: Case, views: dict[int, ViewPictures]) -> bytes:
    with station.database.read() as db:
        other_scans = [load_case(db, scan.id) for scan in case.other_scans]
    with station.decoding:
        return evidence_pdf(case, views, other_scans)
