"""Recognising one photo under the names that different tools give it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from parcelscope.datasets.files import PHOTO_SUFFIXES, split_named

_ROBOFLOW = re.compile(r"(?:_(?:jpe?g|png|bmp|webp|heic))?\.rf\.[0-9a-z]+$", re.IGNORECASE)  # a_jpg.rf.<hash>
_LABEL_STUDIO = re.compile(r"^(?!\d{8})[0-9a-f]{8}(?:-|__)")  # <hash>-a; eight digits are more likely a date
_FRAME = re.compile(r"(?:_(?:mp4|mov|avi|mkv)-|(?<![a-z])frame[_-]?)\d+$", re.IGNORECASE)
_DIGITS = re.compile(r"(\d+)")


def natural_order(name: str) -> list[str]:
    """A sort key under which 2.jpg comes before 10.jpg."""
    return [part.zfill(24) if part.isdigit() else part for part in _DIGITS.split(name)]


def without_suffix(name: str) -> str:
    path = unicodedata.normalize("NFC", name).replace("\\", "/")  # macOS spells accents another way
    base, dot, suffix = path.rpartition(".")
    return base if dot + suffix.lower() in PHOTO_SUFFIXES else path


def stem(name: str) -> str:
    return without_suffix(name).rpartition("/")[2]


def original(name: str) -> str:
    """Return the stem that a photo had before Roboflow or Label Studio renamed it.

    >>> original("train/dock_jpg.rf.0f06145c.jpg")
    'dock'
    """
    return _LABEL_STUDIO.sub("", _ROBOFLOW.sub("", stem(name)))


def origin(name: str) -> str | None:
    """Return a key that is the same for augmented copies of one photo, or frames of one video. None for other names.

    >>> origin("belt_frame_0012.jpg") == origin("belt_frame_0013.jpg")
    True
    """
    if _FRAME.search(source := original(name)):
        return "video " + _FRAME.sub("", source)
    return f"photo {source}" if _ROBOFLOW.search(stem(name)) else None


def _in_folder(name: str) -> str:
    return "/".join(without_suffix(name).split("/")[-2:])


def _split_of(name: str) -> str | None:
    return split_named(*without_suffix(name).split("/")[:-1])


class NameIndex:
    """Finds a photo among `names`. It compares whole names first, then shorter and shorter forms, until some match."""

    _FORMS: tuple[Callable[[str], str], ...] = (str, without_suffix, _in_folder, stem, original)

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)

    @cached_property
    def _tables(self) -> list[dict[str, list[int]]]:
        tables: list[dict[str, list[int]]] = [defaultdict(list) for _ in self._FORMS]
        for form, table in zip(self._FORMS, tables, strict=True):
            for number, name in enumerate(self._names):
                table[form(name)].append(number)
        return tables

    def find_all(self, name: str) -> list[int]:
        """Return the places of all matches."""
        matches = (table.get(form(name)) for form, table in zip(self._FORMS, self._tables, strict=True))
        found = next(filter(None, matches), [])
        split = _split_of(name)
        # Splits often number their photos afresh: train/1.jpg is not val/1.jpg.
        return [number for number in found if split is None or _split_of(self._names[number]) in (None, split)]

    def find(self, name: str) -> int | None:
        """Return the place of the only match, or None. Raise `ValueError` if there are several."""
        matches = self.find_all(name)
        if len(matches) > 1:
            first, second = (self._names[number] for number in matches[:2])
            raise ValueError(f"'{name}' could be {first} or {second}; name its folder too, or choose one split")
        return matches[0] if matches else None
