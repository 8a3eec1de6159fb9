"""Runs many scans on a thread pool, and returns their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from parcelscope.cores import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(cores(), 12) + 1  # more do not help: the Python code between decoder and network holds the GIL
AHEAD = 8  # items queued for each worker, so that one slow photo does not leave the other workers idle


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS) -> Iterator[Result]:
    """Like `Executor.map`, but it reads only a few items ahead, so memory does not grow with their number."""
    pool = ThreadPoolExecutor(workers)
    started: deque[Future[Result]] = deque()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > AHEAD * workers:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
