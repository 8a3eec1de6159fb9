"""Background work. Its state is in the database or the watched folder, so a thread can be stopped at any moment."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from parcelscope.station.cameras.supervisor import Supervisor
from parcelscope.station.events.feed import forget_old_events
from parcelscope.station.events.mqtt import Publisher
from parcelscope.station.events.webhook_sender import Dispatcher
from parcelscope.station.intake.watched_folder import Watcher
from parcelscope.station.runtime.activation import follow_active
from parcelscope.station.runtime.instance import Station
from parcelscope.station.server.malloc_tuning import return_free_memory
from parcelscope.station.store.database import DamagedDatabaseError
from parcelscope.station.trial.advancing import advance_trial
from parcelscope.station.upkeep.retention import apply_retention

PAUSE_AFTER_FAILURE_S = 10

log = logging.getLogger(__name__)


@contextmanager
def background_tasks(
    station: Station, watcher: Watcher | None = None, cameras: Supervisor | None = None, mqtt: Publisher | None = None
) -> Iterator[None]:
    """Run the station's repeating tasks, each in its own thread, until the block ends."""
    stopping = threading.Event()
    dispatcher = Dispatcher(station.database, stopping)
    tasks: list[tuple[str, float, Callable[[], None]]] = [
        ("Sending webhooks", 0.1, dispatcher.poll),
        ("Following the active model", 2, lambda: follow_active(station)),
        ("Returning free memory", 10, return_free_memory),
        ("Checking the database", 86400, lambda: _check(station)),
        ("Advancing the trial", 5, lambda: advance_trial(station)),
        ("Forgetting old events", 3600, lambda: forget_old_events(station.database)),
        ("Retention", 3600, lambda: apply_retention(station)),
    ]
    if watcher:
        tasks.append(("Watching the folder", 0.5, lambda: watcher.poll(stopping)))
    if cameras:
        tasks.append(("Running the cameras", 0.5, cameras.poll))
    if mqtt:
        tasks.append(("Publishing to MQTT", 0.03, mqtt.poll))
    threads = [threading.Thread(target=_repeat, args=(*task, stopping), name=task[0], daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(timeout=15)
        if cameras:
            cameras.stop()
        dispatcher.join()


def _check(station: Station) -> None:
    try:
        station.database.check_integrity(quick=True)
    except DamagedDatabaseError as error:  # /health reports it from now on
        log.error("%s", error)


def _repeat(name: str, every_s: float, work: Callable[[], None], stopping: threading.Event) -> None:
    pause = 0.0
    while not stopping.wait(pause):
        try:
            work()
            pause = every_s
        except Exception:  # a full disk or a restarting database must not end the task for good
            log.exception("%s failed, and will be tried again", name)
            pause = PAUSE_AFTER_FAILURE_S
