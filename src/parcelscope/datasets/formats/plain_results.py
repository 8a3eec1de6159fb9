"""A short cut for the largest files: COCO results that hold only whole-number ids, a box and a score."""

import re
import struct
from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np

from parcelscope.datasets.formats.coco_objects import Coordinate
from parcelscope.datasets.objects import FAR, Objects

PIECE = 1 << 16  # characters decoded at a time, so that the rows are still in the CPU's cache when they are copied

_Id = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]  # exact as a float
_Size = Annotated[float, msgspec.Meta(ge=0, le=FAR)]
_BETWEEN_ROWS = re.compile(r"\}\s*,(?=\s*\{)")


class _Row(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    image_id: _Id
    category_id: _Id
    bbox: tuple[Coordinate, Coordinate, _Size, _Size]
    score: float


def plain_results(text: str) -> Objects | None:
    """The rows, with the file's own ids as `image` and `label`.

    None if the file holds anything else, be it a mask or a mistake: the general reader then has the last word.
    """
    decoder, parts = msgspec.json.Decoder(list[_Row]), []
    try:
        for piece in _pieces(text):
            values: list[float] = []
            for row in decoder.decode(piece):
                values += row.bbox
                values += row.score, row.image_id, row.category_id
            parts.append(struct.pack(f"{len(values)}d", *values))
    except (msgspec.DecodeError, RecursionError):
        return None
    table = np.frombuffer(bytearray().join(parts)).reshape(-1, 7)
    score, image, label = table[:, 4].copy(), table[:, 5].astype(np.int64), table[:, 6].astype(np.int64)
    area, never = table[:, 2] * table[:, 3], np.zeros(len(table), np.bool_)
    return Objects(image, label, table[:, :4], area, score, never, never, lambda _: None, lambda _: {})


def _pieces(text: str) -> Iterator[str]:
    """The list as several lists. A plain row has no text and no inner object, so a brace can only end it."""
    start, opening = 0, ""
    while cut := _BETWEEN_ROWS.search(text, start + PIECE):
        yield f"{opening}{text[start : cut.start() + 1]}]"
        start, opening = cut.end(), "["
    yield opening + text[start:]
