"""The workflow on bad days. In each of these cases, a release is wrong."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from parcelscope.evaluation.validation import spoiling
from parcelscope.evaluation.validation.record import Stress
from parcelscope.evaluation.validation.trials import Follow, Trial, run
from parcelscope.evaluation.validation.truth import EMPTY
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector

CASES = 30
LONG_SIDE = 1600


def stress(inspector: Inspector, trials: Sequence[Trial], cases: int, follow: Follow) -> Iterator[Stress]:
    """Up to `cases` scans for each row, the same ones on every run."""
    shuffled = random.Random(0).sample(list(trials), len(trials))
    severe = [trial for trial in shuffled if trial.scan.severe][:cases]
    sound = [
        trial for trial in shuffled if not trial.scan.severe and any(one.parcels for one in trial.inspection.photos)
    ]
    sound = sorted(sound, key=lambda trial: not trial.released)[:cases]  # those that it would release are the hardest

    def spoilt(spoil: spoiling.Spoil) -> Callable[[Trial], Trial]:
        return partial(_spoilt, inspector, spoil)

    def uncalibrated(trial: Trial) -> Trial:
        return Trial(trial.scan, replace(inspector, calibration=None).inspect(*trial.scan.paths))

    for name, made_from, work, chosen in (
        ("Low light", "Severe scans, darkened to 20%", spoilt(spoiling.darken), severe),
        ("Blur", "Severe scans, blurred by 0.8% of the side", spoilt(spoiling.blur), severe),
        ("Occlusion", "Severe scans, half covered", spoilt(spoiling.cover), severe),
        ("Empty scenes", "Other scans, parcels painted out", spoilt(spoiling.remove), sound),
        ("Missing assessment", "Other scans, with no calibration", uncalibrated, sound),
        ("Unsupported damage", "Other scans, a burn painted on", spoilt(spoiling.scorch), sound),
    ):
        yield _tally(name, made_from, run(name, work, chosen, follow))
    if empty := [trial for trial in trials if trial.scan.condition == EMPTY]:
        yield _tally("Empty scenes", "Scans labelled empty", empty)
    if other := [trial for trial in trials if trial.scan.severe and "other" in _kinds(trial)]:
        yield _tally("Unsupported damage", "Severe scans with damage labelled other", other)


def _spoilt(inspector: Inspector, spoil: spoiling.Spoil, trial: Trial) -> Trial:
    views = []
    for path, record in zip(trial.scan.paths, trial.inspection.photos, strict=True):
        photo = read_photo(path)
        scale = min(LONG_SIDE / max(photo.width, photo.height), 1)
        view = photo.scaled(scale)
        views.append(spoil(view.pixels, [[round(side * scale) for side in one.box] for one in record.parcels]))
    return Trial(trial.scan, inspector.inspect(*views))


def _kinds(trial: Trial) -> set[str]:
    drawn = {shape.label for view in trial.scan.views for shape in view.instances if not shape.crowd}
    return drawn.union(*(str(view.image.attributes.get("kinds", "")).split() for view in trial.scan.views))


def _tally(name: str, made_from: str, trials: Sequence[Trial]) -> Stress:
    return Stress(
        name=name,
        made_from=made_from,
        cases=len(trials),
        released=sum(trial.released for trial in trials),
        unassessed=sum(trial.inspection.assessment.p_severe is None for trial in trials),
    )
