import cv2
import numpy as np
import pytest
import zxingcpp
from dock import SHARED
from fakes import encoded
from PIL import Image

from parcelscope.photo import read_photo
from parcelscope.station.parcels.barcodes import looks
from parcelscope.station.parcels.tracking_numbers import parse_tracking, read_tracking


@pytest.mark.parametrize(
    ("raw", "number", "scheme", "check_digit"),
    [
        ("1Z 999 AA1 01 2345 6784", "1Z999AA10123456784", "UPS", "valid"),
        ("1Z88899K2324252627", "1Z88899K2324252627", "UPS", "wrong"),
        ("rr473124829gb\r\n", "RR473124829GB", "UPU S10", "valid"),
        ("RR473124828GB", "RR473124828GB", "UPU S10", "wrong"),
        ("(00)106141411234567897", "106141411234567897", "SSCC", "valid"),
        ("]C100106141411234567890", "106141411234567890", "SSCC", "wrong"),
        ("42012345\x1d9400111206206406260787", "9400111206206406260787", "USPS", "valid"),
        ("\u202a ]c1RR\u2011473\u00a0124\u200b829\u2013GB\u202c", "RR473124829GB", "UPU S10", "valid"),
        ("\uff32\uff32\uff14\uff17\uff13124829GB", "RR473124829GB", "UPU S10", "valid"),
        ("order-77", "ORDER77", None, None),
    ],
)
def test_numbers(raw, number, scheme, check_digit):
    tracking = parse_tracking(raw)
    assert (tracking.raw, tracking.number, tracking.scheme, tracking.check_digit) == (raw, number, scheme, check_digit)


def label(*texts):
    sheet = Image.new("L", (900, 200 * len(texts)), "white")
    for row, text in enumerate(texts):
        bars = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.Code128).to_image(scale=2)
        sheet.paste(Image.fromarray(np.asarray(bars)), (40, 200 * row + 30))
    return encoded(sheet)


@pytest.mark.parametrize(
    ("texts", "number"),
    [
        (["CA 859 2-37", "ORDER12345678", "RR473124829GB"], "RR473124829GB"),
        (["JD014600003828"], "JD014600003828"),
        (["420902101234"], None),
        (["RR473124829GB", "1Z999AA10123456784"], None),
    ],
)
def test_barcodes_are_read_when_no_number_is_given(dock, texts, number):
    intake = dock.scan(label(*texts))["intake"]
    assert ((intake["tracking"] or {}).get("number"), sorted(intake["barcodes"])) == (number, sorted(texts))


@pytest.mark.parametrize(("ink", "paper"), [(30, 220), (90, 150), (220, 30)], ids=["plain", "faint", "inverted"])
def test_small_codes_in_a_large_grainy_photo(ink, paper):
    pixels, texts = np.full((1200, 4096), 120.0), []
    kinds = ["QRCode", "DataMatrix", "Aztec", *(["Code128", "PDF417"] if ink < paper else [])]
    for place, kind in enumerate(kinds):
        texts.append(f"PARCEL00000{place}")
        code = zxingcpp.create_barcode(texts[-1], getattr(zxingcpp.BarcodeFormat, kind)).to_image(scale=3)
        printed = np.rot90(np.where(np.pad(code, 9, constant_values=255), paper, ink), place)
        pixels[101 + 150 * place :, 51 + 800 * place :][: len(printed), : printed.shape[1]] = printed
    grainy = cv2.GaussianBlur(pixels, (0, 0), 0.7) + np.random.default_rng(0).normal(0, 3, pixels.shape)
    _, close = looks(read_photo(encoded(Image.fromarray(grainy.astype(np.uint8)), "JPEG", quality=88)))
    assert {code.text for code in close} == set(texts)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 5000)])
def test_a_sliver_has_no_barcode(size):
    assert read_tracking([read_photo(Image.new("RGB", size))]) == (None, ())


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared photos beside the checkout")
def test_a_real_label():
    tracking, _ = read_tracking([read_photo(SHARED / "data/photos/label-12mp-1.jpg")])
    assert (tracking.number, tracking.check_digit, tracking.source) == ("1Z88899K2324252627", "wrong", "barcode")
