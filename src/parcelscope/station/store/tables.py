"""The schema, the same on SQLite and PostgreSQL. A change here needs a revision in migrations/versions."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Date, Float, ForeignKey, Index, Integer, Table, Text

metadata = sa.MetaData()


class Moment(sa.TypeDecorator[datetime]):
    """An aware time, stored as UTC, since SQLite has no zones."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _column(name: str, *details: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *details, nullable=nullable, **options)


def _key(name: str, *details: Any) -> sa.Column[Any]:
    """Numbers come from `next_number`, so that a copy of the rows is a whole backup, with no sequence to reset."""
    return _column(name, *details, primary_key=True, autoincrement=False)


# Append-only. Each document's SHA-256 is sealed in an entry of the trail.
trail = Table(
    "trail",
    metadata,
    _key("number", Integer),
    _column("at", Moment),
    _column("actor", Text),
    _column("event", Text),
    _column("subject", Text, index=True),
    _column("details", Text),
    _column("seal", Text, nullable=True),
    _column("hash", Text),
)
records = Table(
    "records", metadata, _key("number", Integer), _column("id", Text, unique=True), _column("document", Text)
)
decisions, number_changes = (
    Table(
        name,
        metadata,
        _key("number", Integer),
        _column("id", Text, unique=True),
        _column("inspection", Integer, ForeignKey("records.number"), index=True),
        _column("document", Text),
    )
    for name in ("decisions", "number_changes")
)
policies, models, validations = (
    Table(name, metadata, _key("number", Integer), _column("id", Text, unique=True), _column("document", Text))
    for name in ("policies", "models", "validations")
)

# One row, with the trail's last entry: a chain alone does not show that its end was cut off.
head = Table("head", metadata, _key("number", Integer), _column("hash", Text))

# Narrow rows that follow from the documents, for lists, searches and charts.
cases = Table(
    "cases",
    metadata,
    _key("number", Integer, ForeignKey("records.number")),
    _column("created_at", Moment),
    _column("tracking", Text, nullable=True),  # the main number, to show
    _column("status", Text),
    _column("recommended", Text),
    _column("rank", Integer),
    _column("parcel", Integer, index=True),  # the lowest `number` among the scans of the same parcel
    _column("submitted_by", Text),
    _column("retake_of", Text, nullable=True, index=True),
    _column("late_view_of", Text, nullable=True),
    _column("delivery", Text, nullable=True),
    _column("line", Text, nullable=True),  # the key of the manifest's line that it matches
    *(_column(name, Text, nullable=True) for name in ("carrier", "supplier", "checkpoint")),  # case-folded
    _column("damaged", Boolean, server_default=sa.false()),  # as found by a person
    *(
        Index(f"cases_by_{name}", name, "created_at", "number")
        for name in ("delivery", "carrier", "supplier", "checkpoint")
    ),
    Index("cases_by_line", "delivery", "line", "status"),
    Index("cases_by_user", "submitted_by", "number"),
    Index("cases_by_time", "created_at", "number"),
    Index("cases_by_status", "status", "created_at", "number"),
    Index("cases_by_urgency", "status", "rank", "number"),
)
# What each scan is known by. parcels/linking.py explains how these rows join scans into parcels.
identifiers = Table(
    "identifiers",
    metadata,
    _key("number", Integer, ForeignKey("records.number")),
    _key("key", Text),
    _column("certain", Boolean),
    Index("identifiers_by_key", "key", "certain", "number"),
)
# Files that lie in a watched folder and have not been inspected yet, under each key that their names give.
arrivals = Table(
    "arrivals", metadata, _key("folder", Text), _key("name", Text), _key("key", Text), Index("arrivals_by_key", "key")
)
# Which reviewer has an inspection open, or has skipped it.
reservations = Table(
    "reservations",
    metadata,
    _key("number", Integer),
    _key("reviewer", Text),
    _column("skipped", Boolean),
    _column("expires_at", Moment),
)
damage = Table(
    "damage",
    metadata,
    _key("number", Integer, ForeignKey("records.number")),
    _key("kind", Text),
    _column("created_at", Moment),
    _column("status", Text),
    Index("damage_by_time", "kind", "created_at", "number"),
    Index("damage_by_status", "kind", "status", "created_at", "number"),
)
photos = Table(
    "photos",
    metadata,
    _key("number", Integer, ForeignKey("records.number")),
    _key("sha256", Text),
    _column("state", Text),  # kept, then erasing, then erased
    Index("photos_by_hash", "sha256", "state"),
    Index("photos_by_state", "state", "number"),
)
severe = Table(
    "severe",
    metadata,
    _key("number", Integer, ForeignKey("records.number")),
    _column("validation", Text),
    _column("missed", Boolean),
    _column("weight", Float),
    Index("severe_by_validation", "validation", "number"),
)
tallies = Table(
    "tallies", metadata, _key("day", Date), _key("name", Text), _key("bucket", Integer), _column("total", Integer)
)

# The audit trail has a fingerprint of each delivery and claim. `manifest` is the digest of the delivery's lines.
deliveries = Table(
    "deliveries",
    metadata,
    _key("number", Integer),
    _column("id", Text, unique=True),
    _column("reference", Text),
    _column("carrier", Text, nullable=True),
    _column("supplier", Text, nullable=True),
    _column("expected", Integer),
    _column("notes", Text),
    _column("manifest", Text),
    _column("opened_at", Moment),
    _column("opened_by", Text),
    _column("closed_at", Moment, nullable=True, index=True),
    _column("closed_by", Text, nullable=True),
)
manifest_lines = Table(
    "manifest_lines",
    metadata,
    _key("delivery", Integer, ForeignKey("deliveries.number")),
    _key("row", Integer),
    _column("key", Text, index=True),
    _column("tracking", Text),
    _column("attributes", Text),
)
claims = Table(
    "claims",
    metadata,
    _key("number", Integer),
    _column("id", Text, unique=True),
    _column("carrier", Text),
    _column("delivery", Text, nullable=True, index=True),
    _column("state", Text, index=True),
    *(_column(name, Text, nullable=True) for name in ("amount", "currency", "reference")),
    _column("starts_on", Date),
    _column("deadline", Date, nullable=True),  # if a reviewer set one
    _column("created_at", Moment),
    _column("created_by", Text),
    _column("parcels", Integer),
)
# A damaged parcel has its `inspection`, and a missing one its `line`.
claim_items = Table(
    "claim_items",
    metadata,
    _key("claim", Integer, ForeignKey("claims.number")),
    _key("place", Integer),
    _column("inspection", Integer, ForeignKey("records.number"), nullable=True, index=True),
    *(_column(name, Text, nullable=True) for name in ("tracking", "delivery", "line")),
    Index("claim_items_by_line", "delivery", "line"),
)
damage_tallies = Table(
    "damage_tallies",
    metadata,
    _key("grouping", Text),
    _key("day", Date),
    _key("name", Text),
    _key("damaged", Boolean),
    _column("total", Integer),
)
spellings = Table("spellings", metadata, _key("key", Text), _column("name", Text))  # of carriers and suppliers
events = Table(
    "events",
    metadata,
    _key("number", Integer),
    _column("at", Moment, index=True),
    _column("type", Text),
    _column("payload", Text),
)

users = Table(
    "users",
    metadata,
    _key("name", Text),
    _column("role", Text),
    _column("password_hash", Text, nullable=True),
    _column("active", Boolean),
)
credentials = Table(
    "credentials",
    metadata,
    _key("id", Text),
    _column("sha256", Text, unique=True),
    _column("kind", Text),
    _column("owner", Text, ForeignKey("users.name"), nullable=True),
    _column("created_at", Moment),
    _column("expires_at", Moment, nullable=True),
)
attempts = Table(
    "attempts", metadata, _key("id", Text), _column("name", Text), _column("address", Text), _column("at", Moment)
)
requests = Table("requests", metadata, _key("key", Text), _column("fingerprint", Text), _column("result", Text))
webhooks = Table(
    "webhooks",
    metadata,
    _key("id", Text),
    _column("url", Text),
    _column("secret", Text),
    _column("enabled", Boolean, server_default=sa.true()),
    _column("failures", Integer, server_default="0"),  # in a row
    _column("paused_until", Moment, nullable=True),  # set when the receiver asks for fewer requests
    _column("events", Text, nullable=True),  # the types that it gets, with spaces between; null for decisions
)
# The last event that each MQTT broker has acknowledged.
brokers = Table("brokers", metadata, _key("address", Text), _column("last_event", Integer))
cameras = Table(
    "cameras",
    metadata,
    _key("id", Text),
    _column("name", Text),
    _column("address", Text),  # without the password
    _column("source", Text, nullable=True),  # with it; null for a camera of `serve --camera`
    _column("zone", Text, nullable=True),
    _column("state", Text),
    _column("cause", Text, nullable=True),
    _column("since", Moment),
    _column("gaps", Integer),
    _column("runner", Text, nullable=True),  # the process that holds the lease
    _column("lease_until", Moment, nullable=True),
)
# Messages that a receiver has not yet accepted.
outbox = Table(
    "webhook_outbox",
    metadata,
    _key("webhook", Text, ForeignKey("webhooks.id", ondelete="CASCADE")),
    _key("id", Text),
    _column("payload", Text),
    _column("attempts", Integer),
    _column("due_at", Moment),
    Index("webhook_outbox_by_time", "webhook", "due_at"),
)
# Each webhook's latest attempts. `error` is null if the receiver accepted the message.
webhook_log = Table(
    "webhook_log",
    metadata,
    _key("webhook", Text, ForeignKey("webhooks.id", ondelete="CASCADE")),
    _key("number", Integer),
    _column("at", Moment),
    _column("message", Text),
    _column("payload", Text),
    _column("error", Text, nullable=True),
)
# Photo files whose removal from the store is under way.
removals = Table("removals", metadata, _key("id", Text), _column("sha256", Text), _column("expires_at", Moment))
retention = Table("retention", metadata, _key("status", Text), _column("days", Integer))

Index("trail_by_event", trail.c.event, trail.c.number)
Index("trail_by_actor", trail.c.actor, trail.c.number)
