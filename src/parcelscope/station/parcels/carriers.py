"""The forms in which carriers print and encode their tracking numbers, and their check digits."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from typing import Literal

from stdnum import ean
from stdnum.iso7064 import mod_37_36

CheckDigit = Literal["valid", "wrong"]

SSCC, USPS, DHL_WAYBILL, DHL_PIECE = "SSCC", "USPS", "DHL Express", "DHL piece"


@dataclass(frozen=True, slots=True)
class Format:
    """One way to write a number.

    Attributes:
        scheme: The name that users see.
        pattern: Matches the whole text. Its group `number` is what the label prints as the tracking number. If there
            is a check digit, the group `check` is that digit and `body` is what it is computed from.
        compute_check: Gives the check digit of `body`.
        distinctive: Whether the pattern alone identifies the carrier. If not, a text with a wrong check digit is
            taken for some other kind of number.
    """

    scheme: str
    pattern: str
    compute_check: Callable[[str], str] | None = None
    distinctive: bool = True


@dataclass(frozen=True, slots=True)
class Recognised:
    number: str
    format: Format
    check_digit: CheckDigit | None


def recognise(text: str) -> Recognised | None:
    """The carrier's number in `text`, which is upper case and has no separators. None if no format fits.

    >>> recognise("9622001900001234567800794612385077").number
    '794612385077'
    """
    with_wrong_digit = None
    for format, pattern in _COMPILED:
        match = pattern.fullmatch(text)
        if match is None:
            continue
        if format.compute_check is None:
            return Recognised(match["number"], format, None)
        if format.compute_check(match["body"]) == match["check"]:
            return Recognised(match["number"], format, "valid")
        if format.distinctive and with_wrong_digit is None:
            with_wrong_digit = Recognised(match["number"], format, "wrong")
    return with_wrong_digit


def shortest_form(number: str) -> str:
    """`number` without the parts that its carrier prints in some places and leaves out in others."""
    if re.fullmatch(r"JJD[0-9]+", number):  # the first J only says that a piece number follows
        return number[1:]
    if re.fullmatch(r"9[12][0-9]{20}", number):  # carriers that hand over to USPS print the last 20 digits
        return number[2:]
    if re.fullmatch(r"[0-9]{12}", number) and _gls(number[:-1]) == number[-1]:
        return number[:-1]
    if re.fullmatch(r"[0-9]{14}[0-9A-Z]", number) and mod_37_36.is_valid(number):  # DPD
        return number[:-1]
    return number


def _weighted_sum(digits: str, *weights: int) -> int:
    """The weights repeat, from the left."""
    return sum(int(digit) * weight for digit, weight in zip(digits, cycle(weights)))


def _ups(body: str) -> str:
    digits = "".join(sign if sign.isdigit() else str((ord(sign) - ord("A") + 2) % 10) for sign in body)
    return str(-_weighted_sum(digits, 1, 2) % 10)


def _s10(body: str) -> str:
    rest = 11 - _weighted_sum(body, 8, 6, 4, 2, 3, 5, 9, 7) % 11
    return str({10: 0, 11: 5}.get(rest, rest))


def _fedex(body: str) -> str:
    return str(_weighted_sum(body[::-1], 1, 3, 7) % 11 % 10)


def _gls(body: str) -> str:
    return str(-(_weighted_sum(body, 3, 1) + 1) % 10)


def _dhl_waybill(body: str) -> str:
    return str(int(body) % 7)


def _identcode(body: str) -> str:
    return str(-_weighted_sum(body, 4, 9) % 10)


def _checked(body: str) -> str:
    """The pattern of a number that is `body` followed by its check digit."""
    return rf"(?P<number>(?P<body>{body})(?P<check>\d))"


_gs1 = ean.calc_check_digit
_FEDEX_AT_THE_END = "(?:00)?" + _checked(r"\d{11}|(?!00)\d{13}")  # a field of 14 digits, padded with zeros
_DPD_ROUTE = r"\w{7}(?P<number>\w{4}\d{10})\d{6}"  # postcode, parcel number, service and country

# The first that fits, with a valid check digit, is taken.
FORMATS = (
    Format("UPS", r"(?P<number>1Z(?P<body>\w{15})(?P<check>\d))", _ups),
    Format("UPU S10", r"(?P<number>[A-Z]{2}(?P<body>\d{8})(?P<check>\d)[A-Z]{2})", _s10),
    Format(SSCC, "00" + _checked(r"\d{17}"), _gs1),
    Format(USPS, r"(?:420\d{5})?" + _checked(r"9[1-5]\d{19}(?:\d{4})?"), _gs1),
    Format(USPS, r"420\d{9}" + _checked(r"9[1-5]\d{19}(?:\d{4})?"), _gs1),
    Format("FedEx", r"96\d{18}" + _FEDEX_AT_THE_END, _fedex),
    Format("FedEx", r"1\d{19}" + _FEDEX_AT_THE_END, _fedex),
    Format("FedEx", r"[0-8]\d{19}" + _FEDEX_AT_THE_END, _fedex, distinctive=False),
    Format("FedEx", r"3\d{15}" + _checked(r"\d{11}") + r"\d{4}", _fedex, distinctive=False),
    Format("FedEx Ground", r"96\d{5}" + _checked(r"\d{14}"), _gs1),
    Format("DPD", "%" + _DPD_ROUTE + r"\w?"),
    Format("DPD", rf"(?P<body>{_DPD_ROUTE})(?P<check>\w)", mod_37_36.calc_check_digit, distinctive=False),
    Format(DHL_PIECE, r"(?P<number>J?JD\d{10,24}|JVGL\d{10,24})"),
    Format("DHL eCommerce", r"(?P<number>GM\d{16,18})"),
    Format("Amazon", r"(?P<number>TB[ACM]\d{12})"),
    Format("Australia Post", r"019931265099999891(?P<number>\w{18,23}?)(?:420\d{4}\d*8008\d{12})?"),
    Format(SSCC, _checked(r"\d{17}"), _gs1, distinctive=False),
    Format("Swiss Post", r"(?P<number>9[89]\d{16})", distinctive=False),
    Format("FedEx", _checked(r"\d{11}"), _fedex, distinctive=False),
    Format("GLS", _checked(r"\d{11}"), _gls, distinctive=False),
    Format("DHL Identcode", _checked(r"\d{11}"), _identcode, distinctive=False),
    Format("FedEx Ground", _checked(r"\d{14}"), _gs1, distinctive=False),
    Format("DPD", r"(?P<number>(?P<body>\d{14}))(?P<check>[A-Z])", mod_37_36.calc_check_digit, distinctive=False),
    Format(DHL_WAYBILL, _checked(r"\d{9}"), _dhl_waybill, distinctive=False),
)
_COMPILED = [(format, re.compile(format.pattern, re.ASCII)) for format in FORMATS]
