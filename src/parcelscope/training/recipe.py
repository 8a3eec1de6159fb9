"""The shipped model, from nothing: render, cache features, train both heads, export. Every stage resumes."""

import math
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file

from parcelscope.decision import Calibration
from parcelscope.disk import require_empty
from parcelscope.perception import files
from parcelscope.perception.outputs import KINDS

from . import corpus, losses
from .belts import draw_belt
from .cache import Cache, fill
from .export import Heads, export_graph
from .familiarity import typical_patches
from .fitting import Schedule, fit
from .labels import SEVERE, UNKNOWN
from .looks import STYLES, draw
from .losses import Emphasis
from .resuming import claim
from .synthesis.dataset import synthesise
from .synthesis.noise import Array

Follow = Callable[[str, int, Iterable[int]], None]
"""Runs a stage to its end, given its name, its size and its running count."""

EXAMINED = {"mosaic": 0.2, "pasted": 0.2, "empty": 0.1, "cartons": 0, "wrecked": 0, "board": 0}
"""How often the examiner draws a look of each style, against 1 for the rest.

Small parcels show it little. Real cartons it never sees: nearly all are sound, so it would learn that real means sound.
"""
LOOKS_A_BELT = 12
SETTLING = 0.15  # the locator's last steps, with belts among its looks, as a share of its first


@dataclass(frozen=True)
class Recipe:
    renders: int = 4800
    looks: int = 18432
    locator_steps: int = 8000
    examiner_steps: int = 5000
    emphasis: Emphasis = field(default_factory=Emphasis)
    without: str | None = None  # a kind of damage that the examiner never sees, for a trial
    seed: int = 0

    def scaled(self, factor: float) -> Self:
        sizes = (self.renders, self.looks, self.locator_steps, self.examiner_steps)
        renders, looks, locator_steps, examiner_steps = (math.ceil(size * factor) for size in sizes)
        return replace(self, renders=renders, looks=looks, locator_steps=locator_steps, examiner_steps=examiner_steps)

    def cook(self, data: Path | None, work: Path, out: Path, follow: Follow) -> None:
        if self.without not in (None, *KINDS):
            raise ValueError(f"the kind to leave out must be one of {', '.join(KINDS)}")
        require_empty(out)
        weights, assets = load_file(files.backbone()), corpus.split_assets(data)[0]
        follow("Rendering", self.renders, synthesise(work / "renders", self.renders, seed=self.seed, assets=assets))
        claim(work / "looks", {"renders": self.renders, "looks": self.looks, "seed": self.seed})
        pool, belts = corpus.pool(work / "renders", data), math.ceil(self.looks / LOOKS_A_BELT)
        follow(
            "Caching looks", self.looks, fill(work / "looks", partial(draw, pool=pool), weights, self.looks, self.seed)
        )
        follow(
            "Caching belts", belts, fill(work / "belts", partial(draw_belt, pool=pool), weights, belts, self.seed + 1)
        )

        torch.manual_seed(self.seed)
        cache, heads = Cache(work / "looks"), Heads()
        schedule = Schedule(self.locator_steps, rate=3e-3, seed=self.seed)
        steps = fit(heads.locator, losses.locating, cache, schedule, work / f"locator-{self.locator_steps}.pt")
        follow("Training the locator", schedule.steps, (step for step, _ in steps))

        both = Cache(work / "looks", work / "belts")
        chances = np.r_[_by_style(cache, {"cartons": 0.5, "board": 0.5}), np.full(belts, 2.5)]
        schedule = Schedule(math.ceil(self.locator_steps * SETTLING), rate=7e-4, seed=self.seed + 1)
        steps = fit(
            heads.locator,
            losses.locating,
            both,
            schedule,
            work / f"settled-{self.locator_steps}.pt",
            chances / chances.sum(),
        )
        follow("Settling it on belts", schedule.steps, (step for step, _ in steps))

        # Trials of the examiner share everything above, so each keeps a checkpoint of its own.
        trial = "-".join(map(str, (self.examiner_steps, *asdict(self.emphasis).values(), self.without)))
        schedule = Schedule(self.examiner_steps, rate=1e-3, decay=0.1, seed=self.seed)
        examining = partial(losses.examining, emphasis=self.emphasis)
        steps = fit(heads.examiner, examining, cache, schedule, work / f"examiner-{trial}.pt", self._chances(cache))
        follow("Training the examiner", schedule.steps, (step for step, _ in steps))

        heads.typical = typical_patches(cache, len(heads.typical))
        out.mkdir(parents=True, exist_ok=True)
        heads.save(out)
        export_graph(weights, out / files.GRAPH)
        shutil.copyfile(files.SHIPPED / files.THRESHOLDS, out / files.THRESHOLDS)
        # The calibration's numbers were fitted to the shipped model, and say nothing of one made another way.
        if self == Recipe() and data is not None and (calibration := Calibration.load(files.SHIPPED)):
            calibration.model_copy(update={"model_version": files.ModelFolder.read(out).version}).save(out)

    def _chances(self, cache: Cache) -> Array:
        chances = _by_style(cache, EXAMINED)
        if self.without:
            code = 1 + KINDS.index(self.without)
            chances *= [not ((marks % SEVERE == code) & (marks != UNKNOWN)).any() for marks in cache.column("marks")]
        return np.asarray(chances / chances.sum())


def _by_style(cache: Cache, weights: dict[str, float]) -> Array:
    return np.asarray(np.array([weights.get(style, 1.0) for style in STYLES])[cache.column("style")])
