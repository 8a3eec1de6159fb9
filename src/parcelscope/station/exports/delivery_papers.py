"""A delivery's exceptions, as a PDF for the driver to sign and as CSV. And a claim's notice, with its evidence."""

import io
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from typing import IO

import sqlalchemy as sa

from parcelscope.station.deliveries.claim_items import Item
from parcelscope.station.deliveries.claims import ClaimWithItems
from parcelscope.station.deliveries.progress import Exceptional, Kind, list_exceptions
from parcelscope.station.deliveries.records import Delivery, load_delivery
from parcelscope.station.exports.csv_table import spreadsheet_lines
from parcelscope.station.exports.evidence import evidence_pack, file_stem
from parcelscope.station.exports.evidence_pdf import describe_finding, local_moment
from parcelscope.station.parcels.cases import load_case
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now

HEADINGS: dict[Kind, str] = {
    "damaged": "Damaged",
    "missing": "Missing",
    "unexpected": "Not on the manifest",
    "held": "Held, with no damage recorded",
    "queued": "Set aside, and waiting for a reviewer",
}
MAX_PRINTED = 2000  # of each kind; the CSV has all
NO_NUMBER = "No number"

Exceptions = Mapping[Kind, Sequence[Exceptional]]


def delivery_exceptions(db: sa.Connection, delivery: Delivery, limit: int | None = None) -> Exceptions:
    """By kind. With no manifest, no parcel is a stranger."""
    kinds = [kind for kind in HEADINGS if delivery.has_manifest or kind != "unexpected"]
    return {kind: list_exceptions(db, delivery.id, kind, limit) for kind in kinds}


def exceptions_csv(delivery: Delivery, exceptions: Exceptions) -> Iterator[str]:
    columns = ("delivery", "exception", "tracking_number", "scanned_at", "found", "found_damage", "inspection")
    rows = (
        (
            *(delivery.reference, one.kind, one.tracking_number, one.scanned_at and one.scanned_at.isoformat()),
            *((one.finding.condition, " ".join(one.finding.kinds)) if one.finding else (None, None)),
            one.inspection,
        )
        for listed in exceptions.values()
        for one in listed
    )
    return spreadsheet_lines(columns, rows)


def delivery_report(delivery: Delivery, exceptions: Exceptions) -> bytes:
    """`exceptions` may hold one more of a kind than `MAX_PRINTED`, to show that there are more."""
    counts = delivery.counts
    figures = {"Expected": counts.expected, "Arrived": counts.arrived, "Missing": counts.missing}
    figures = (
        figures | {"Not on the manifest": counts.unexpected}
        if delivery.has_manifest
        else {"Received": counts.unexpected}
    )
    closed = f"{local_moment(delivery.closed_at)}, by {delivery.closed_by}" if delivery.closed_at else "Not yet"
    return _typeset(
        kind="Delivery report",
        title=delivery.reference,
        facts={
            "Carrier": delivery.carrier,
            "Supplier": delivery.supplier,
            "Opened": f"{local_moment(delivery.opened_at)}, by {delivery.opened_by}",
            "Closed": closed,
            "As it stood on": local_moment(now()),
        },
        figures=[(name, f"{count:,}") for name, count in (figures | {"Damaged": counts.damaged}).items()],
        sections=[_section(kind, listed) for kind, listed in exceptions.items() if listed],
        closing="Only the outside of each parcel was inspected, in the views taken. Contents were not checked."
        + (f" Parcels that no person has decided yet: {counts.waiting:,}." if counts.waiting else ""),
        signatures=["Driver", "Received by"],
    )


def claim_notice(claim: ClaimWithItems, delivery: Delivery | None) -> bytes:
    """It says what was seen and when. Reviewers' typed reasons are left out, because they may guess at a cause."""
    damaged = [_damaged_row(item) for item in claim.items if item.kind == "damaged"]
    missing = [(item.tracking_number or "", _absence(item)) for item in claim.items if item.kind == "missing"]
    sections: list[dict[str, object]] = [
        {
            "heading": f"Damaged: {len(damaged)}",
            "columns": ("Tracking number", "Scanned", "Seen", "Recorded"),
            "rows": damaged,
        },
        {"heading": f"Missing: {len(missing)}", "columns": ("Tracking number", "Seen"), "rows": missing},
    ]
    return _typeset(
        kind="Notice of claim",
        title=f"To {claim.carrier}",
        facts={
            "Our claim": f"No. {claim.number}",
            "Reference": claim.reference,
            "Amount": None if claim.amount is None else f"{claim.amount:,} {claim.currency or ''}",
            "Delivery": delivery and f"{delivery.reference}, opened {local_moment(delivery.opened_at)}",
            "Supplier": delivery.supplier if delivery else None,
            "Date of this notice": local_moment(now()),
        },
        figures=[],
        sections=[section | {"remark": None} for section in sections if section["rows"]],
        closing="This notice states what was seen on the outside of the parcels, and when."
        + (" The photos and records of each damaged parcel are enclosed." if damaged else ""),
        signatures=["For the receiver"],
    )


def claim_pack(station: Station, claim: ClaimWithItems) -> IO[bytes]:
    """A ZIP of the notice and a folder of evidence for each damaged parcel, as a temporary file to read and close."""
    with station.database.read() as db:
        delivery = load_delivery(db, claim.delivery) if claim.delivery else None
        cases = [load_case(db, item.inspection) for item in claim.items if item.inspection and item.kind == "damaged"]
    packed = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("notice.pdf", claim_notice(claim, delivery))
        for case in cases:
            with zipfile.ZipFile(io.BytesIO(evidence_pack(station, case))) as evidence:
                for name in evidence.namelist():
                    archive.writestr(f"{file_stem(case)}/{name}", evidence.read(name))
    packed.seek(0)
    return packed


def _section(kind: Kind, listed: Sequence[Exceptional]) -> dict[str, object]:
    shown, is_cut = listed[:MAX_PRINTED], len(listed) > MAX_PRINTED
    section: dict[str, object] = {
        "heading": HEADINGS[kind] if is_cut else f"{HEADINGS[kind]}: {len(listed):,}",
        "remark": f"These are the first {MAX_PRINTED:,}. The CSV file has all of them." if is_cut else None,
    }
    if kind == "missing":
        return section | {"columns": (), "rows": [one.tracking_number for one in shown]}
    rows = [(one.tracking_number or NO_NUMBER, _when(one.scanned_at), describe_finding(one.finding)) for one in shown]
    return section | {"columns": ("Tracking number", "Scanned", "Found by a person"), "rows": rows}


def _damaged_row(item: Item) -> tuple[str, ...]:
    recorded = f"{_when(item.found_at)}, by {item.found_by}"
    return item.tracking_number or NO_NUMBER, _when(item.scanned_at), describe_finding(item.finding), recorded


def _absence(item: Item) -> str:
    if item.scanned_at:
        return f"Arrived after this claim was made. Scanned {local_moment(item.scanned_at)}"
    return "On the manifest, and not scanned with this delivery"


def _when(moment: datetime | None) -> str:
    return local_moment(moment) if moment else ""


def _typeset(facts: Mapping[str, object], **content: object) -> bytes:
    from parcelscope.report.typesetting import typeset  # only a station that exports pays for loading Typst

    content |= {"facts": [(name, value) for name, value in facts.items() if value], "date": now().timetuple()[:3]}
    return typeset(files(__package__).joinpath("delivery_papers.typ").read_bytes(), content, {})
