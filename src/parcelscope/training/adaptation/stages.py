"""Runs a stage with a progress display, and collects its results."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from parcelscope.training.recipe import Follow

Result = TypeVar("Result")


def collected(stage: str, total: int, results: Iterable[Result], follow: Follow) -> list[Result]:
    gathered: list[Result] = []

    def counts() -> Iterator[int]:
        for result in results:
            gathered.append(result)
            yield len(gathered)

    follow(stage, total, counts())
    return gathered
