"""Background work. Its state is in the database or the watched folder, so a thread can die at any moment."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx2

from parcelscope.station.events.webhooks import deliver_due
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.runtime.activation import follow_active
from parcelscope.station.runtime.instance import Station
from parcelscope.station.server.malloc_tuning import return_free_memory
from parcelscope.station.upkeep.retention import apply_retention

PAUSE_AFTER_FAILURE_S = 10

log = logging.getLogger(__name__)


@contextmanager
def chores(station: Station, watcher: Watcher | None = None) -> Iterator[None]:
    stopping = threading.Event()

    def repeat(name: str, every_s: float, work: Callable[[], None]) -> threading.Thread:
        def loop() -> None:
            pause = 0.0
            while not stopping.wait(pause):
                try:
                    work()
                    pause = every_s
                except Exception:  # a full disk or a restarting database must not end the chore for good
                    log.exception("%s failed, and will be tried again", name)
                    pause = PAUSE_AFTER_FAILURE_S

        (thread := threading.Thread(target=loop, name=name, daemon=True)).start()
        return thread

    with httpx2.Client() as client:
        threads = [
            repeat("Sending webhooks", 1, lambda: deliver_due(station.database, client, stopping)),
            repeat("Following the active model", 2, lambda: follow_active(station)),
            repeat("Returning free memory", 10, return_free_memory),
            repeat("Retention", 3600, lambda: apply_retention(station)),
            *([repeat("Watching the folder", 0.5, lambda: watcher.poll(stopping))] if watcher else []),
        ]
        try:
            yield
        finally:
            stopping.set()
            for thread in threads:
                thread.join(timeout=15)
