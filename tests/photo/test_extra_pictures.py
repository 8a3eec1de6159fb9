import io
import struct

import numpy as np
import pytest
from fakes import encoded
from PIL import Image, ImageDraw

from parcelscope.cli.common.samples import SAMPLES
from parcelscope.photo import read_photo
from parcelscope.photo.extra_pictures import NOT_INSPECTED

SOUND, CRUSHED = (Image.open(io.BytesIO((SAMPLES / n).read_bytes())).reduce(2) for n in ("sound.jpg", "crushed.jpg"))
HOLED = SOUND.copy()
ImageDraw.Draw(HOLED).ellipse((150, 120, 158, 128), "black")


def file(format, *extra):
    options = {"AVIF": {"speed": 10}, "HEIF": {"enc_params": {"preset": "ultrafast"}}}.get(format, {})
    return encoded(SOUND.copy(), format, save_all=True, append_images=[page.copy() for page in extra], **options)


@pytest.mark.parametrize("format", ["TIFF", "MPO", "GIF", "PNG", "WEBP", "AVIF", "HEIF"])
def test_a_second_picture_raises_a_doubt_however_the_file_is_passed(format):
    data = file(format, CRUSHED)
    (loaded := Image.open(io.BytesIO(data))).load()
    for source in (data, Image.open(io.BytesIO(data)), loaded):
        assert read_photo(source).doubts == (NOT_INSPECTED,)
    assert loaded.tell() == 0


@pytest.mark.parametrize("format", ["TIFF", "MPO"])
@pytest.mark.parametrize(
    "extra",
    [[HOLED], [CRUSHED.reduce(2)], [CRUSHED.convert("L")], [SOUND.reduce(2), CRUSHED], [SOUND.reduce(4)] * 16],
    ids=["a small hole", "smaller", "grey", "behind a preview", "too many to examine"],
)
def test_no_other_view_passes_for_a_preview(format, extra):
    assert read_photo(file(format, *extra)).doubts == (NOT_INSPECTED,)


def test_a_second_picture_that_is_cut_short_raises_a_doubt():
    assert read_photo(file("MPO", SOUND.reduce(2))[:-900]).doubts == (NOT_INSPECTED,)


@pytest.mark.parametrize("format", ["TIFF", "MPO", "HEIF"])
@pytest.mark.parametrize("extra", [SOUND.reduce(2), SOUND.resize((160, 120)), Image.new("RGB", (64, 64))])
def test_a_preview_or_a_blank_is_no_second_view(format, extra):
    photo = read_photo(file(format, extra))
    assert photo.doubts == ()
    assert np.abs(photo.scaled(1).pixels - np.asarray(SOUND, int)).mean() < 5


def test_a_phones_gain_map_depth_map_and_listed_preview_are_no_second_view():
    grey_map = file("MPO", Image.linear_gradient("L").resize((160, 120)))
    marked = CRUSHED.copy()
    marked.encoderinfo = {"xmp": b'<rdf:Description hdrgm:GainMapMax="2"/>'}
    listed = bytearray(file("MPO", CRUSHED))
    struct.pack_into("<L", listed, listed.index(struct.pack("<L", 0x030000), listed.index(b"MPF") + 50) + 16, 0x010001)
    for data in (grey_map, encoded(SOUND.copy(), "MPO", save_all=True, append_images=[marked]), bytes(listed)):
        (loaded := Image.open(io.BytesIO(data))).load()
        assert read_photo(data).doubts == read_photo(loaded).doubts == ()
