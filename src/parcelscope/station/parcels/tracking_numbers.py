"""Tracking numbers: typed, scanned, or read from a photo's barcodes."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Literal

import zxingcpp
from stdnum import ean

from parcelscope.photo import Photo
from parcelscope.record import Frozen
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.barcodes import looks

MAX_LENGTH = 200


class Tracking(Frozen):
    """`raw` is what was typed or scanned. A wrong check digit is shown, and never corrected or refused."""

    number: str
    raw: str
    source: Literal["given", "barcode"]
    scheme: str | None
    check_digit: Literal["valid", "wrong"] | None


def _ups(body: str) -> str:
    digits = [int(sign) if sign.isdigit() else (ord(sign) - 63) % 10 for sign in body]  # A is 2
    return str(-sum(digit * weight for digit, weight in zip(digits, cycle((1, 2)))) % 10)


def _s10(body: str) -> str:
    rest = 11 - sum(int(digit) * weight for digit, weight in zip(body, (8, 6, 4, 2, 3, 5, 9, 7), strict=True)) % 11
    return str({10: 0, 11: 5}.get(rest, rest))


# The pattern's groups are the number, the part that is checked, and the check digit. A label's prefix is left outside.
SCHEMES: dict[str, tuple[str, Callable[[str], str]]] = {
    "UPS": (r"(1Z([0-9A-Z]{15})([0-9]))", _ups),
    "UPU S10": (r"([A-Z]{2}([0-9]{8})([0-9])[A-Z]{2})", _s10),
    "SSCC": (r"(?:00)?(([0-9]{17})([0-9]))", ean.calc_check_digit),
    "USPS": (r"(?:420[0-9]{5}(?:[0-9]{4})??)?((9[1-5][0-9]{19}(?:[0-9]{4})?)([0-9]))", ean.calc_check_digit),
}


def parse_tracking(raw: str, source: Literal["given", "barcode"] = "given") -> Tracking | None:
    """None for blank text."""
    if len(raw) > MAX_LENGTH or len(plain := _plain(raw)) > MAX_LENGTH:
        raise StationError(f"A tracking number has at most {MAX_LENGTH} characters.")
    for scheme, (pattern, check_digit) in SCHEMES.items():
        if match := re.fullmatch(pattern, plain):
            valid = check_digit(match[2]) == match[3]
            return Tracking(
                number=match[1], raw=raw, source=source, scheme=scheme, check_digit="valid" if valid else "wrong"
            )
    return Tracking(number=plain, raw=raw, source=source, scheme=None, check_digit=None) if plain else None


def _plain(raw: str) -> str:
    """Without all that typing, pasting or a scanner adds: one number written two ways must meet its earlier hold."""
    signs = (sign for sign in unicodedata.normalize("NFKC", raw) if sign not in "()\N{MINUS SIGN}")
    seen = "".join(sign for sign in signs if not unicodedata.category(sign).startswith(("Cc", "Cf", "Z", "Pd")))
    return re.sub(r"^\][A-Z][0-9]", "", seen.upper())  # a scanner's name for the kind of barcode


def read_tracking(photos: Iterable[Photo]) -> tuple[Tracking | None, tuple[str, ...]]:
    """The likeliest tracking number, and every barcode seen. Labels of two parcels give no number, not a guess."""
    found = [barcode for photo in photos for barcode in _barcodes(photo)]
    numbers = {one.number: one for barcode in found if (one := _as_tracking(barcode))}.values()
    best = [one for one in numbers if one.scheme] or list(numbers)
    return best[0] if len(best) == 1 else None, tuple(dict.fromkeys(barcode.text for barcode in found))


def _barcodes(photo: Photo) -> list[zxingcpp.Barcode]:
    found: list[zxingcpp.Barcode] = []
    for look in looks(photo):
        found += look
        if any(map(_as_tracking, found)):
            break
    return found


def _as_tracking(barcode: zxingcpp.Barcode) -> Tracking | None:
    """Not product codes (EAN and UPC), which many parcels share, nor routing codes and web addresses."""
    if barcode.symbology_identifier.startswith("]E"):
        return None
    try:
        tracking = parse_tracking(barcode.text, "barcode")
    except StationError:  # too long
        return None
    if tracking and (tracking.scheme or re.fullmatch(r"(?!420)[0-9A-Z]{10,}", tracking.number)):
        return tracking
    return None
