import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parcelscope.geometry import Mask
from parcelscope.perception.decode.outlines import trace

Y, X = (np.mgrid[:64, :64].astype("f4") + 0.5) / 64


def disc(x, y, radius):
    return (radius - np.hypot(X - x, Y - y)) * 64


@given(st.floats(0.35, 0.65), st.floats(0.35, 0.65), st.floats(0.08, 0.3))
def test_an_outline_is_finer_than_its_field(x, y, radius):
    [outline] = trace(disc(x, y, radius))
    assert np.abs(np.hypot(*(outline - [x, y]).T) - radius).max() < 0.25 / 64


def test_a_full_field_covers_every_pixel_of_an_odd_photo():
    [outline] = trace(np.full((8, 8), 3, "f4"))
    assert Mask.from_polygons([outline * [1001, 37]], 1001, 37).area == 1001 * 37


def test_holes_are_filled_and_specks_dropped():
    field = np.maximum(np.minimum(disc(0.4, 0.4, 0.3), -disc(0.4, 0.4, 0.1)), disc(0.9, 0.9, 0.04))
    [outline] = trace(field, least=0.15)
    assert Mask.from_polygons([outline * 500], 500, 500).area == pytest.approx(np.pi * 150**2, rel=0.01)


def test_nothing_positive_has_no_outline():
    assert trace(np.full((8, 8), -1, "f4")) == []
