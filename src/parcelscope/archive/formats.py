"""Records as JSON Lines or Parquet."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from parcelscope.record import Inspection

FormatName = Literal["jsonl", "parquet"]

# Columns to filter on, then the whole record. Types are stated, because a column of only nulls would have none.
COLUMNS: dict[str, tuple[pa.DataType, Callable[[Inspection], Any]]] = {
    "name": (pa.string(), lambda record: record.photos[0].name),
    "sha256": (pa.string(), lambda record: record.photos[0].sha256),
    "refused": (pa.string(), lambda record: record.photos[0].refused),
    "parcels": (pa.int32(), lambda record: len(record.photos[0].subjects)),
    "damage": (
        pa.list_(pa.string()),
        lambda record: sorted({region.kind for parcel in record.photos[0].subjects for region in parcel.damage}),
    ),
    "p_severe": (pa.float64(), lambda record: record.assessment.p_severe),
    "action": (pa.string(), lambda record: record.recommendation.action),
    "record": (pa.string(), lambda record: record.model_dump_json()),
}


class Format(NamedTuple):
    """`write` encodes records as a file's content, and `names` reads the photos' names back from it."""

    write: Callable[[Sequence[Inspection]], bytes]
    names: Callable[[bytes], Iterable[str]]


def _lines(records: Sequence[Inspection]) -> bytes:
    return "".join(record.model_dump_json() + "\n" for record in records).encode()


def _names_in_lines(data: bytes) -> list[str]:
    return [json.loads(line)["photos"][0]["name"] for line in data.splitlines()]


def _parquet(records: Sequence[Inspection]) -> bytes:
    table = pa.table({name: pa.array(map(value, records), kind) for name, (kind, value) in COLUMNS.items()})
    pq.write_table(table, file := pa.BufferOutputStream(), compression="zstd")
    return bytes(file.getvalue())


def _names_in_parquet(data: bytes) -> list[str]:
    return list(pq.ParquetFile(pa.BufferReader(data)).read(["name"])["name"].to_pylist())


FORMATS: dict[FormatName, Format] = {
    "jsonl": Format(_lines, _names_in_lines),
    "parquet": Format(_parquet, _names_in_parquet),
}
