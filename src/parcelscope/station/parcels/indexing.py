"""The rows for lists and searches, derived from a case's documents. Intake writes them, and `verify` checks them."""

import sqlalchemy as sa

from parcelscope.record import BY_CAUTION
from parcelscope.spelling import folded
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.documents import Filed, attribute
from parcelscope.station.parcels.identity import Identity
from parcelscope.station.store import tables

TABLES = (tables.cases, tables.identifiers, tables.damage, tables.photos)

Rows = list[dict[str, object]]


def index_rows(case: Case) -> dict[sa.Table, Rows]:
    """The rows of one scan in each of `TABLES`."""
    row = {"number": case.number, "created_at": case.created_at, "status": case.status}
    return {
        tables.cases: [row | listing(case)],
        tables.identifiers: identifier_rows(case.number, case.identity, case.intake.view_group),
        tables.damage: [{**row, "kind": kind} for kind in case.kinds],
        tables.photos: [{"number": case.number, "sha256": one, "state": "kept"} for one in case.hashes],
    }


def listing(case: Case) -> dict[str, object]:
    """The columns of `cases` other than number, time and status. A staged parcel has no carrier or supplier here."""
    intake, receipt = case.intake, case.receipt
    origin = {name: folded(attribute(case.attributes, name) or "") or None for name in ("carrier", "supplier")}
    origin["checkpoint"] = case.checkpoint
    return {
        "tracking": case.tracking_number,
        "recommended": case.recommendation.action,
        "rank": _rank(case),
        "parcel": case.parcel,
        "submitted_by": intake.submitted_by,
        "retake_of": intake.retake_of,
        "late_view_of": intake.late_view_of,
        "delivery": receipt.delivery if receipt else None,
        "line": receipt.line if receipt else None,
        "damaged": case.damaged,
        **(dict.fromkeys(origin) if intake.staged else origin),
    }


def identifier_rows(number: int, identity: Identity, view_group: str | None) -> Rows:
    """A view group is never certain, because a camera may use the same file names again for another parcel."""
    keys = identity.keys() | ({view_group: False} if view_group else {})
    return [{"number": number, "key": key, "certain": certain} for key, certain in keys.items()]


def _rank(filed: Filed) -> int:
    """Lowest is most urgent: holds, then what nobody could assess, then by whole percent of probability."""
    p_severe = filed.assessment.p_severe
    return -1000 * BY_CAUTION.index(filed.recommendation.action) - (101 if p_severe is None else round(100 * p_severe))
