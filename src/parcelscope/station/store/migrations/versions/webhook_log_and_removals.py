"""Webhooks get a delivery log and messages of any type. Photos are removed outside the write lock."""

import sqlalchemy as sa
from alembic import op

revision = "webhook_log"
down_revision = "1"


def upgrade() -> None:
    op.add_column("webhooks", sa.Column("enabled", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("webhooks", sa.Column("failures", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("webhooks", sa.Column("paused_until", sa.DateTime()))
    op.create_table(
        "webhook_outbox",
        sa.Column("webhook", sa.Text(), sa.ForeignKey("webhooks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
    )
    op.create_index("webhook_outbox_by_time", "webhook_outbox", ["webhook", "due_at"])
    op.execute(
        "INSERT INTO webhook_outbox SELECT webhook, decisions.id, payload, attempts, due_at"
        " FROM outbox JOIN decisions ON decisions.number = outbox.decision"
    )
    op.drop_table("outbox")
    op.create_table(
        "webhook_log",
        sa.Column("webhook", sa.Text(), sa.ForeignKey("webhooks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "removals",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    op.create_index("trail_by_event", "trail", ["event", "number"])
    op.create_index("trail_by_actor", "trail", ["actor", "number"])
