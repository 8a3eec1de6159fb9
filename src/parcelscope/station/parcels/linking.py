"""Which scans are of the same parcel.

Scans are one parcel if they share a certain key in the table `identifiers`, or if one is a retake or a late view of the
other. That carries through: a label with two numbers joins the scans of both. They then have the same `cases.parcel`.
The keys of a scan that was replaced count no more, because its retake has taken them over.

A key that is only possible joins nothing. It makes its scan's parcel *related* to the parcel for which that key is
certain, and each then stands in the way of the other's release. That does not carry through, so two labels in one
photo do not turn two parcels into one.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from parcelscope.station.store import tables

VIEW_GROUP = "views:"  # begins a key that stands for the file names of a scan, and not for a number

Row = sa.Row[*tuple[Any, ...]]

_cases, _records, _identifiers = tables.cases.c, tables.records.c, tables.identifiers.c


def group_scans(links: Iterable[tuple[int, Hashable]]) -> dict[int, int]:
    """For each scan number, the lowest number that it is joined to through shared keys.

    >>> group_scans([(1, "a"), (2, "b"), (3, "a"), (3, "b"), (4, "c")])
    {1: 1, 2: 1, 3: 1, 4: 4}
    """
    parent: dict[int, int] = {}
    first_with_key: dict[Hashable, int] = {}

    def root(number: int) -> int:
        while parent.setdefault(number, number) != number:
            parent[number] = parent[parent[number]]
            number = parent[number]
        return number

    for number, key in links:
        one, other = root(number), root(first_with_key.setdefault(key, number))
        parent[max(one, other)] = min(one, other)
    return {number: root(number) for number in parent}


def parcels_with(db: sa.Connection, keys: Collection[str], scan_ids: Collection[str] = ()) -> set[int]:
    """The parcels for which one of `keys` is certain, and those of the scans with these ids."""
    parcels = _parcels_by_key(db, keys, certain=True)
    return parcels.union(db.scalars(_PARCELS_BY_ID, {"ids": list(scan_ids)})) if scan_ids else parcels


def _parcels_by_key(db: sa.Connection, keys: Collection[str], certain: bool) -> set[int]:
    return set(db.scalars(_PARCELS_BY_KEY, {"keys": list(keys), "certain": certain})) if keys else set()


def merge(db: sa.Connection, parcels: Collection[int]) -> int:
    """Make one parcel of these, and return it."""
    lowest = min(parcels)
    if len(parcels) > 1:
        db.execute(tables.cases.update().where(_cases.parcel.in_(parcels), _cases.parcel != lowest), {"parcel": lowest})
    return lowest


def regroup(db: sa.Connection, parcels: Collection[int]) -> None:
    """Work out again which of these parcels' scans belong together, after their keys have changed."""
    for number, parcel in misplaced_scans(db, _cases.parcel.in_(parcels)).items():
        db.execute(tables.cases.update().where(_cases.number == number), {"parcel": parcel})


def misplaced_scans(db: sa.Connection, *among: sa.ColumnElement[bool]) -> dict[int, int]:
    """The right parcel of each scan that is listed under another."""
    parcel_of = group_scans(_links(db, *among))
    listed = db.execute(sa.select(_cases.number, _cases.parcel).where(*among))
    return {number: right for number, parcel in listed if (right := parcel_of.get(number, number)) != parcel}


def _links(db: sa.Connection, *among: sa.ColumnElement[bool]) -> Iterator[tuple[int, Hashable]]:
    keys = sa.select(_identifiers.number, _identifiers.key).select_from(_KEYED_SCANS)
    yield from db.execute(keys.where(*among, _identifiers.certain, _NOT_REPLACED))
    for follows in (_cases.retake_of, _cases.late_view_of):
        pairs = sa.select(_cases.number, _records.number).join_from(
            tables.cases, tables.records, _records.id == follows
        )
        for number, earlier in db.execute(pairs.where(*among)):
            yield from ((number, earlier), (earlier, earlier))


def statuses_around(db: sa.Connection, parcels: Collection[int], keys: Mapping[str, bool]) -> set[str]:
    """The statuses of the other scans that a new scan will have, if it joins `parcels` and has `keys`."""
    related = _parcels_by_key(db, [key for key in keys if keys[key]], certain=False)
    related |= _parcels_by_key(db, [key for key in keys if not keys[key]], certain=True)
    statuses = {scan.status for scans in related_scans(db, parcels, limit=None).values() for scan in scans}
    if related:
        statuses.update(db.scalars(sa.select(_cases.status).where(_cases.parcel.in_(related)).distinct()))
    return statuses


def newest_with(db: sa.Connection, key: str, since: datetime) -> Sequence[int]:
    """The numbers of the scans that have this key and came after `since`, newest first."""
    scans = sa.select(_cases.number).select_from(_KEYED_SCANS).where(_identifiers.key == key, _NOT_REPLACED)
    return db.scalars(scans.where(_cases.created_at > since).order_by(_cases.number.desc()).limit(50)).all()


def parcels_known_by(key: str) -> sa.Select[Any]:
    """The query for the parcels that have this key, for certain or possibly."""
    scans = tables.cases.alias()
    known = sa.select(scans.c.parcel).join_from(tables.identifiers, scans, scans.c.number == _identifiers.number)
    return known.where(_identifiers.key == key, scans.c.status != "replaced")


def related_scans(db: sa.Connection, parcels: Collection[int], limit: int | None) -> defaultdict[int, list[Row]]:
    """For each parcel, its scans and those of related parcels, oldest first. Replaced scans are left out.

    A row has the columns of `cases`, the scan's `id`, and the `total` of such scans. Where there are more than `limit`,
    the most urgent of the unreleased ones are chosen first.
    """
    scans: defaultdict[int, list[Row]] = defaultdict(list)
    for row in db.execute(_RELATED_SCANS, {"parcels": list(parcels), "limit": limit or 2**31 - 1}) if parcels else ():
        scans[row.own].append(row)
    return scans


def arriving_files(db: sa.Connection, parcels: Collection[int]) -> defaultdict[int, list[str]]:
    """For each parcel, the names of the files in a watched folder that will be further views of it."""
    names: defaultdict[int, list[str]] = defaultdict(list)
    for parcel, name in db.execute(_ARRIVING, {"parcels": list(parcels)}):
        names[parcel].append(name)
    return names


def note_arrival(db: sa.Connection, folder: str, name: str, keys: Iterable[str]) -> None:
    """Record that a file which may be a view of the parcels with these keys waits in a watched folder."""
    forget_arrivals(db, folder, [name])
    for key in keys:
        db.execute(tables.arrivals.insert(), {"folder": folder, "name": name, "key": key})


def forget_arrivals(db: sa.Connection, folder: str, names: Iterable[str] | None) -> None:
    """Record that these files wait no more. None is for all files of the folder."""
    in_folder = tables.arrivals.delete().where(tables.arrivals.c.folder == folder)
    if names is None:
        db.execute(in_folder)
    for name in names or ():
        db.execute(in_folder.where(tables.arrivals.c.name == name))


def _related_scans_query() -> sa.Select[Any]:
    own, other = tables.cases.alias(), tables.cases.alias()
    own_key, other_key = tables.identifiers.alias(), tables.identifiers.alias()
    certain_for_just_one = (other_key.c.key == own_key.c.key) & (other_key.c.certain == sa.not_(own_key.c.certain))
    pairs = sa.union(
        sa.select(own.c.parcel.label("own"), own.c.parcel.label("other")).where(own.c.parcel.in_(_PARCELS)),
        sa.select(own.c.parcel, other.c.parcel)
        .join_from(own, own_key, own_key.c.number == own.c.number)
        .join(other_key, certain_for_just_one)
        .join(other, other.c.number == other_key.c.number)
        .where(own.c.parcel.in_(_PARCELS), own.c.status != "replaced", other.c.status != "replaced"),
    ).subquery()
    urgency = sa.case({"held": 0, "queued": 1, "closed": 2}, value=_cases.status, else_=3)
    place = sa.func.row_number().over(partition_by=pairs.c.own, order_by=(urgency, _cases.rank, _cases.number.desc()))
    total = sa.func.count().over(partition_by=pairs.c.own)
    ranked = (
        sa.select(pairs.c.own, tables.cases, place.label("place"), total.label("total"))
        .join_from(pairs, tables.cases, _cases.parcel == pairs.c.other)
        .where(_NOT_REPLACED)
        .subquery()
    )
    return (
        sa.select(ranked, _records.id)
        .join_from(ranked, tables.records, _records.number == ranked.c.number)
        .where(ranked.c.place <= sa.bindparam("limit", type_=sa.Integer))
        .order_by(ranked.c.number)
    )


_PARCELS: sa.BindParameter[list[int]] = sa.bindparam("parcels", expanding=True)
_KEYED_SCANS = tables.identifiers.join(tables.cases, _cases.number == _identifiers.number)
_NOT_REPLACED = _cases.status != "replaced"
_RELATED_SCANS = _related_scans_query()
_PARCELS_BY_KEY = (
    sa.select(_cases.parcel)
    .select_from(_KEYED_SCANS)
    .where(_identifiers.key.in_(sa.bindparam("keys", expanding=True)), _NOT_REPLACED)
    .where(_identifiers.certain == sa.bindparam("certain"))
    .distinct()
)
_PARCELS_BY_ID = (
    sa.select(_cases.parcel)
    .join_from(tables.records, tables.cases)
    .where(_records.id.in_(sa.bindparam("ids", expanding=True)))
)
_ARRIVING = (
    sa.select(_cases.parcel, tables.arrivals.c.name)
    .join_from(tables.cases, tables.identifiers, _identifiers.number == _cases.number)
    .join(tables.arrivals, tables.arrivals.c.key == _identifiers.key)
    .where(_cases.parcel.in_(_PARCELS), _NOT_REPLACED)
    .where(_identifiers.certain | _identifiers.key.startswith(VIEW_GROUP))
    .distinct()
    .order_by(tables.arrivals.c.name)
)
