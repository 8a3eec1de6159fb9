"""Adapting the model to what reviewers have found, from the station. Training runs in a process of its own."""

import json
import logging
import math
import os
import subprocess
import sys
import tempfile
import threading
from datetime import datetime
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from parcelscope.evaluation.validation.lineage import FILE_NAME
from parcelscope.perception.files import SHIPPED
from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError
from parcelscope.station.exports.reviewed_dataset import why_unusable, write_cases
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.search import Search, find_all
from parcelscope.station.runtime import activation, models
from parcelscope.station.runtime.instance import Station
from parcelscope.station.store import now, tables
from parcelscope.training.adaptation.record import Training

MOST_SCANS = 200
SEARCHED_SCANS = 10_000
# From the times in docs/adapting.md. A busy processor without bfloat16 takes SLOWEST times as long.
FIXED_S, SCAN_S, SLOWEST = 130, 3.05, 3.35
TRAINING_PROCESS = [sys.executable, "-P", "-m", "parcelscope.training.adaptation.process"]

log = logging.getLogger(__name__)


class Run(Frozen):
    """`done` of the stage's `total` steps are done. When it is over, it has a `model_id` or an `error`."""

    started_at: datetime
    stage: str = "Collecting photos"
    done: int = 0
    total: int = 1
    model_id: str | None = None
    error: str | None = None

    @property
    def running(self) -> bool:
        return self.model_id is None and self.error is None


class Adaptation(Frozen):
    """`minutes` are the shortest and the longest time that `scans` scans should take."""

    available: bool
    scans: int
    minutes: tuple[int, int]
    run: Run | None


class Adapter:
    """Runs one adaptation at a time. Its progress is known only to this process, and its result is a stored model."""

    def __init__(self, station: Station) -> None:
        self._station, self._starting = station, threading.Lock()
        self._run: Run | None = None

    def status(self, db: sa.Connection) -> Adaptation:
        """`scans` is an upper limit: it counts the reviewed scans without reading whether each has a finding."""
        tallies = tables.tallies.c
        reviewed = db.scalar(sa.select(sa.func.sum(tallies.total)).where(tallies.name == "reviewed")) or 0
        scans = min(reviewed, MOST_SCANS)
        fastest = (FIXED_S + SCAN_S * scans) / 60
        minutes = (round(fastest), math.ceil(SLOWEST * fastest))
        return Adaptation(available=_can_train(), scans=scans, minutes=minutes, run=self._run)

    def start(self, actor: str) -> None:
        """Raises `ConflictError` if the `train` extra is missing, nothing can be learned yet, or one is running."""
        if not _can_train():
            raise ConflictError("Adapting needs the 'train' extra, which is not installed on this station.")
        cases = _chosen_cases(self._station)
        with self._starting:
            if self._run and self._run.running:
                raise ConflictError("An adaptation is running already.")
            self._run = Run(started_at=now())
        threading.Thread(target=self._work, args=[actor, cases], name="Adapting", daemon=True).start()

    def _work(self, actor: str, cases: list[Case]) -> None:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                self._update(model_id=self._adapt(actor, cases, Path(scratch)))
        except Exception as error:  # whatever it was, the page must not show this run as going on
            log.exception("Adapting failed")
            self._update(error=str(error) or type(error).__name__)

    def _adapt(self, actor: str, cases: list[Case], scratch: Path) -> str:
        labels, out = scratch / "labels", scratch / f"Adapted on {now().astimezone():%Y-%m-%d}"
        write_cases(self._station, actor, cases, labels)
        with self._station.database.read() as db:
            parent_id = models.active_id(db)
        with activation.unpacked(self._station, parent_id) as parent:
            self._train(labels, parent or SHIPPED, scratch / "work", out)
        return models.add_model(self._station, actor, out).id

    def _train(self, *folders: Path) -> None:
        environment = os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        with subprocess.Popen([*TRAINING_PROCESS, *folders], stdout=subprocess.PIPE, env=environment) as process:
            for line in process.stdout or ():
                report = json.loads(line)
                if "error" in report:
                    raise ValueError(report["error"])
                self._update(**report)
        if process.returncode:
            raise OSError(f"Training stopped with status {process.returncode}. The station's log has the cause.")

    def _update(self, **changes: object) -> None:
        self._run = self._run and self._run.model_copy(update=changes)


def latest_adapted(station: Station) -> tuple[models.Stored, Training] | None:
    """The newest model that training has just made, with its comparison against its parent."""
    with station.database.read() as db:
        adapted = [model for model in models.stored_models(db) if FILE_NAME in model.files and not model.calibration]
    if not adapted:
        return None
    return adapted[0], Training.model_validate(
        {"figures": ()} | json.loads(station.photos.get(adapted[0].files[FILE_NAME]))
    )


def _can_train() -> bool:
    return all(map(find_spec, ("torch", "transformers", "embreex")))


def _chosen_cases(station: Station) -> list[Case]:
    """The newest usable scans. Up to half are ones with damage or corrected shapes, which teach the most."""
    telling: list[Case] = []
    plain: list[Case] = []
    for case in islice(find_all(station.database, Search()), SEARCHED_SCANS):
        if why_unusable(case) is None:
            is_plain = case.labels is None and case.finding is not None and case.finding.condition == "intact"
            kind = plain if is_plain else telling
            if len(kind) < MOST_SCANS:
                kind.append(case)
    if not telling:
        raise ConflictError("There is nothing to learn from yet. Reviewers must record damage, or correct shapes.")
    chosen = telling[: max(MOST_SCANS // 2, MOST_SCANS - len(plain))]
    return chosen + plain[: MOST_SCANS - len(chosen)]
