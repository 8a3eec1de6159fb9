"""Cameras, and how far each MQTT broker has come in the events."""

import sqlalchemy as sa
from alembic import op

revision = "cameras"
down_revision = "deliveries"


def upgrade() -> None:
    op.create_table(
        "brokers",
        sa.Column("address", sa.Text(), primary_key=True),
        sa.Column("last_event", sa.Integer(), nullable=False),
    )
    op.create_table(
        "cameras",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("zone", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text()),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("gaps", sa.Integer(), nullable=False),
        sa.Column("runner", sa.Text()),
        sa.Column("lease_until", sa.DateTime()),
    )
