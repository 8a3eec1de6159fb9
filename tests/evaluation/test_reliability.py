import pytest

from parcelscope.evaluation.reliability import Bin, reliability


def test_probabilities_of_zero_and_one_fall_in_the_end_bins():
    first, second, _, last = reliability([0, 0.75, 1], [False, False, True], bins=4)
    assert (first, second, last) == (Bin(0, 0.25, 1, 0, 0), Bin(0.25, 0.5, 0, None, None), Bin(0.75, 1, 2, 0.875, 0.5))


def test_what_is_no_probability_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        reliability([1.2], [True])
