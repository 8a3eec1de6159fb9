import hashlib
import io
import os
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from fakes import encoded
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from parcelscope.geometry import Box
from parcelscope.photo import MAX_BYTES, MAX_PIXELS, PhotoError, find_photos, read_photo

STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def gradient(width=96, height=64):
    x, y = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return Image.fromarray(np.dstack([x, y, (x + y) / 2]).astype(np.uint8))


def whole(source):
    photo = read_photo(source)
    return photo.view(photo.box, photo.width, photo.height).pixels


def difference(a, b):
    return np.abs(np.asarray(a, int) - np.asarray(b.convert("RGB") if isinstance(b, Image.Image) else b)).mean()


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_comes_out_upright_and_is_recorded(format, orientation):
    upright, exif = gradient(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(upright.transpose(STORED_AS[orientation]) if orientation > 1 else upright, format, exif=exif)
    for photo in (read_photo(data), read_photo(Image.open(io.BytesIO(data)))):
        assert (photo.width, photo.height, photo.orientation) == (96, 64, orientation)
        assert difference(photo.view(Box(10, 4, 50, 34), 40, 30).pixels, upright.crop((10, 4, 50, 34))) < 4


def test_heic_is_turned_once():
    # The gradient, stored on its side with orientation 6.
    photo = read_photo(Path(__file__).with_name("gradient.heic"))
    assert (photo.width, photo.height, photo.orientation) == (96, 64, 6)
    assert difference(whole(photo), gradient()) < 4


@pytest.mark.parametrize(
    ("mode", "format"), [("L", "JPEG"), ("CMYK", "JPEG"), ("P", "GIF"), ("LA", "PNG"), ("RGB", "BMP")]
)
def test_a_mode_reads_as_its_rgb_twin(mode, format):
    image = gradient().convert(mode)
    assert difference(whole(encoded(image, format)), image) < 2


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_sixteen_bits_are_scaled_not_clipped(mode, suffix):
    image = gradient().convert(mode)
    deep = np.asarray(image).astype(np.uint16) * 257
    _, data = cv2.imencode(suffix, deep[..., ::-1] if mode == "RGB" else deep)
    assert difference(whole(data.tobytes()), image) == difference(whole(deep), image) == 0


def test_transparency_is_laid_on_white():
    image = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    image.putpixel((1, 0), (9, 8, 7, 255))
    assert whole(encoded(image)).tolist() == [[[255, 255, 255], [9, 8, 7]]]


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("size", [(640, 640), (1003, 907), (2403, 1801)])
def test_a_jpeg_gives_the_very_same_views_however_it_is_passed(size, orientation):
    noise, exif = np.random.default_rng(0).integers(0, 256, (size[1] // 3, size[0] // 3, 3), np.uint8), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(Image.fromarray(noise).resize(size), "JPEG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    first, *others = map(read_photo, (data, Image.open(io.BytesIO(data)), upright, np.asarray(upright)))
    for window in (first.box, Box(50.5, 70, 600, 590), Box(300, 200, 500, 400)):
        for other in others:
            assert np.array_equal(other.view(window, 224, 224).pixels, first.view(window, 224, 224).pixels)


def test_heavy_compression_shows_in_a_jpeg_that_was_saved_again():
    coarse = Image.open(io.BytesIO(encoded(gradient(640, 480), "JPEG", quality=8)))
    again = encoded(coarse, "JPEG", quality=95)
    assert read_photo(again).jpeg_step == read_photo(np.asarray(Image.open(io.BytesIO(again)))).jpeg_step > 90


def test_every_kind_of_source_gives_the_same_pixels_whatever_the_extension(tmp_path):
    image, path = gradient(), tmp_path / "really a PNG.JPG"
    path.write_bytes(data := encoded(image))
    assert [difference(whole(source), image) for source in (path, str(path), data, image, np.asarray(image))] == [0] * 5
    assert (read_photo(path).name, read_photo(path).sha256) == (path.name, hashlib.sha256(data).hexdigest())
    assert read_photo(image).sha256 == read_photo(np.asarray(image)).sha256


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"%PDF-1.7 and so on", "not an image", id="pdf"),
        pytest.param(encoded(gradient(2000, 1900), "JPEG")[:-900], "cut short", id="half a jpeg"),
        pytest.param(encoded(gradient())[:150], "cut short", id="half a png"),
        pytest.param(png_header(16400, 12300), "cut short", id="200 megapixels pass the limit"),
        pytest.param(png_header(20000, MAX_PIXELS // 20000 + 1), "250 megapixels", id="just over"),
        pytest.param(png_header(90000, 90000), "250 megapixels", id="far over"),
        pytest.param(encoded(gradient().convert("F"), "TIFF"), "floating-point", id="float tiff"),
        pytest.param(np.zeros((4, 4, 3)), "uint8", id="float array"),
        pytest.param(np.zeros((3, 8, 8), np.uint8), "height, width, 3", id="channels first"),
        pytest.param(np.zeros((0, 4, 3), np.uint8), "no pixels", id="empty array"),
        pytest.param("no such file.jpg", "cannot be opened", id="missing"),
    ],
)
def test_refusals_give_name_and_cause(source, cause):
    with pytest.raises(PhotoError, match=f"^a.jpg: .*{cause}"):
        read_photo(source, "a.jpg")


def test_an_oversized_file_is_refused_unread(tmp_path):
    (path := tmp_path / "huge.jpg").touch()
    os.truncate(path, MAX_BYTES + 1)
    with pytest.raises(PhotoError, match="200 MB") as refusal:
        read_photo(path)
    assert refusal.value.sha256 is None


@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), st.floats(0, 0.9))
def test_no_file_that_is_cut_short_is_accepted(format, share):
    data = encoded(gradient(), format)
    with pytest.raises(PhotoError):
        read_photo(data[: int(share * len(data))])


def test_a_folder_is_walked_in_order_and_nothing_is_dropped_silently(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("c.JPG", "a", "b/z.heic", "c.xmp", ".c.JPG.part"):
        (tmp_path / name).touch()
    (tmp_path / "b/up").symlink_to(tmp_path)
    skipped = []
    assert list(find_photos(tmp_path, skipped.append)) == [tmp_path / name for name in ("a", "b/z.heic", "c.JPG")]
    assert [path.name for path in skipped] == [".c.JPG.part", "c.xmp"]
