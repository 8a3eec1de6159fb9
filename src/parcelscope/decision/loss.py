"""Expected loss, for any states and actions."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Name = TypeVar("Name")


@overload
def expected_losses(probabilities: ArrayLike, costs: Mapping[Name, ArrayLike]) -> dict[Name, float]: ...
@overload
def expected_losses(probabilities: ArrayLike, costs: Sequence[ArrayLike] | NDArray[Any]) -> NDArray[np.float64]: ...
def expected_losses(
    probabilities: ArrayLike, costs: Mapping[Name, ArrayLike] | Sequence[ArrayLike] | NDArray[Any]
) -> dict[Name, float] | NDArray[np.float64]:
    """Each action's loss, averaged over the possible states.

    Args:
        probabilities: One for each state. They must sum to 1.
        costs: Each action's loss in each state, as a mapping by name or as a matrix with a row for each action.

    Returns:
        A dict by name if `costs` is a mapping, and otherwise an array.

    Raises:
        ValueError: If a number is negative or not finite, the lengths differ, or the probabilities do not sum to 1.

    >>> expected_losses([0.75, 0.25], {"release": [0, 40], "hold": [6, 2]})
    {'release': 10.0, 'hold': 5.0}
    """
    try:
        chances = np.asarray(probabilities, dtype=np.float64)
        table = np.asarray(list(costs.values()) if isinstance(costs, Mapping) else costs, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"probabilities and losses must be numbers, one for each state: {error}") from error
    if chances.ndim != 1 or not (chances >= 0).all() or not abs(chances.sum() - 1) <= 1e-6:
        raise ValueError(f"probabilities must not be negative and must sum to 1, not {chances.tolist()}")
    if table.size == 0:
        raise ValueError("there must be at least one action")
    if table.shape[1:] != chances.shape:
        raise ValueError(f"each action needs {len(chances)} losses, one for each state")
    if not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError("losses must be finite and not negative")
    losses = table @ chances
    return dict(zip(costs, losses.tolist(), strict=True)) if isinstance(costs, Mapping) else losses
