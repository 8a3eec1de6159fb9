import io

import numpy as np
import pytest
from fakes import encoded
from PIL import ExifTags, Image, ImageOps

from parcelscope.geometry import Box
from parcelscope.photo import jpeg, read_photo


@pytest.mark.parametrize("format", ["JPEG", "BMP"])
@pytest.mark.parametrize(
    ("size", "window", "shape"),
    [
        ((1803, 1797), None, (224, 224)),
        ((1001, 451), None, (224, 224)),
        ((37, 23), None, (224, 224)),
        ((40001, 9), None, (224, 224)),
        ((1001, 751), Box(100.3, 200.7, 700.1, 650.2), (96, 128)),
        ((301, 201), Box(-80, -50, 400, 260), (224, 160)),
    ],
)
def test_a_view_lines_up_with_its_transform(format, size, window, shape):
    image = Image.new("L", size)
    mark = Box(*(np.array(size * 2) * (0.3, 0.4, 0.6, 0.7)).round())
    image.paste(255, tuple(map(int, mark)))
    photo = read_photo(encoded(image, format, quality=98))
    view = photo.view(window or photo.box, *shape)
    assert view.pixels.shape == (shape[1], shape[0], 3)
    weights = view.pixels[..., 0].ravel()
    centres = np.indices(view.pixels.shape[:2])[::-1].reshape(2, -1).T + 0.5
    expected = view.transform.apply_box(mark).corners.mean(axis=0)
    assert np.average(centres, axis=0, weights=weights) == pytest.approx(expected, abs=0.1)


def test_a_mirrored_odd_sized_jpeg_is_not_shifted_by_its_last_block():
    stored, exif = Image.new("L", (1801, 1801)), Image.Exif()
    stored.paste(255, (0, 0, 904, 1801))
    exif[ExifTags.Base.Orientation] = 3
    photo = read_photo(encoded(stored, "JPEG", exif=exif))
    bright = photo.view(photo.box, 224, 224).pixels[..., 0] / 255
    assert bright[:, -1].min() > 0.95
    assert bright.mean() * 1801 == pytest.approx(904, abs=1)


@pytest.mark.parametrize("window", [Box(0, 0, 420, 420), Box(0.5, 3.3, 400.2, 37.1)])
def test_fine_detail_is_averaged_not_aliased(window):
    stripes = np.zeros((420, 420, 3), np.uint8)
    stripes[:, ::2] = 255
    assert np.abs(read_photo(stripes).view(window, 41, 64).pixels - 127.5).max() < 20


def test_a_large_jpeg_is_decoded_again_only_for_a_close_view_and_once(monkeypatch):
    calls, decode = [], jpeg.decode
    monkeypatch.setattr(jpeg, "decode", lambda data: calls.append(data) or decode(data))
    photo = read_photo(encoded(Image.new("RGB", (2400, 1800)), "JPEG"))
    for window in (photo.box, Box(0, 0, 500, 500)):
        photo.view(window, 224, 224)
    assert len(calls) == 1
    for window in (Box(0, 0, 300, 300), Box(900, 900, 1200, 1200)):
        photo.view(window, 224, 224)
    assert len(calls) == 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_file_gives_the_views_of_its_upright_pixels(orientation):
    rng = np.random.default_rng(orientation)
    image, tags, file = (
        Image.fromarray(rng.integers(256, size=(203, 151, 3), dtype=np.uint8)),
        Image.Exif(),
        io.BytesIO(),
    )
    tags[ExifTags.Base.Orientation] = orientation
    image.save(file, "PNG", exif=tags)
    turned, upright = read_photo(file.getvalue()), read_photo(np.asarray(ImageOps.exif_transpose(Image.open(file))))
    for _ in range(30):
        corner, size, side = rng.uniform(-20, 140, 2), rng.uniform(5, 200, 2), int(rng.integers(8, 60))
        window = Box(*corner, *(corner + size))
        assert np.array_equal(turned.view(window, side, side).pixels, upright.view(window, side, side).pixels)
