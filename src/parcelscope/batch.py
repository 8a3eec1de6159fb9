"""Many scans, in order and in flat memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from parcelscope.cores import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(cores(), 12) + 1  # decoders and ONNX Runtime release the GIL; the Python between them sets the limit
AHEAD = 8  # items for each worker: one photo can take ten times another, and must not leave the rest idle
BATCH_WORKERS = 32  # each has one look in a batch


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS) -> Iterator[Result]:
    """Like `Executor.map`, but it takes only a few items ahead of its reader, where that takes them all at once."""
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
