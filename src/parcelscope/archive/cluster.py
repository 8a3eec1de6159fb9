"""The pipeline on Ray Data: names go out to a worker on each core, and records come back."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any
from urllib.parse import urlsplit

import ray.data
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError

from parcelscope.archive.places import ArchiveError, Place
from parcelscope.archive.results import Manifest
from parcelscope.decision import Policy, SettingsError
from parcelscope.listing import Listed
from parcelscope.perception import ModelError
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection

TASK_PHOTOS = 64  # some seconds of work: enough to hide Ray's cost for a task, and little to lose with a worker
TASKS_A_WORKER = 4  # at least, so that a small archive is shared out too
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Job:
    """What each worker is sent. It loads the model from its own disk, and takes the policy as it is."""

    source: Place
    load: Callable[[], Inspector]
    policy: Policy
    manifest: Manifest


class Worker:
    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        """A known fault goes back as a value. Raised, it would reach the user as a page of Ray's traceback."""
        try:
            inspection = self._inspector.inspect(self._job.source.read(Listed(os.fsdecode(row["path"]), row["name"])))
        except (ArchiveError, ModelError, SettingsError, OSError) as error:
            return {"record": "", "fault": f"on {socket.gethostname()}, {error}"}
        return {"record": inspection.model_dump_json(), "fault": ""}

    @cached_property
    def _inspector(self) -> Inspector:
        inspector, expected = replace(self._job.load(), policy=self._job.policy), self._job.manifest
        if differences := Manifest.of(inspector, expected.photos, expected.format).differences(expected):
            raise ArchiveError(f"the worker has {differences}")
        return inspector


def inspect_on_cluster(job: Job, photos: Sequence[Listed]) -> Iterator[Inspection]:
    """One record for each photo, in any order. Ray gives the work of a lost worker to another. Needs `connected`."""
    workers = min(max(int(ray.cluster_resources().get("CPU", 0)), 1), len(photos))
    tasks = max(ceil(len(photos) / TASK_PHOTOS), min(TASKS_A_WORKER * workers, len(photos)))
    rows = [{"path": os.fsencode(photo.path), "name": photo.name} for photo in photos]
    records = ray.data.from_items(rows, override_num_blocks=tasks).map(
        Worker,
        fn_constructor_args=[job],
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=workers, max_tasks_in_flight_per_actor=2),
        num_cpus=1,
    )
    for row in records.iter_rows():
        if row["fault"]:
            raise ArchiveError(row["fault"])
        yield Inspection.model_validate_json(row["record"])


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join a cluster that is running. None is ever started: that would open ports that nobody asked for."""
    if address == "auto":  # Ray would take the variable unseen, and its value "local" starts a cluster
        address = os.environ.get("RAY_ADDRESS") or address
    if address != "auto":
        _knock(address)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield
    except (RayError, ExecutionTimeoutError, ConnectionError) as error:
        raise ArchiveError(f"the cluster failed: {error}") from error
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray takes minutes to give up on an address where nothing listens."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except ValueError as error:
        raise ArchiveError(f"--ray takes the head node's HOST:PORT, or 'auto', not '{address}'") from error
    except OSError as error:
        raise ArchiveError(f"no Ray cluster answers at {address} ({error.strerror or error})") from error
