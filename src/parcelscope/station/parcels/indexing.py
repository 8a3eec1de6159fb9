"""The narrow rows that follow from a case's documents. Intake writes them, and `verify` checks them."""

import sqlalchemy as sa

from parcelscope.record import BY_CAUTION
from parcelscope.station.parcels.cases import Status
from parcelscope.station.parcels.documents import Filed
from parcelscope.station.parcels.identity import Identity
from parcelscope.station.store import tables

TABLES = (tables.cases, tables.identifiers, tables.damage, tables.photos)

Rows = list[dict[str, object]]


def index_rows(number: int, parcel: int, filed: Filed, identity: Identity, status: Status) -> dict[sa.Table, Rows]:
    """The rows of one scan in each of `TABLES`."""
    intake = filed.intake
    row = {"number": number, "created_at": filed.created_at, "status": status}
    listed = {
        "tracking": identity.main_number,
        "recommended": filed.recommendation.action,
        "rank": _rank(filed),
        "parcel": parcel,
        "submitted_by": intake.submitted_by,
        "retake_of": intake.retake_of,
        "late_view_of": intake.late_view_of,
    }
    return {
        tables.cases: [row | listed],
        tables.identifiers: identifier_rows(number, identity, intake.view_group),
        tables.damage: [{**row, "kind": kind} for kind in filed.kinds],
        tables.photos: [{"number": number, "sha256": one, "state": "kept"} for one in filed.hashes],
    }


def identifier_rows(number: int, identity: Identity, view_group: str | None) -> Rows:
    """A view group is never certain, because a camera may use the same file names again for another parcel."""
    keys = identity.keys() | ({view_group: False} if view_group else {})
    return [{"number": number, "key": key, "certain": certain} for key, certain in keys.items()]


def _rank(filed: Filed) -> int:
    """Lowest is most urgent: holds, then what nobody could assess, then by whole percent of probability."""
    p_severe = filed.assessment.p_severe
    return -1000 * BY_CAUTION.index(filed.recommendation.action) - (101 if p_severe is None else round(100 * p_severe))
