"""Deliveries, claims and the feed of events. Stored scans are listed by their carrier, supplier and finding."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from parcelscope.spelling import folded
from parcelscope.station.deliveries.rates import SCANS, count_scans

revision = "deliveries"
down_revision = "parcel_identity"

_LISTED = ("carrier", "supplier", "checkpoint")
_WITH_ATTRIBUTES = sa.text("""SELECT number, document FROM records WHERE document NOT LIKE '%"attributes":{}%'""")
_WITH_FINDINGS = sa.text(
    """SELECT inspection, document FROM decisions WHERE document LIKE '%"finding":{%' ORDER BY number"""
)


def upgrade() -> None:
    _create_tables()
    op.add_column("webhooks", _text("events", nullable=True))
    for name in ("delivery", "line", *_LISTED):
        op.add_column("cases", _text(name, nullable=True))
    op.add_column("cases", sa.Column("damaged", sa.Boolean(), nullable=False, server_default=sa.false()))
    _list_again(op.get_bind())
    for name in ("delivery", *_LISTED):
        op.create_index(f"cases_by_{name}", "cases", [name, "created_at", "number"])
    op.create_index("cases_by_line", "cases", ["delivery", "line", "status"])


def _list_again(db: sa.Connection) -> None:
    spellings: dict[str, str] = {}
    listed = []
    for number, document in db.execute(_WITH_ATTRIBUTES.execution_options(yield_per=1000)):
        intake = json.loads(document)["intake"]
        given = {} if intake.get("staged") else {folded(name): value for name, value in intake["attributes"].items()}
        listed.append({"number": number, **{name: folded(given.get(name, "")) or None for name in _LISTED}})
        for value in filter(None, map(given.get, ("carrier", "supplier"))):
            spellings.setdefault(folded(value), value.strip())
    findings = db.execute(_WITH_FINDINGS.execution_options(yield_per=1000))
    conditions = {number: json.loads(document)["finding"]["condition"] for number, document in findings}
    damaged = [{"number": number} for number, condition in conditions.items() if condition != "intact"]
    _for_each(
        db,
        "UPDATE cases SET carrier = :carrier, supplier = :supplier, checkpoint = :checkpoint WHERE number = :number",
        listed,
    )
    _for_each(db, "UPDATE cases SET damaged = true WHERE number = :number", damaged)
    _for_each(
        db,
        "INSERT INTO spellings VALUES (:key, :name)",
        [{"key": key, "name": name} for key, name in spellings.items()],
    )
    if spellings:
        tallies = [tally._asdict() | {"total": total} for tally, total in count_scans(db.execute(SCANS)).items()]
        rows = [tally | {"day": str(tally["day"])} for tally in tallies]
        _for_each(db, "INSERT INTO damage_tallies VALUES (:grouping, :day, :name, :damaged, :total)", rows)


def _for_each(db: sa.Connection, statement: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(sa.text(statement), rows)


def _text(name: str, nullable: bool = False, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=nullable, **options)


def _integer(name: str, *details: Any, nullable: bool = False, **options: Any) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), *details, autoincrement=False, nullable=nullable, **options)


def _create_tables() -> None:
    op.create_table(
        "deliveries",
        _integer("number", primary_key=True),
        _text("id", unique=True),
        _text("reference"),
        _text("carrier", nullable=True),
        _text("supplier", nullable=True),
        _integer("expected"),
        _text("notes"),
        _text("manifest"),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        _text("opened_by"),
        sa.Column("closed_at", sa.DateTime(), index=True),
        _text("closed_by", nullable=True),
    )
    op.create_table(
        "manifest_lines",
        _integer("delivery", sa.ForeignKey("deliveries.number"), primary_key=True),
        _integer("row", primary_key=True),
        _text("key", index=True),
        _text("tracking"),
        _text("attributes"),
    )
    op.create_table(
        "claims",
        _integer("number", primary_key=True),
        _text("id", unique=True),
        _text("carrier"),
        _text("delivery", nullable=True, index=True),
        _text("state", index=True),
        *(_text(name, nullable=True) for name in ("amount", "currency", "reference")),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("deadline", sa.Date()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        _text("created_by"),
        _integer("parcels"),
    )
    op.create_table(
        "claim_items",
        _integer("claim", sa.ForeignKey("claims.number"), primary_key=True),
        _integer("place", primary_key=True),
        _integer("inspection", sa.ForeignKey("records.number"), nullable=True, index=True),
        *(_text(name, nullable=True) for name in ("tracking", "delivery", "line")),
    )
    op.create_index("claim_items_by_line", "claim_items", ["delivery", "line"])
    op.create_table(
        "damage_tallies",
        _text("grouping", primary_key=True),
        sa.Column("day", sa.Date(), primary_key=True),
        _text("name", primary_key=True),
        sa.Column("damaged", sa.Boolean(), primary_key=True),
        _integer("total"),
    )
    op.create_table("spellings", _text("key", primary_key=True), _text("name"))
    op.create_table(
        "events",
        _integer("number", primary_key=True),
        sa.Column("at", sa.DateTime(), nullable=False, index=True),
        _text("type"),
        _text("payload"),
    )
