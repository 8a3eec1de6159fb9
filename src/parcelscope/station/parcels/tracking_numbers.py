"""One tracking number, as it was typed or scanned.

The database lists each scan under the `match_key` of its numbers. A change to what `parse_tracking` or `match_key`
give for an existing number therefore needs a migration that lists the stored scans again.
"""

import re
import unicodedata
from typing import Literal

from biip import ParseError
from biip.gs1_messages import GS1Message
from stdnum import ean

from parcelscope.record import Frozen
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.carriers import SSCC, CheckDigit, Recognised, recognise, shortest_form

MAX_LENGTH = 200

Source = Literal["given", "barcode"]

# What scanners, spreadsheets and people put where they have no number.
_PLACEHOLDER = re.compile(
    r"(NO|NOT|UN|BAD|MIS|MULTI)(READ|READABLE|SCAN|SCANNED|KNOWN|AVAILABLE|FOUND)\d*"
    r"|NO(LABEL|CODE|BARCODE|NUMBER|DATA|ID|TRACKING|TRACKINGNUMBER)"
    r"|NA|NAN|NR|NIL|NONE|NULL|UNDEFINED|EMPTY|BLANK|MISSING|ERROR|FAIL|FAILED|TBD|0*|X{3,}|9{6,}"
)
_SYMBOLOGY = re.compile(r"^\][A-Z][0-9]")  # a scanner can put the kind of barcode before its content
_GS1_SYMBOLOGIES = ("]C1", "]E0", "]D2", "]Q3")  # in upper case; ]e0 is GS1 DataBar
_GS1_SEPARATOR = "\x1d"
_UNIQUE_GS1_FIELDS = re.compile(r"21|401|402|9\d")  # a serial number, a consignment, a shipment, a company's own


class Tracking(Frozen):
    """A tracking number. A wrong check digit is shown, and never corrected or refused.

    Attributes:
        number: As the carrier prints it, without separators.
        raw: What was typed or scanned.
        scheme: The carrier or standard whose format it has, if that is known.
    """

    number: str
    raw: str
    source: Source
    scheme: str | None
    check_digit: CheckDigit | None


class NumberWarning(Frozen):
    code: Literal["wrong_check_digit", "placeholder", "product_code"]
    message: str


class CheckedNumber(Frozen):
    """What a text would be stored as, and what the person who typed it should know first."""

    tracking: Tracking | None
    warning: NumberWarning | None


def parse_tracking(raw: str, source: Source = "given") -> Tracking | None:
    """The tracking number in a text.

    Returns:
        None if the text cannot identify a parcel: it is blank, a placeholder, or marked as a product or routing code.

    Raises:
        StationError: The text is too long.

    >>> parse_tracking("(00)340123450000000710(3302)001250").number
    '340123450000000710'
    >>> parse_tracking("no read") is None
    True
    """
    if len(raw) > MAX_LENGTH or len(plain_text(raw)) > MAX_LENGTH:
        raise StationError(f"A tracking number has at most {MAX_LENGTH} characters.")
    if is_placeholder(raw):
        return None
    if known := carrier_number(raw):
        scheme = known.format.scheme
        return Tracking(number=known.number, raw=raw, source=source, scheme=scheme, check_digit=known.check_digit)
    if _is_shared_by_many(raw):
        return None
    return Tracking(number=plain_text(raw), raw=raw, source=source, scheme=None, check_digit=None)


def match_key(number: str) -> str:
    """What numbers are compared by. It is the same for all the ways in which one parcel's number is printed."""
    return shortest_form(_letters_and_digits(number))


def check_number(raw: str) -> CheckedNumber:
    """Look at a typed number before it is stored. Raises `StationError` if it is too long."""
    tracking = parse_tracking(raw)
    if tracking and tracking.check_digit == "wrong":
        message = f"The check digit of this {tracking.scheme} number is wrong. Compare it with the label."
        warning = NumberWarning(code="wrong_check_digit", message=message)
    elif raw.strip() and is_placeholder(raw):
        warning = NumberWarning(code="placeholder", message="This is not a tracking number, so it will not be used.")
    elif _looks_like_a_product_code(raw, tracking):
        message = "This looks like a product or routing code, which many parcels share. Use the shipping label."
        warning = NumberWarning(code="product_code", message=message)
    else:
        warning = None
    return CheckedNumber(tracking=tracking, warning=warning)


def is_placeholder(raw: str) -> bool:
    """Whether the text stands for "no number", as NOREAD, N/A, 0000 and a dash do."""
    return bool(_PLACEHOLDER.fullmatch(_letters_and_digits(plain_text(raw))))


def plain_text(raw: str) -> str:
    """The text in upper case, without the spaces, dashes, brackets and invisible signs that typing or scanning adds."""
    if raw.isascii() and raw.isalnum():  # as nearly all are, in a manifest of many thousands
        return raw.upper()
    signs = (sign for sign in unicodedata.normalize("NFKC", raw) if sign not in "()\N{MINUS SIGN}")
    visible = "".join(sign for sign in signs if not unicodedata.category(sign).startswith(("Cc", "Cf", "Z", "Pd")))
    return _SYMBOLOGY.sub("", visible.upper())


def carrier_number(raw: str) -> Recognised | None:
    """The number in `raw`, if it has the format of a known carrier or is the SSCC among several GS1 fields."""
    fields = gs1_fields(raw)
    if "00" in fields:
        return recognise("00" + fields["00"])
    text = plain_text(raw)
    if next(iter(fields), None) == "420":  # a postcode; only its field's end shows whether it has 5 digits or 9
        text = text.removeprefix("420" + fields["420"])
    known = recognise("%" * text.startswith("%") + _letters_and_digits(text))
    return known or _leading_sscc(text)


def gs1_fields(raw: str) -> dict[str, str]:
    """The values by application identifier, if the text is marked as GS1 data. Otherwise nothing."""
    text = raw.upper().replace(" ", "").strip()
    marked = text.startswith(_GS1_SYMBOLOGIES) or _GS1_SEPARATOR in text
    content = _SYMBOLOGY.sub("", text)
    return _parse_gs1(content) if marked or content.startswith("(") else {}


def _parse_gs1(text: str) -> dict[str, str]:
    try:
        message = GS1Message.parse_hri(text) if text.startswith("(") else GS1Message.parse(text)
    except ParseError:
        return {}
    return {field.ai.ai: field.value for field in message.element_strings}


def _leading_sscc(text: str) -> Recognised | None:
    """A scanner that acts as a keyboard sends GS1 fields with nothing to mark them as such."""
    sscc = recognise(text[:20])
    if sscc and (sscc.format.scheme, sscc.check_digit) == (SSCC, "valid") and "00" in _parse_gs1(text):
        return sscc
    return None


def _is_shared_by_many(raw: str) -> bool:
    """Whether the text is marked as an EAN or UPC, or as GS1 data of which no field is unique to a shipment."""
    if re.match(r"\s*\]E[0-4]", raw):
        return True
    fields = gs1_fields(raw)
    return bool(fields) and not any(map(_UNIQUE_GS1_FIELDS.fullmatch, fields))


def _looks_like_a_product_code(raw: str, tracking: Tracking | None) -> bool:
    if tracking is None:
        return bool(raw.strip())
    if tracking.scheme:
        return False
    gtin = tracking.number[2:16] if re.match(r"0[12][0-9]{14}", tracking.number) else tracking.number
    return len(gtin) >= 12 and ean.is_valid(gtin)


def _letters_and_digits(text: str) -> str:
    return text if text.isalnum() else "".join(filter(str.isalnum, text))
