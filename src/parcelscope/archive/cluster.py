"""Inspecting photos on Ray Data. A worker on each core is sent the photos' names, and returns their records."""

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

from parcelscope.archive.results import Manifest
from parcelscope.archive.storage import ArchiveError, Storage
from parcelscope.decision import Policy, SettingsError
from parcelscope.listing import Listed
from parcelscope.perception import ModelError
from parcelscope.pipeline import Inspector
from parcelscope.record import Inspection

TASK_PHOTOS = 64  # some seconds of work: enough to hide Ray's cost for a task, and little to lose with a worker
MIN_TASKS_PER_WORKER = 4  # so that a small archive is shared out too
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Job:
    """What each worker is sent. The worker calls `load` to read the model from its own disk."""

    source: Storage
    load: Callable[[], Inspector]
    policy: Policy
    manifest: Manifest


class Worker:
    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        """Inspect one photo. A known fault is returned, because Ray would show a raised one as a long traceback."""
        try:
            inspection = self._inspector.inspect(self._job.source.read(Listed(os.fsdecode(row["path"]), row["name"])))
        except (ArchiveError, ModelError, SettingsError, OSError) as error:
            return {"record": "", "fault": f"on {socket.gethostname()}, {error}"}
        return {"record": inspection.model_dump_json(), "fault": ""}

    @cached_property
    def _inspector(self) -> Inspector:
        inspector = replace(self._job.load(), policy=self._job.policy)
        expected = self._job.manifest
        if differences := Manifest.of(inspector, expected.photos, expected.format).differences(expected):
            raise ArchiveError(f"the worker has {differences}")
        return inspector


def inspect_on_cluster(job: Job, photos: Sequence[Listed]) -> Iterator[Inspection]:
    """Yield one record for each photo, in any order. Call it inside `connected`.

    If a worker is lost, Ray gives its photos to another.

    Raises:
        ArchiveError: If a worker cannot reach the photos, or cannot load the same model.
    """
    workers = min(max(int(ray.cluster_resources().get("CPU", 0)), 1), len(photos))
    tasks = max(ceil(len(photos) / TASK_PHOTOS), min(MIN_TASKS_PER_WORKER * workers, len(photos)))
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
    """Join a running cluster, or raise `ArchiveError`. No cluster is ever started, because that would open ports."""
    if address == "auto":  # Ray reads this variable too, and starts a cluster if it is "local". So check it first
        address = os.environ.get("RAY_ADDRESS") or address
    if address != "auto":
        _require_reachable(address)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield
    except (RayError, ExecutionTimeoutError, ConnectionError) as error:
        raise ArchiveError(f"the cluster failed: {error}") from error
    finally:
        ray.shutdown()


def _require_reachable(address: str) -> None:
    """Fail quickly if nothing listens at `address`. Ray itself takes minutes to give up."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except ValueError as error:
        raise ArchiveError(f"--ray takes the head node's HOST:PORT, or 'auto', not '{address}'") from error
    except OSError as error:
        raise ArchiveError(f"no Ray cluster answers at {address} ({error.strerror or error})") from error
