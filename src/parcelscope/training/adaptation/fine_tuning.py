"""Fine-tuning one head of the model, and the settings for it."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from parcelscope.training import backbone
from parcelscope.training.cache import Batch, Cache, Draw, fill
from parcelscope.training.fitting import Head, Schedule, blend, fit
from parcelscope.training.recipe import GLANCES, Follow

from .regularisation import rehearsing

MOST_PHOTOS = 400  # beyond this, the number of crops stops growing, which limits time and disk


@dataclass(frozen=True)
class Course:
    """The settings for fine-tuning one head. A "look" is one training crop."""

    name: str
    least_looks: int
    looks_a_photo: int
    rate: float
    rehearsed: float  # the share of each batch that is renders
    kept: float  # the parent's share of the final weights
    glances: float = 0  # the share of steps that train on glances
    passes: float = 8  # samples trained on, for each of the site's looks


LOCATING = Course("locator", least_looks=300, looks_a_photo=14, rate=1e-3, rehearsed=0.25, kept=0.15, glances=GLANCES)
EXAMINING = Course("examiner", least_looks=150, looks_a_photo=6, rate=3e-4, rehearsed=0.5, kept=0.3)


@dataclass(frozen=True)
class Teacher:
    """Caches training crops and fine-tunes heads. All its files go into `work`, so that it can resume after a stop."""

    work: Path
    weights: backbone.Weights
    follow: Follow
    scale: float
    seed: int

    def cache(self, name: str, draw: Draw, count: int) -> Path:
        folder = self.work / f"{name}-looks"
        self.follow(f"Caching {name} looks", count, fill(folder, draw, self.weights, count, self.seed))
        return folder

    def teach(
        self,
        course: Course,
        head: Head,
        losses: Callable[[Head, Batch], dict[str, Tensor]],
        draw: Draw,
        photos: int,
        rehearsal: Path,
    ) -> Cache:
        """Fine-tune `head` in place on crops of the site's photos, mixed with the renders in `rehearsal`.

        The number of `photos` sets how many crops are drawn. Returns the site's crops.
        """
        count = math.ceil(self.scale * (course.least_looks + course.looks_a_photo * min(photos, MOST_PHOTOS)))
        looks, parent = self.cache(course.name, draw, count), copy.deepcopy(head)
        mixed, steps = Cache(looks, rehearsal), math.ceil(count * course.passes / Schedule.batch)
        schedule = Schedule(steps, rate=course.rate, decay=0, seed=self.seed, glances=course.glances)
        done = fit(head, losses, mixed, schedule, self.work / f"{course.name}.pt", rehearsing(mixed, course.rehearsed))
        self.follow(f"Training the {course.name}", steps, (step for step, _ in done))
        blend(head, parent, course.kept)  # the parent learned from real photos too, which renders cannot rehearse
        return Cache(looks)
