"""Claims against a carrier. A claim's rows are fingerprinted in the audit trail at each change."""

import uuid
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sa
from pydantic import Field

from parcelscope.record import Frozen
from parcelscope.spelling import folded
from parcelscope.station.deliveries.claim_items import MAX_ITEMS, Item, choose_items, items_of, parcels_in_claims
from parcelscope.station.deliveries.records import Name, load_delivery
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.parcels.search import Day
from parcelscope.station.store import next_number, now, tables, trail
from parcelscope.station.store.trail_search import last_entry, require_unchanged

State = Literal["draft", "sent", "paid", "rejected", "withdrawn"]
STATES: tuple[State, ...] = get_args(State)
OPEN_STATES: tuple[State, ...] = ("draft", "sent")
EVENTS = ("claim.made", "claim.changed")

Amount = Annotated[Decimal, Field(ge=0, max_digits=14, decimal_places=2)]
Currency = Annotated[str, Field(pattern="^[A-Za-z]{3}$")]
Days = Annotated[int, Field(ge=0, le=3650)]

_claims = tables.claims.c


class Terms(Frozen):
    """What a reviewer says about a claim. `reference` is the carrier's. A `deadline` overrules the carrier's days."""

    amount: Amount | None = None
    currency: Currency | None = None
    reference: Name | None = None
    deadline: Day | None = None


class NewClaim(Terms):
    """With a `delivery` and no parcels named, the claim is for all its damaged and missing parcels that have none."""

    delivery: Name | None = None
    inspections: tuple[Name, ...] = Field(default=(), max_length=MAX_ITEMS)
    missing: tuple[Name, ...] = Field(default=(), max_length=MAX_ITEMS)
    carrier: Name | None = None


class ClaimChange(Terms):
    """Only the fields that are given change. Null empties one."""

    state: State = "draft"


class Claim(Frozen):
    """`starts_on` is the day of its earliest parcel. `deadline` is None until the carrier's days are set."""

    id: str
    number: int
    carrier: str
    delivery: str | None
    state: State
    amount: Decimal | None
    currency: str | None
    reference: str | None
    starts_on: date
    deadline: date | None
    created_at: datetime
    created_by: str
    parcels: int

    @property
    def days_left(self) -> int | None:
        """None once it has been sent, or if it has no deadline."""
        return (self.deadline - date.today()).days if self.deadline and self.state == "draft" else None


class ClaimWithItems(Claim):
    items: tuple[Item, ...]


def make_claim(db: sa.Connection, actor: str, wanted: NewClaim) -> ClaimWithItems:
    """Make a draft claim.

    Raises:
        ConflictError: A parcel is in another claim.
        StationError: A parcel is neither missing nor found damaged by a person, or the carrier is not clear.
    """
    delivery = load_delivery(db, wanted.delivery) if wanted.delivery else None
    chosen = choose_items(db, delivery, wanted.inspections, wanted.missing)
    if not 1 <= len(chosen) <= MAX_ITEMS:
        raise StationError(
            f"A claim is for 1 to {MAX_ITEMS} damaged or missing parcels that have none, not {len(chosen)}."
        )
    carriers = {folded(item.carrier): item.carrier for item in chosen if item.carrier}
    if not wanted.carrier and len(carriers) != 1:
        raise StationError("Name the carrier that the claim is against.", "carrier_needed")
    id, number = uuid.uuid4().hex, next_number(db, tables.claims)
    row = {"number": number, "id": id, "state": "draft", "created_at": now(), "created_by": actor}
    row |= {"carrier": wanted.carrier or carriers.popitem()[1], "delivery": wanted.delivery or chosen[0].delivery}
    row |= {"starts_on": min(item.day for item in chosen), "parcels": len(chosen)}
    terms = _as_columns(wanted.model_dump(include=set(Terms.model_fields)))
    db.execute(tables.claims.insert(), row | terms)
    db.execute(tables.claim_items.insert(), [item.row(number, place) for place, item in enumerate(chosen)])
    _record(db, actor, "claim.made", id, terms | {"carrier": row["carrier"], "parcels": len(chosen)})
    return load_claim(db, id)


def change_claim(db: sa.Connection, actor: str, id: str, change: ClaimChange, revision: int | None) -> ClaimWithItems:
    """Raises `ConflictError` if the claim was changed after `revision`, or was withdrawn."""
    claim = load_claim(db, id)
    require_unchanged(last_entry(db, *EVENTS, subject=id), revision, "this claim")
    if claim.state == "withdrawn":
        raise ConflictError("This claim was withdrawn, and its parcels may be in another. Make a new one.")
    if columns := _as_columns(change.model_dump(exclude_unset=True)):
        db.execute(tables.claims.update().where(_claims.id == id), columns)
        _record(db, actor, "claim.changed", id, columns)
    return load_claim(db, id)


def load_claim(db: sa.Connection, id: str) -> ClaimWithItems:
    """Raises `NotFoundError` if there is none with this id."""
    row = db.execute(tables.claims.select().where(_claims.id == id)).first()
    if row is None:
        raise NotFoundError("There is no such claim.")
    return ClaimWithItems(**dict(_describe(row, claim_days(db))), items=items_of(db, row.number))


def open_claims(db: sa.Connection) -> list[Claim]:
    """Drafts before those that were sent, and each by its deadline. One with no deadline is taken to be due at once."""
    claims = _find(db, tables.claims.select().where(_claims.state.in_(OPEN_STATES)))
    return sorted(claims, key=lambda claim: (claim.state != "draft", claim.deadline or claim.starts_on, claim.number))


def settled_claims(db: sa.Connection, cursor: int | None, limit: int) -> list[Claim]:
    """Newest first, from below the `number` that `cursor` gives."""
    settled = tables.claims.select().where(_claims.state.not_in(OPEN_STATES), _claims.number < (cursor or 2**31 - 1))
    return _find(db, settled.order_by(_claims.number.desc()).limit(limit))


def claims_of_delivery(db: sa.Connection, delivery: str) -> list[Claim]:
    return _find(db, tables.claims.select().where(_claims.delivery == delivery).order_by(_claims.number))


def claimed_parcels() -> sa.Select[Any]:
    """The query for the parcels that are in an open claim."""
    return parcels_in_claims(_claims.state.in_(OPEN_STATES))


def claim_days(db: sa.Connection) -> dict[str, int]:
    """For each carrier, the days within which it must get a claim. This is the latest audit entry about them."""
    change = last_entry(db, "claim_days.changed")
    return dict(change.values["days"]) if change else {}


def set_claim_days(db: sa.Connection, actor: str, carrier: str, days: int | None) -> dict[str, int]:
    """Set one carrier's days, or remove them with None. It moves the deadlines of the claims that exist too."""
    others = {name: value for name, value in claim_days(db).items() if folded(name) != folded(carrier)}
    changed = others if days is None else others | {carrier: days}
    trail.append(db, actor, "claim_days.changed", "claims", days=dict(sorted(changed.items())))
    return changed


def claim_fingerprint(db: sa.Connection, id: str) -> str:
    row = db.execute(tables.claims.select().where(_claims.id == id)).one()
    items = tables.claim_items.select().where(tables.claim_items.c.claim == row.number)
    return trail.fingerprint([row, *db.execute(items.order_by(tables.claim_items.c.place))])


def _find(db: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[Claim]:
    days = claim_days(db)
    return [_describe(row, days) for row in db.execute(query)]


def _describe(row: sa.Row[*tuple[Any, ...]], days: Mapping[str, int]) -> Claim:
    allowed = next((value for name, value in days.items() if folded(name) == folded(row.carrier)), None)
    deadline = row.deadline or (None if allowed is None else row.starts_on + timedelta(days=allowed))
    return Claim(**row._asdict() | {"deadline": deadline})


def _as_columns(terms: dict[str, Any]) -> dict[str, Any]:
    """An amount is stored as text, since SQLite has no exact decimals."""
    if terms.get("amount") is not None:
        terms["amount"] = f"{terms['amount']:.2f}"
    if terms.get("currency"):
        terms["currency"] = terms["currency"].upper()
    return terms


def _record(db: sa.Connection, actor: str, event: str, id: str, columns: Mapping[str, object]) -> None:
    details = {name: None if value is None else str(value) for name, value in columns.items()}
    trail.append(db, actor, event, id, None, **details, fingerprint=claim_fingerprint(db, id))
