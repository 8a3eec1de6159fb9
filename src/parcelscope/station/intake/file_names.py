"""What the name of a file in a watched folder says about its parcel."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath

from parcelscope.photo.folders import SIDECARS
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.linking import VIEW_GROUP
from parcelscope.station.parcels.tracking_numbers import match_key, parse_tracking
from parcelscope.station.store.trail import sha256

PARTIAL_SUFFIXES = frozenset({".crdownload", ".filepart", ".part", ".partial", ".tmp"})
MAX_READINGS = 20

_FIELD = re.compile(r"\{([A-Za-z_]\w*)\}", re.ASCII)
_RSYNC_DRAFT = re.compile(r"(.+\.\w{3,4})\.\w{6}")
_STARTS_A_VIEW = re.compile(
    r"(front|back|rear|left|right|top|bottom|side|upper|lower|corner|label|view|cam|camera)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to read a name by the pattern. Files with equal readings are the views of one scan."""

    folder: Path
    fields: tuple[tuple[str, str], ...]  # all but the view

    @property
    def tracking(self) -> str:
        return dict(self.fields).get("tracking", "")

    @property
    def attributes(self) -> dict[str, str]:
        return {name: value for name, value in self.fields if name not in ("tracking", "scan")}

    @property
    def number(self) -> str | None:
        """None for a placeholder, and for a text that is too long to be a tracking number."""
        try:
            tracking = parse_tracking(self.tracking)
        except StationError:
            return None
        return tracking.number if tracking else None

    @property
    def view_group(self) -> str | None:
        """A key by which a late view finds its scan. None if nothing in the name tells parcels apart."""
        fields = dict(self.fields)
        if self.number:
            return VIEW_GROUP + sha256(json.dumps(fields | {"tracking": match_key(self.number)}, sort_keys=True))
        return VIEW_GROUP + sha256(json.dumps([str(self.folder), self.fields])) if "scan" in fields else None


class Pattern:
    """`{tracking}_{view}` and the like, for a name without its extension. Any other field is a shipment attribute."""

    def __init__(self, text: str) -> None:
        self._parts = _FIELD.split(text)  # literal text and field names, by turns
        self.fields = self._parts[1::2]
        each_once = len(set(self.fields)) == len(self.fields) == text.count("{")
        if not each_once or not {"tracking", "scan"} & set(self.fields):
            raise StationError("A pattern has {tracking} or {scan}, and each field once, as in {tracking}_{view}.")

    def readings(self, folder: Path, stem: str) -> list[Reading]:
        """Every way to read a name, the likeliest first. There are several if a field contains the separator.

        >>> [one.tracking for one in Pattern("{tracking}_{view}").readings(Path(), "ORD_7_back_left")]
        ['ORD_7', 'ORD_7_back', 'ORD']
        """
        splits = list(islice(_splits(self._parts, stem), MAX_READINGS))
        named_views = [fields for fields in splits if _STARTS_A_VIEW.match(fields.get("view", ""))]
        if named_views:
            splits.insert(0, max(named_views, key=lambda fields: len(fields["view"])))
        shared = (tuple(field for field in fields.items() if field[0] != "view") for fields in splits)
        return [Reading(folder, fields) for fields in dict.fromkeys(shared)]


def choose_reading(readings: Sequence[Reading], unambiguous: Collection[Reading]) -> Reading:
    """Prefer a reading that is the only one of some other file: next to A_front, A_x_y is a view of A."""
    return next((reading for reading in readings if reading in unambiguous), readings[0])


def is_finished(name: str) -> bool:
    """False for a name under which programs write a file before they rename it."""
    return not name.startswith(".") and PurePath(name).suffix.lower() not in PARTIAL_SUFFIXES


def final_name(name: str) -> str | None:
    """The name that a file has, or will have once it is copied. None if it will be no photo.

    >>> final_name("A_back.jpg.part"), final_name(".A_back.jpg.Xy12Ab"), final_name(".DS_Store")
    ('A_back.jpg', 'A_back.jpg', None)
    """
    if name.startswith("."):
        draft = _RSYNC_DRAFT.fullmatch(name[1:])
        name = draft[1] if draft else name[1:]
        if name.startswith("_") or "." not in name:  # what a Mac leaves on a shared drive
            return None
    if PurePath(name).suffix.lower() in PARTIAL_SUFFIXES:
        name = PurePath(name).stem
    return None if PurePath(name).suffix.lower() in SIDECARS else name


def _splits(parts: Sequence[str], text: str) -> Iterator[dict[str, str]]:
    """Each way to divide `text` among the fields, with the longest first field first."""
    literal, *rest = parts
    if text[: len(literal)].lower() != literal.lower():
        return
    text = text[len(literal) :]
    if not rest:
        if not text:
            yield {}
        return
    for end in range(len(text), 0, -1):
        for others in _splits(rest[1:], text[end:]):
            yield {rest[0]: text[:end], **others}
