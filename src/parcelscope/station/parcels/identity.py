"""Which of the barcodes in a scan's photos are the numbers of its parcel."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from stdnum import ean

from parcelscope.photo import Photo
from parcelscope.photo.barcodes import Code, read_codes
from parcelscope.station.errors import StationError
from parcelscope.station.parcels.carriers import DHL_PIECE, DHL_WAYBILL, SSCC, USPS
from parcelscope.station.parcels.tracking_numbers import (
    Tracking,
    carrier_number,
    gs1_fields,
    match_key,
    parse_tracking,
    plain_text,
)

# A parcel often has one of these beside its carrier's number: from a partner who delivers it, or from its sender.
SECOND_NUMBERS = (DHL_PIECE, USPS, SSCC)


class Evidence(IntEnum):
    """How strongly a barcode looks like a tracking number."""

    SERIAL_NUMBER = 0  # of the goods, so never taken as the parcel's number
    SQUARE_CODE = 1
    BARS = 2
    CHECK_DIGIT = 3  # which one number in ten passes by chance
    CARRIER_FORMAT = 4


@dataclass(frozen=True, slots=True)
class Identity:
    """What a scan is known by.

    Attributes:
        numbers: The parcel's tracking numbers, the main one first.
        possible: Numbers that may be this parcel's, such as those of two labels in one photo.
        barcodes: The text of every barcode that was read.
    """

    numbers: tuple[Tracking, ...] = ()
    possible: tuple[str, ...] = ()
    barcodes: tuple[str, ...] = ()

    @classmethod
    def of(cls, numbers: Iterable[Tracking | None], possible: Iterable[str] = (), barcodes: Iterable[str] = ()) -> Self:
        """With each number once, in the order given."""
        by_key: dict[str, Tracking] = {}
        for tracking in filter(None, numbers):
            by_key.setdefault(match_key(tracking.number), tracking)
        others = {match_key(number): number for number in possible}
        not_certain = tuple(number for key, number in others.items() if key not in by_key)
        return cls(tuple(by_key.values()), not_certain, tuple(dict.fromkeys(barcodes)))

    @property
    def main_number(self) -> str | None:
        return self.numbers[0].number if self.numbers else None

    def certain_keys(self) -> list[str]:
        return [key for key, certain in self.keys().items() if certain]

    def keys(self) -> dict[str, bool]:
        """The match key of each number, and whether it is certain to mean this parcel and no other."""
        keys = dict.fromkeys(map(match_key, self.possible), False)
        has_piece_number = any(one.scheme == DHL_PIECE for one in self.numbers)
        for one in self.numbers:
            shared_by_the_shipment = has_piece_number and one.scheme == DHL_WAYBILL
            keys[match_key(one.number)] = not shared_by_the_shipment
        return keys


def read_identity(photos: Iterable[Photo]) -> Identity:
    """What the labels in these photos say."""
    return identify([code for photo in photos for code in read_codes(photo, is_enough=_has_a_candidate)])


def read_second_numbers(photos: Iterable[Photo], given: Tracking) -> Identity:
    """The other numbers on the label of a parcel whose number was given. A label without that one may be a neighbour's.

    Only carriers' labels have second numbers, so the photos of any other parcel are not searched.
    """
    if given.scheme is None:
        return Identity()
    for photo in photos:
        on_label = identify(read_codes(photo, is_enough=lambda _: True))
        if match_key(given.number) in (match_key(one.number) for one in on_label.numbers):
            return on_label
    return Identity()


def identify(codes: Sequence[Code]) -> Identity:
    """The barcodes with the best evidence are the parcel's numbers, unless they look like the labels of two parcels.

    Every other barcode that could be a tracking number is kept as a possible one.
    """
    candidates = [candidate for code in codes if (candidate := _as_candidate(code))]
    every_number = [tracking.number for _, tracking in candidates]
    texts = [code.text for code in codes]
    best = max((evidence for evidence, _ in candidates), default=Evidence.SERIAL_NUMBER)
    if best == Evidence.SERIAL_NUMBER:
        return Identity.of((), every_number, texts)

    chosen = [tracking for evidence, tracking in candidates if evidence == best]
    if any(tracking.scheme == DHL_PIECE for tracking in chosen):
        chosen += [tracking for _, tracking in candidates if tracking.scheme == DHL_WAYBILL]
    numbers = Identity.of(sorted(chosen, key=_order_on_display)).numbers
    return Identity.of(numbers if _belong_to_one_parcel(numbers) else (), every_number, texts)


def identify_texts(barcodes: Sequence[str]) -> Identity:
    """As `identify`, for barcodes of which only the text is known."""
    not_products = [text for text in barcodes if carrier_number(text) or not ean.is_valid(text)]
    on_label = identify([Code(text, symbology="", has_bars=True) for text in not_products])
    return Identity.of(on_label.numbers, on_label.possible, barcodes)


def identity_of_old_record(stored: Tracking | None, barcodes: Sequence[str]) -> Identity:
    """For a record of the first release, which kept one number at most, and read it by other rules."""
    number = parse_tracking(stored.raw, stored.source) if stored else None
    on_label = identify_texts(barcodes)
    return Identity.of([number, *on_label.numbers], on_label.possible, barcodes)


def _has_a_candidate(codes: Sequence[Code]) -> bool:
    return any(evidence > Evidence.SERIAL_NUMBER for evidence, _ in filter(None, map(_as_candidate, codes)))


def _as_candidate(code: Code) -> tuple[Evidence, Tracking] | None:
    if _is_product_code(code):
        return None
    try:
        tracking = parse_tracking(code.text, "barcode")
    except StationError:  # too long
        return None
    if tracking is None:
        return None
    known = carrier_number(code.text)
    if known and (known.format.distinctive or known.number != plain_text(code.text)):
        return Evidence.CARRIER_FORMAT, tracking
    if not re.fullmatch(r"(?!420)[0-9A-Z]{10,}", tracking.number):  # a routing code or a web address
        return None
    if known:
        return Evidence.CHECK_DIGIT, tracking
    if "21" in gs1_fields(code.text):
        return Evidence.SERIAL_NUMBER, tracking
    return (Evidence.BARS if code.has_bars else Evidence.SQUARE_CODE), tracking


def _is_product_code(code: Code) -> bool:
    is_ean_or_upc = code.symbology.startswith("]E")
    is_itf_14 = code.symbology.startswith("]I") and len(code.text) == 14 and ean.is_valid(code.text)
    is_amazon_article = re.fullmatch(r"(X0|B0)[0-9A-Z]{8}", code.text) is not None
    return is_ean_or_upc or is_itf_14 or is_amazon_article


def _order_on_display(tracking: Tracking) -> int:
    return SECOND_NUMBERS.index(tracking.scheme) if tracking.scheme in SECOND_NUMBERS else -1


def _belong_to_one_parcel(numbers: Sequence[Tracking]) -> bool:
    """One parcel has at most one number of a carrier, and one of each kind in `SECOND_NUMBERS`."""
    kinds = [_order_on_display(tracking) for tracking in numbers]
    return len(set(kinds)) == len(kinds)
