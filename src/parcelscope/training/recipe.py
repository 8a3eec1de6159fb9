"""The shipped model, from nothing: render, cache features, train both heads, export. Every stage resumes."""

import copy
import math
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
from .backbone import Weights
from .cache import Cache, fill
from .examiner import Examiner
from .export import Heads, export_graph
from .familiarity import typical_patches
from .fitting import Schedule, blend, fit
from .labels import SEVERE, UNKNOWN
from .locator import Locator
from .looks import STYLES, draw
from .losses import Emphasis
from .resuming import claim
from .synthesis.dataset import synthesise
from .synthesis.noise import Array

Follow = Callable[[str, int, Iterable[int]], None]
"""Runs a stage to its end, given its name, its size and its running count."""

EXAMINED = {
    **dict.fromkeys(("mosaic", "pasted", "belt", "empty"), 0.1),
    "beside": 0.6,
    "cartons": 0.05,
    "grafted": 0.5,
    "wrecked": 0.6,
    "board": 0.2,
}
"""How often the examiner draws a look of each style, against 1 for the rest.

Small parcels show it little. Real cartons are nearly all sound, so from many it would learn that real means sound.
"""
MAILER_WEIGHT = 1.5  # for the examiner, of a look at a handled mailer
GLANCES = 0.3  # the share of the locator's steps that train on glances
HARD_CASE_WEIGHT = 2  # in the locator's second stage, of a look that is not of the main series
MAILER_SCENES = {"whole": 0.45, "belt": 0.2, "distant": 0.1, "empty": 0.25}
CROWDED_SCENES = {"clutter": 0.36, "beside": 0.24, "belt": 0.2, "empty": 0.1, "cartons": 0.1}
HARD_CASES = ("mailer-looks", "distant-looks", "scene-looks", "crowded-looks")


@dataclass(frozen=True)
class Sizes:
    renders: int = 7000
    looks: int = 22528
    mailer_renders: int = 900
    mailer_looks: int = 2048
    distant_looks: int = 1280
    scene_looks: int = 1280
    crowded_looks: int = 7168
    locator_steps: int = 10000
    hard_case_steps: int = 15400
    examiner_steps: int = 6000

    def scaled(self, factor: float) -> "Sizes":
        return Sizes(**{name: math.ceil(size * factor) for name, size in asdict(self).items()})


@dataclass(frozen=True)
class Recipe:
    sizes: Sizes = field(default_factory=Sizes)
    emphasis: Emphasis = field(default_factory=Emphasis)
    without: str | None = None  # a kind of damage that the examiner never sees, for a trial
    seed: int = 0

    def scaled(self, factor: float) -> Self:
        return replace(self, sizes=self.sizes.scaled(factor))

    def cook(self, data: Path | None, work: Path, out: Path, follow: Follow) -> None:
        if self.without not in (None, *KINDS):
            raise ValueError(f"the kind to leave out must be one of {', '.join(KINDS)}")
        require_empty(out)
        shipped = files.ModelFolder.read(files.SHIPPED)
        weights = load_file(shipped.backbone())
        self._cache_looks(data, work, weights, follow)
        torch.manual_seed(self.seed)
        heads = Heads()
        self._train_locator(heads.locator, work, follow)
        self._train_examiner(heads.examiner, work, follow)
        heads.typical = typical_patches(Cache(work / "looks"), len(heads.typical))

        out.mkdir(parents=True, exist_ok=True)
        heads.save(out)
        export_graph(weights, out / files.GRAPH)
        files.write_manifest(out, shipped.manifest)
        # The calibration's numbers were fitted to the shipped model, and say nothing of one made another way.
        if self == Recipe() and data is not None and (calibration := Calibration.load(files.SHIPPED)):
            calibration.model_copy(update={"model_version": files.ModelFolder.read(out).version}).save(out)

    def _cache_looks(self, data: Path | None, work: Path, weights: Weights, follow: Follow) -> None:
        """The main series, and the hard cases: crumpled mailers, small parcels in scenes, crowds and clutter."""
        sizes, assets = self.sizes, corpus.split_assets(data)[0]
        mailer_seed, distant_seed, scene_seed = self.seed + 1000, self.seed + 2000, self.seed + 3000
        follow("Rendering", sizes.renders, synthesise(work / "renders", sizes.renders, seed=self.seed, assets=assets))
        rendered = synthesise(
            work / "mailers", sizes.mailer_renders, seed=mailer_seed, assets=assets, subjects=["handled mailer"]
        )
        follow("Rendering mailers", sizes.mailer_renders, rendered)

        pool, mailers = corpus.pool(work / "renders", data), corpus.pool(work / "mailers", data)
        series = [
            ("looks", partial(draw, pool=pool), sizes.looks, self.seed),
            ("mailer-looks", partial(draw, pool=mailers, styles={"near": 1}), sizes.mailer_looks, mailer_seed),
            ("distant-looks", partial(draw, pool=pool, styles={"distant": 1}), sizes.distant_looks, distant_seed),
            ("scene-looks", partial(draw, pool=mailers, styles=MAILER_SCENES), sizes.scene_looks, scene_seed),
            ("crowded-looks", partial(draw, pool=pool, styles=CROWDED_SCENES), sizes.crowded_looks, self.seed + 4000),
        ]
        for name, drawing, count, seed in series:
            claim(work / name, {"renders": sizes.renders, "looks and glances": count, "seed": seed})
            follow(f"Caching {name.replace('-', ' ')}", count, fill(work / name, drawing, weights, count, seed))

    def _train_locator(self, locator: Locator, work: Path, follow: Follow) -> None:
        name = f"locator-{self.sizes.locator_steps}"
        schedule = Schedule(self.sizes.locator_steps, rate=3e-3, seed=self.seed)
        steps = fit(locator, losses.locating, Cache(work / "looks"), schedule, work / f"{name}.pt")
        follow("Training the locator", schedule.steps, (step for step, _ in steps))

        general = copy.deepcopy(locator)
        cache = Cache(work / "looks", *(work / name for name in HARD_CASES))
        chances = np.where(np.arange(len(cache)) < self.sizes.looks, 1, HARD_CASE_WEIGHT)
        schedule = Schedule(self.sizes.hard_case_steps, rate=1.2e-3, seed=self.seed + 1, glances=GLANCES)
        steps = fit(locator, losses.locating, cache, schedule, work / f"{name}-hard.pt", chances / chances.sum())
        follow("Training it on hard cases", schedule.steps, (step for step, _ in steps))
        blend(locator, general, kept=0.5)  # with the hard cases' weights alone, more small parcels are missed

    def _train_examiner(self, examiner: Examiner, work: Path, follow: Follow) -> None:
        cache = Cache(work / "looks", work / "mailer-looks")
        chances = _by_style(cache, EXAMINED)
        chances[self.sizes.looks :] *= MAILER_WEIGHT
        if self.without:
            code = 1 + KINDS.index(self.without)
            chances *= [not ((marks % SEVERE == code) & (marks != UNKNOWN)).any() for marks in cache.column("marks")]

        # Trials of the examiner share all the work before it, so each keeps a checkpoint of its own.
        trial = "-".join(map(str, (self.sizes.examiner_steps, *asdict(self.emphasis).values(), self.without)))
        schedule = Schedule(self.sizes.examiner_steps, rate=1e-3, decay=0.1, seed=self.seed)
        examining = partial(losses.examining, emphasis=self.emphasis)
        steps = fit(examiner, examining, cache, schedule, work / f"examiner-{trial}.pt", chances / chances.sum())
        follow("Training the examiner", schedule.steps, (step for step, _ in steps))


def _by_style(cache: Cache, weights: dict[str, float]) -> Array:
    return np.asarray(np.array([weights.get(style, 1.0) for style in STYLES])[cache.column("style")])
