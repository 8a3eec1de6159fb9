"""A picture with a part lost is refused; a camera's harmless quirk is not."""

import io
import re
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from fakes import encoded
from PIL import Image

import parcelscope
from parcelscope.photo import PhotoError, read_photo

SAMPLE = Image.open(io.BytesIO((Path(parcelscope.__file__).parent / "samples/crushed.jpg").read_bytes())).reduce(2)
PLAIN, PROGRESSIVE = encoded(SAMPLE, "JPEG"), encoded(SAMPLE, "JPEG", progressive=True)
RESTARTS = encoded(SAMPLE, "JPEG", restart_marker_rows=1)
END = b"\xff\xd9"


def pixels(source):
    photo = read_photo(source)
    return photo.view(photo.box, photo.width, photo.height).pixels


def at_scan(data, change):
    at = data.index(b"\xff\xda")
    return data[:at] + change(data[at:])


def padded(data):
    """As some webcams write: spare bytes before each restart marker."""
    return at_scan(data, lambda scan: re.sub(rb"(?=\xff[\xd0-\xd7])", b"\x01\x02\x03", scan))


QUIRKS = {
    "stray bytes in the header": lambda data: at_scan(data, lambda scan: b"\0\1\2" + scan),
    "unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\7", 1),
    "bad colour profile": lambda data: data[:2] + b"\xff\xe2\0\x12ICC_PROFILE\0\5\1ab" + data[2:],
    "zeroed scan parameters": lambda data: at_scan(data, lambda scan: scan.replace(b"\0\x3f\0", b"\0\0\0", 1)),
    "buffer filled with zeros": lambda data: data[:-2] + bytes(3000) + END,
    "bytes before the end": lambda data: data[:-2] + b"\1\2\3\4\5\6" + END,
    "video after the end": lambda data: data + b"ftypmp42" * 500,
    "padded restarts": padded,
}
LOSSES = {
    "early end": lambda data, at: data[:at] + END,
    "bytes cut out": lambda data, at: data[:at] + data[at + len(data) // 8 :],
    "zeros to the end marker": lambda data, at: data[:at] + bytes(len(data)) + END,
    "no end": lambda data, at: data[:at],
}


@pytest.mark.parametrize("data", [PLAIN, PROGRESSIVE, RESTARTS], ids=["plain", "progressive", "restarts"])
@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
@pytest.mark.parametrize("share", [0.3, 0.5, 0.8])
def test_a_jpeg_with_a_part_lost_is_refused(data, loss, share):
    with pytest.raises(PhotoError, match="cut short or damaged"):
        read_photo(loss(data, int(share * len(data))))


@pytest.mark.parametrize("quirk", QUIRKS.values(), ids=QUIRKS)
@pytest.mark.parametrize("data", [PLAIN, RESTARTS], ids=["plain", "restarts"])
def test_a_quirk_changes_no_pixel_and_hides_no_loss(quirk, data):
    assert np.array_equal(pixels(quirk(data)), pixels(data))
    for loss in ("early end", "bytes cut out"):
        with pytest.raises(PhotoError):
            read_photo(quirk(LOSSES[loss](data, len(data) // 2)))


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:0"])
@pytest.mark.parametrize("tint", [(40, 40, 40), (-30, -30, -30), (255, 255, 200)])
@pytest.mark.parametrize("scale", [1, 2, 4])
def test_a_tint_from_one_block_on_is_refused_and_a_plain_bar_is_not(subsampling, tint, scale):
    unit, top, left = 8 if subsampling == "4:4:4" else 16, 160 * scale, 96 * scale
    barred = np.asarray(SAMPLE.resize((320 * scale, 240 * scale)), int)
    barred[top + unit :] += tint
    read_photo(encoded(Image.fromarray(barred.clip(0, 255).astype(np.uint8)), "JPEG", subsampling=subsampling))
    barred[top : top + unit, left:] += tint
    with pytest.raises(PhotoError, match="seam"):
        read_photo(encoded(Image.fromarray(barred.clip(0, 255).astype(np.uint8)), "JPEG", subsampling=subsampling))


@pytest.mark.parametrize("name", ["4-1-0.jpg", "4-1-0-restarts.jpg", "4-1-0-progressive.jpg", "mixed-sampling.jpg"])
def test_a_rare_colour_sampling_is_read_and_hides_no_loss(name):
    data = Path(__file__).with_name("sampling").joinpath(name).read_bytes()
    assert np.abs(pixels(data) - np.asarray(SAMPLE.reduce(2), int)).mean() < 5
    for loss in LOSSES.values():
        for share in (0.5, 0.8):
            with pytest.raises(PhotoError, match="cut short or damaged"):
                read_photo(loss(data, int(share * len(data))))


def test_an_opened_pil_image_is_refused_where_its_file_is():
    with pytest.raises(PhotoError, match="cut short or damaged"):
        read_photo(Image.open(io.BytesIO(LOSSES["early end"](PROGRESSIVE, len(PROGRESSIVE) // 2))))


@pytest.mark.parametrize("format", ["PNG", "WEBP", "AVIF", "BMP", "PPM", "TIFF", "GIF"])
def test_a_file_whose_second_half_was_never_written_is_refused(format):
    data = encoded(SAMPLE, format, speed=10, quality=95) if format == "AVIF" else encoded(SAMPLE, format)
    read_photo(data)
    with pytest.raises(PhotoError, match="cut short or damaged"):
        read_photo(data[: len(data) // 2].ljust(len(data), b"\0"))


def test_an_avif_whose_decoder_loses_its_way_is_refused():
    exif = Image.Exif()
    exif[270] = "a description " * 50
    data = encoded(SAMPLE.convert("RGBA"), "AVIF", speed=10, quality=90, exif=exif, xmp=b"<x/>" * 200)
    read_photo(data)
    refused = 0
    for at in range(len(data) // 3, len(data) * 3 // 4, len(data) // 50):
        with suppress(PhotoError):
            read_photo(data[:at] + b"\x7f" * 4 + data[at + 4 :])
            continue
        refused += 1
    assert refused >= 20


def test_zeros_that_pad_a_heic_are_no_loss():
    data = Path(__file__).with_name("gradient.heic").read_bytes()
    assert np.array_equal(pixels(data + struct.pack(">I4s", 2008, b"free") + bytes(2000)), pixels(data))


def test_a_png_with_a_wrong_checksum_is_refused():
    data = bytearray(encoded(SAMPLE, compress_level=0))
    data[len(data) // 2] ^= 1
    with pytest.raises(PhotoError, match="cut short or damaged"):
        read_photo(bytes(data))


def test_a_loss_is_still_found_once_another_program_has_painted_it_grey():
    painted = Image.open(io.BytesIO(LOSSES["early end"](PLAIN, len(PLAIN) // 2)))
    for source in (painted, np.asarray(painted), encoded(painted.rotate(90, expand=True)), encoded(painted, "JPEG")):
        with pytest.raises(PhotoError, match=r"blank|seam|cut short"):
            read_photo(source)


@pytest.mark.parametrize("colour", ["grey", "black"])
def test_bars_on_both_sides_are_no_loss(colour):
    framed = Image.new("RGB", (SAMPLE.width, SAMPLE.height + 200), colour)
    framed.paste(SAMPLE, (0, 100))
    assert np.array_equal(pixels(encoded(framed, "BMP")), framed)
