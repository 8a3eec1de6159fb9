import numpy as np
import pytest

from parcelscope import expected_losses

COSTS = {"release": (0, 40), "hold": (6, 2), "review": (2, 3)}


@pytest.mark.parametrize(("p", "losses"), [(0.02, (0.8, 5.92, 2.02)), (0.1, (4, 5.6, 2.1)), (0.9, (36, 2.4, 2.9))])
def test_worked_figures(p, losses):
    assert expected_losses([1 - p, p], COSTS) == pytest.approx(dict(zip(COSTS, losses, strict=True)))
    assert expected_losses([1 - p, p], list(COSTS.values())) == pytest.approx(losses)


def test_any_number_of_states_and_actions():
    assert expected_losses([0.5, 0.25, 0.25], np.array([[0, 4, 8], [2, 2, 2]])).tolist() == [3, 2]


@pytest.mark.parametrize(
    ("probabilities", "costs", "cause"),
    [
        ([1.1, -0.1], COSTS, "negative"),
        ([0.5, 0.4], COSTS, "sum to 1"),
        ([np.nan, 1], COSTS, "sum to 1"),
        ([0.5, 0.5], {"a": (1, -1)}, "not negative"),
        ([0.5, 0.5], {"a": (1, np.inf)}, "finite"),
        ([0.5, 0.5], {}, "at least one action"),
        ([0.5, 0.5], {"a": (1, 2, 3)}, "2 losses"),
        ([0.5, 0.5], {"a": (1, 2), "b": (1,)}, "one for each state"),
    ],
)
def test_refusals(probabilities, costs, cause):
    with pytest.raises(ValueError, match=cause):
        expected_losses(probabilities, costs)
