"""The narrow rows that follow from a case's documents. Intake writes them, and `verify` holds them to it."""

import sqlalchemy as sa

from parcelscope.record import BY_CAUTION
from parcelscope.station.parcels.cases import Filed, Status
from parcelscope.station.store import tables

TABLES = (tables.cases, tables.damage, tables.photos)


def index_rows(number: int, filed: Filed, status: Status) -> dict[sa.Table, list[dict[str, object]]]:
    row = {"number": number, "created_at": filed.created_at, "status": status}
    listed = {"tracking": filed.tracking_number, "recommended": filed.recommendation.action, "rank": _rank(filed)}
    return {
        tables.cases: [{**row, **listed}],
        tables.damage: [{**row, "kind": kind} for kind in filed.kinds],
        tables.photos: [{"number": number, "sha256": one, "state": "kept"} for one in filed.hashes],
    }


def _rank(filed: Filed) -> int:
    """Lowest is most urgent: holds, then what nobody could assess, then by whole percent of probability."""
    p_severe = filed.assessment.p_severe
    return -1000 * BY_CAUTION.index(filed.recommendation.action) - (101 if p_severe is None else round(100 * p_severe))
