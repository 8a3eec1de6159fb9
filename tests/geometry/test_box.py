import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from parcelscope.geometry import Box

FRAME = Box(10, 20, 110, 70)


@given(st.tuples(*[st.integers(-50, 200)] * 2), st.tuples(*[st.integers(1, 150)] * 2))
def test_a_window_stays_inside_and_keeps_what_size_it_can(centre, size):
    window = FRAME.window(centre, size)
    assert window & FRAME == window
    assert [window.width, window.height] == np.minimum(size, (100, 50)).tolist()


def test_a_window_moves_only_as_far_as_it_must():
    assert FRAME.window((50, 22), (20, 10)) == Box(40, 20, 60, 30)
