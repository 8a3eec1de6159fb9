import io

import cv2
import numpy as np
import pytest
import zxingcpp
from dock import INTACT, SHARED
from fakes import encoded
from PIL import Image

from parcelscope.photo import read_photo
from parcelscope.photo.barcodes import read_codes
from parcelscope.station.parcels.identity import Identity, read_identity
from parcelscope.station.parcels.tracking_numbers import check_number, match_key, parse_tracking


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
        ("9622001900001234567800794612385077", "794612385077", "FedEx", "valid"),
        ("%001234509981234567890101276", "09981234567890", "DPD", None),
        ("(00)340123450000000710(3302)001250", "340123450000000710", "SSCC", "valid"),
        ("003401234500000007103302001250", "340123450000000710", "SSCC", "valid"),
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
    photo = read_photo(encoded(Image.fromarray(grainy.astype(np.uint8)), "JPEG", quality=88))
    assert {code.text for code in read_codes(photo, is_enough=lambda _: False)} == set(texts)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 5000)])
def test_a_sliver_has_no_barcode(size):
    assert read_identity([read_photo(Image.new("RGB", size))]) == Identity()


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared photos beside the checkout")
def test_a_real_label():
    (tracking,) = read_identity([read_photo(SHARED / "data/photos/label-12mp-1.jpg")]).numbers
    assert (tracking.number, tracking.check_digit, tracking.source) == ("1Z88899K2324252627", "wrong", "barcode")


@pytest.mark.parametrize("text", ["NOREAD", "No Read", "N/A", "-", "???", "0000", "(01)04012345678901"])
def test_what_identifies_no_parcel(text):
    assert (parse_tracking(text), check_number(text).warning is not None) == (None, True)


@pytest.mark.parametrize(
    "forms", [("JJD0003900075", "JD0003900075"), ("AB.12/3", "ab 123"), ("09981234567890", "0998 1234 5678 90")]
)
def test_forms_of_one_number_match(forms):
    assert len({match_key(parse_tracking(form).number) for form in forms}) == 1


@pytest.mark.parametrize("angle", [7, 15, 33, 45, 70, 130, 200, 290])
def test_a_label_is_read_at_any_angle(angle):
    sheet = Image.open(io.BytesIO(label("1Z999AA10123456784"))).resize((1350, 300), Image.Resampling.BICUBIC)
    turned = sheet.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=150)
    assert read_identity([read_photo(turned)]).main_number == "1Z999AA10123456784"


def test_either_number_of_a_label_finds_the_parcel_and_meets_its_hold(each):
    ups, usps = "1Z999AA10123456784", "9400111206206406260787"
    before = each.scan(INTACT, tracking_number=usps)
    both = each.scan(label(usps, ups))
    assert [one["number"] for one in both["tracking_numbers"]] == [ups, usps]
    assert [case["id"] for case in each.find(tracking=ups)] == [both["id"], before["id"]]
    assert (each.confirm(before)["released"], each.scan(INTACT, tracking_number=ups)["status"]) == ([], "queued")


def test_the_labels_of_two_parcels_block_both_and_join_neither(each):
    one, other = (each.scan(INTACT, tracking_number=number) for number in ("RR473124829GB", "1Z999AA10123456784"))
    unclear = each.scan(label("RR473124829GB", "1Z999AA10123456784"))
    assert [[scan["id"] for scan in each.again(case)["other_scans"]] for case in (one, other)] == [[unclear["id"]]] * 2
    assert each.confirm(one, other)["released"] == []


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared cases beside the checkout")
@pytest.mark.parametrize(
    ("file", "number"),
    [
        ("fedex-34-digits/label.png", "794612385077"),
        ("dpd-percent/label.png", "09981234567890"),
        ("two-numbers-one-label/label.png", "1ZA1B2C3YW12345675"),
        ("gs1-several-ais/joined.png", "340123450000000710"),
        ("gs1-several-ais/pallet.png", "340123450000000710"),
        *((f"gs1-several-ais/{name}.png", None) for name in ("content", "gtin", "itf14")),
    ],
)
def test_carriers_labels(file, number):
    assert read_identity([read_photo(SHARED / "cases/files" / file)]).main_number == number


def test_a_typed_number_gains_its_labels_second_number_and_no_neighbours(dock):
    ups, usps = "1Z999AA10123456784", "9400111206206406260787"
    scans = [dock.scan(label(ups, usps), tracking_number=typed) for typed in (usps, "RR473124829GB")]
    assert [[one["number"] for one in case["tracking_numbers"]] for case in scans] == [[usps, ups], ["RR473124829GB"]]


def test_dhl_express_and_gls_labels():
    def on_label(*texts):
        return read_identity([read_photo(label(*texts))])

    first, second = (on_label("3318810025", "2LDE53113+48000001", f"JJD01460000382800000{n}") for n in (1, 2))
    assert [one.number for one in first.numbers] == ["3318810025", "JJD014600003828000001"]
    assert set(first.certain_keys()).isdisjoint(second.certain_keys())  # two pieces of one waybill
    gls = on_label("ORDER12345678", "123456789011")
    assert (gls.main_number, gls.certain_keys()) == ("123456789011", [match_key("12345678901")])
