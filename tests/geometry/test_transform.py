import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from parcelscope.geometry import Box, Crop, Orient, Resize, Transform

length = st.floats(1, 5000)
size = st.tuples(length, length)
steps = st.one_of(
    st.builds(Orient, size, st.integers(1, 8)),
    st.builds(Resize, size, size),
    st.builds(lambda frame, at, s: Crop(frame, (*at, at[0] + s[0], at[1] + s[1])), size, size, size),
)


@given(st.lists(steps, max_size=3), st.lists(size, min_size=1, max_size=4))
def test_the_inverse_leads_back(chain, points):
    transform = Transform(tuple(chain))
    assert np.allclose(transform.inverse().apply(transform.apply(points)), points, atol=1e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_agree_with_pillow(orientation):
    image = Image.new("L", (7, 4))
    image.putpixel((2, 1), 255)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    upright = Transform((Orient(image.size, orientation),)).apply_box(Box(2, 1, 3, 2))
    assert upright == Box(*ImageOps.exif_transpose(image).getbbox())


def test_crop_then_resize():
    transform = Transform((Crop((100, 80), (10, 20, 50, 40)), Resize((40, 20), (80, 80))))
    assert transform.apply([(10, 20), (30, 30)]).tolist() == [[0, 0], [40, 40]]
