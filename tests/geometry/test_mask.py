import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as oracle

from parcelscope.geometry import Box, Mask

shapes = array_shapes(min_dims=2, max_dims=2, max_side=50)
pairs = shapes.flatmap(lambda shape: st.tuples(arrays(bool, shape), arrays(bool, shape)))


@given(arrays(bool, shapes))
def test_encoding_matches_pycocotools_and_comes_back(array):
    mask = Mask.from_array(array)
    expected = oracle.encode(np.asfortranarray(array, np.uint8))
    assert mask.rle == {"size": expected["size"], "counts": expected["counts"].decode()}
    assert np.array_equal(mask.to_array(), array)
    assert np.array_equal(mask.sample(range(mask.height), range(0, mask.width, 2)), array[:, ::2])
    rows, columns = np.nonzero(array)
    assert mask.area == len(rows)
    assert mask.box == (Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else None)


@given(pairs)
def test_set_operations_match_numpy(pair):
    a, b = pair
    first, second = Mask.from_array(a), Mask.from_array(b)
    assert first & second == Mask.from_array(a & b)
    assert first | second == Mask.from_array(a | b)
    assert first - second == Mask.from_array(a & ~b)


def test_polygons_are_in_continuous_coordinates_and_cut_to_the_frame():
    assert Mask.from_polygons([Box(3, 2, 4, 3).corners], 8, 6).box == Box(3, 2, 4, 3)
    assert Mask.from_polygons([Box(-5, 4, 3, 20).corners, Box(6, 0, 30, 1).corners], 8, 6).area == 8
    assert Mask.from_polygons([[(0, 0), (5, 5)]], 8, 6) == Mask.from_polygons([], 8, 6) == Mask.empty(8, 6)
    with pytest.raises(ValueError, match="finite"):
        Mask.from_polygons([[(0, 0), (5, 5), (np.nan, 1)]], 8, 6)


@given(arrays(bool, shapes), st.data())
def test_samples_may_repeat_and_come_in_any_order(array, data):
    rows, columns = (data.draw(st.lists(st.integers(0, side - 1))) for side in array.shape)
    assert np.array_equal(Mask.from_array(array).sample(rows, columns), array[np.ix_(rows, columns)])


def test_a_mask_of_a_huge_frame_never_needs_the_frame():
    tracemalloc.start()
    outer, inner = (Mask.from_polygons([Box(a, a, b, b).corners], 16000, 12000) for a, b in [(90, 990), (100, 980)])
    ring = outer - inner
    seen = ring.sample([95, 500], [0, 95, 500])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert ring.area == 900**2 - 880**2
    assert seen.tolist() == [[False, True, True], [False, True, False]]
    assert peak < 2_000_000
