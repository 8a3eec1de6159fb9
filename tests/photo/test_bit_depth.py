import struct

import cv2
import numpy as np
import pytest
from fakes import encoded
from PIL import ExifTags, Image

from parcelscope.photo import PhotoError, read_photo

GREY = np.tile(np.arange(200, dtype=np.uint8), (40, 1)) + 20
COLOUR = np.dstack([GREY] * 3)


def pixels(photo):
    return photo.view(photo.box, photo.width, photo.height).pixels


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("container", [".png", ".tiff", "array"])
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
def test_camera_data_in_16_bits_can_be_seen_and_its_depth_is_named(picture, container, bits):
    deep = picture.astype(np.uint16) << (bits - 8)
    photo = read_photo(deep if container == "array" else cv2.imencode(container, deep)[1].tobytes())
    [doubt] = photo.doubts
    assert f"need only {bits} bits" in doubt
    assert pixels(photo).max() >= 192


def test_a_depth_that_the_file_states_raises_no_doubt():
    data = encoded(Image.fromarray(GREY.astype(np.uint16) << 4), "TIFF", tiffinfo={ExifTags.Base.MaxSampleValue: 4095})
    photo = read_photo(data)
    assert photo.doubts == ()
    assert np.array_equal(pixels(photo), COLOUR)


def test_the_full_range_raises_no_doubt():
    assert read_photo(cv2.imencode(".png", COLOUR.astype(np.uint16) * 257)[1].tobytes()).doubts == ()


@pytest.mark.parametrize("bits", [10, 12, 14, 32])
def test_a_tiff_of_an_unsupported_depth_is_refused_by_that_depth(bits):
    data = encoded(Image.fromarray(COLOUR), "TIFF").replace(
        struct.pack("<3H", 8, 8, 8), struct.pack("<3H", *[bits] * 3)
    )
    with pytest.raises(PhotoError, match=f"bit depth, {bits} bits"):
        read_photo(data)


def test_a_12_bit_jpeg_is_refused_by_its_depth():
    data = encoded(Image.fromarray(COLOUR), "JPEG").replace(b"\xff\xc0\x00\x11\x08", b"\xff\xc1\x00\x11\x0c")
    with pytest.raises(PhotoError, match="bit depth, 12 bits"):
        read_photo(data)
