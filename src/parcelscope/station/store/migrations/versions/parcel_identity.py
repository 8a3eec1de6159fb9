"""A scan can have several numbers, and belongs to a parcel. Stored numbers are read again by today's rules."""

import json

import sqlalchemy as sa
from alembic import op

from parcelscope.station.parcels.documents import Intake
from parcelscope.station.parcels.linking import group_scans
from parcelscope.station.store.append_only import make_append_only

revision = "parcel_identity"
down_revision = "tally_outcomes"

BATCH = 1000

_RECORDS = sa.text(f"SELECT number, document FROM records WHERE number > :last ORDER BY number LIMIT {BATCH}")
_LIST = sa.text("UPDATE cases SET tracking = :tracking, submitted_by = :user, parcel = number WHERE number = :number")
_IDENTIFY = sa.text('INSERT INTO identifiers (number, "key", certain) VALUES (:number, :key, :certain)')


def upgrade() -> None:
    _change_tables()
    db, last = op.get_bind(), 0
    while records := db.execute(_RECORDS, {"last": last}).all():
        _list_again(db, dict(records))
        last = records[-1].number
    parcels = group_scans(db.execute(sa.text('SELECT number, "key" FROM identifiers WHERE certain')))
    if joined := [{"number": number, "parcel": parcel} for number, parcel in parcels.items() if parcel != number]:
        db.execute(sa.text("UPDATE cases SET parcel = :parcel WHERE number = :number"), joined)
    op.create_index("ix_cases_parcel", "cases", ["parcel"])
    op.create_index("ix_cases_retake_of", "cases", ["retake_of"])
    op.create_index("cases_by_user", "cases", ["submitted_by", "number"])
    op.create_index("identifiers_by_key", "identifiers", ["key", "certain", "number"])


def _list_again(db: sa.Connection, documents: dict[int, str]) -> None:
    listed, keys = [], []
    for number, document in documents.items():
        intake = Intake.model_validate(json.loads(document)["intake"])
        identity = intake.identity
        listed.append({"number": number, "tracking": identity.main_number, "user": intake.submitted_by})
        keys += [{"number": number, "key": key, "certain": certain} for key, certain in identity.keys().items()]
    db.execute(_LIST, listed)
    if keys:
        db.execute(_IDENTIFY, keys)


def _change_tables() -> None:
    op.drop_index("ix_cases_tracking", "cases")
    op.add_column("cases", sa.Column("parcel", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("cases", sa.Column("submitted_by", sa.Text(), nullable=False, server_default=""))
    op.add_column("cases", sa.Column("retake_of", sa.Text()))
    op.add_column("cases", sa.Column("late_view_of", sa.Text()))
    op.create_table(
        "identifiers",
        sa.Column("number", sa.Integer(), sa.ForeignKey("records.number"), primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("certain", sa.Boolean(), nullable=False),
    )
    op.create_table("arrivals", *(sa.Column(name, sa.Text(), primary_key=True) for name in ("folder", "name", "key")))
    op.create_index("arrivals_by_key", "arrivals", ["key"])
    op.create_table(
        "reservations",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("reviewer", sa.Text(), primary_key=True),
        sa.Column("skipped", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "number_changes",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("inspection", sa.Integer(), sa.ForeignKey("records.number"), nullable=False, index=True),
        sa.Column("document", sa.Text(), nullable=False),
    )
    make_append_only("number_changes")
