"""Which delivery a scan belongs to, and what its manifest says about the parcel."""

import json
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from parcelscope.spelling import folded
from parcelscope.station.deliveries.manifests import SEVERAL
from parcelscope.station.deliveries.records import shipment_attributes
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.documents import OUTBOUND, Arrival, Receipt, checkpoint_of
from parcelscope.station.parcels.identity import Identity
from parcelscope.station.parcels.linking import Row
from parcelscope.station.parcels.tracking_numbers import match_key
from parcelscope.station.store import tables

_deliveries, _lines, _cases = tables.deliveries.c, tables.manifest_lines.c, tables.cases.c


def find_receipt(
    db: sa.Connection,
    identity: Identity,
    parcels: Collection[int],
    named: str | None = None,
    continues: Case | None = None,
) -> Receipt | None:
    """Where a scan is received: in the `named` delivery, or else in the newest open one that expects its parcel.

    A closed delivery takes only what it expected, so a page that was left open adds no strangers to it.

    Args:
        db: A write transaction.
        identity: The scan's numbers. Those of the other scans of `parcels` count too.
        parcels: The parcels that the scan joins.
        named: The id of the delivery that is being unloaded.
        continues: The scan that this one is a retake, a late view or a correction of. Its delivery is tried first.

    Raises:
        StationError: There is no such delivery.
    """
    earlier = continues.receipt if continues else None
    first_choice = earlier.delivery if earlier else named
    expecting = _lines_for(db, identity, parcels)
    line = next((row for row in expecting if row.id == first_choice), None)
    delivery = line or _taking_strangers(db, named, earlier)
    if delivery is None:
        delivery = line = next((row for row in expecting if row.closed_at is None), None)
    if delivery is None:
        return None

    arrival: Arrival = "expected" if line else "unexpected"
    before = [_cases.number < continues.number] if continues else []
    received_in = sa.select(_cases.delivery).where(_cases.parcel.in_(parcels), _cases.status != "replaced", *before)
    if parcels and delivery.id in db.scalars(received_in).all():
        arrival = "repeat"
    on_manifest = json.loads(line.attributes) if line else {}
    return Receipt(
        delivery=delivery.id,
        reference=delivery.reference,
        named=delivery.id == first_choice and (earlier is None or earlier.named),
        has_manifest=delivery.expected > 0,
        arrival=arrival,
        line=line.key if line else None,
        attributes=shipment_attributes(delivery.carrier, delivery.supplier) | on_manifest,
    )


def _lines_for(db: sa.Connection, identity: Identity, parcels: Collection[int]) -> Sequence[Row]:
    keys = {match_key(one.number) for one in identity.numbers}
    if parcels:
        keys.update(db.scalars(_KEYS_OF_PARCELS, {"parcels": list(parcels)}))
    return db.execute(_EXPECTING, {"keys": list(keys)}).all() if keys else []


def _taking_strangers(db: sa.Connection, named: str | None, earlier: Receipt | None) -> Row | None:
    """The delivery that keeps the scan although its manifest does not have it."""
    id = earlier.delivery if earlier and earlier.named else named
    if id is None:
        return None
    delivery = db.execute(tables.deliveries.select().where(_deliveries.id == id)).first()
    if delivery is None:
        raise StationError("There is no such delivery. Nothing was stored.", "unknown_delivery")
    return delivery if earlier or delivery.closed_at is None else None


def is_received(attributes: Mapping[str, str], named: str | None, staged: bool) -> bool:
    """A staged parcel is in no delivery, and one that is on its way out finds none by its number."""
    return not staged and (named is not None or checkpoint_of(attributes, None) != OUTBOUND)


def for_the_policy(sent: Mapping[str, str], receipt: Receipt | None) -> dict[str, str]:
    """Every value of every attribute, so that neither the sender nor the manifest can overrule the other's.

    The policy ignores spaces around a name, so they keep the values of one attribute apart.
    """
    announced = receipt.attributes.items() if receipt else ()
    pairs = [*sent.items(), *((name, value) for name, values in announced for value in values.split(SEVERAL))]
    return {folded(name) + " " * place: value for place, (name, value) in enumerate(pairs)}


_KEYS_OF_PARCELS = (
    sa.select(tables.identifiers.c.key)
    .join(tables.cases, _cases.number == tables.identifiers.c.number)
    .where(_cases.parcel.in_(sa.bindparam("parcels", expanding=True)), _cases.status != "replaced")
    .where(tables.identifiers.c.certain)
    .distinct()
)
_EXPECTING = (
    sa.select(tables.deliveries, _lines.key, _lines.attributes)
    .join_from(tables.manifest_lines, tables.deliveries)
    .where(_lines.key.in_(sa.bindparam("keys", expanding=True)))
    .order_by(_deliveries.number.desc(), _lines.row)
)
