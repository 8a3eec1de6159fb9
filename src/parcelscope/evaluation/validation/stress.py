"""Stress tests: the workflow on photos that were made worse on purpose. In every one of them, a release is wrong."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from parcelscope.evaluation.validation import perturbations
from parcelscope.evaluation.validation.record import Stress
from parcelscope.evaluation.validation.trials import Progress, Trial, run_trials
from parcelscope.evaluation.validation.truth import EMPTY
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector

CASES = 30
LONG_SIDE = 1600


def run_stress_tests(inspector: Inspector, trials: Sequence[Trial], cases: int, progress: Progress) -> Iterator[Stress]:
    """Yield each test's result on up to `cases` scans. The same scans are chosen on every run."""
    with_files = [trial for trial in trials if trial.scan.paths]
    shuffled = random.Random(0).sample(with_files, len(with_files))
    severe = [trial for trial in shuffled if trial.scan.severe][:cases]
    with_parcels = [trial for trial in shuffled if any(photo.parcels for photo in trial.inspection.photos)]
    sound = [trial for trial in with_parcels if not trial.scan.severe]
    sound = sorted(sound, key=lambda trial: not trial.released)[:cases]  # released scans first: they are the hardest

    def perturbed(perturb: perturbations.Perturbation) -> Callable[[Trial], Trial]:
        return partial(_perturbed, inspector, perturb)

    def uncalibrated(trial: Trial) -> Trial:
        return Trial(trial.scan, replace(inspector, calibration=None).inspect(*trial.scan.paths))

    for name, made_from, work, chosen in (
        ("Low light", "Severe scans, darkened to 20%", perturbed(perturbations.darken), severe),
        ("Blur", "Severe scans, blurred by 0.8% of the side", perturbed(perturbations.blur), severe),
        ("Occlusion", "Severe scans, half covered", perturbed(perturbations.cover), severe),
        ("Empty scenes", "Other scans, parcels painted out", perturbed(perturbations.remove), sound),
        ("Missing assessment", "Other scans, with no calibration", uncalibrated, sound),
        ("Unsupported damage", "Other scans, a burn painted on", perturbed(perturbations.scorch), sound),
    ):
        yield _result(name, made_from, run_trials(name, work, chosen, progress))
    if empty := [trial for trial in trials if trial.scan.condition == EMPTY]:
        yield _result("Empty scenes", "Scans labelled empty", empty)
    if other := [trial for trial in trials if trial.scan.severe and "other" in _kinds(trial)]:
        yield _result("Unsupported damage", "Severe scans with damage labelled other", other)


def _perturbed(inspector: Inspector, perturb: perturbations.Perturbation, trial: Trial) -> Trial:
    views = []
    for path, record in zip(trial.scan.paths, trial.inspection.photos, strict=True):
        photo = read_photo(path)
        scale = min(LONG_SIDE / max(photo.width, photo.height), 1)
        view = photo.scaled(scale)
        boxes = [[round(side * scale) for side in parcel.box] for parcel in record.parcels]
        views.append(perturb(view.pixels, boxes))
    return Trial(trial.scan, inspector.inspect(*views))


def _kinds(trial: Trial) -> set[str]:
    """Return the labels of a scan's shapes, and the kinds of damage that its photos' attribute `kinds` lists."""
    drawn = {shape.label for view in trial.scan.views for shape in view.instances if not shape.crowd}
    return drawn.union(*(str(view.image.attributes.get("kinds", "")).split() for view in trial.scan.views))


def _result(name: str, made_from: str, trials: Sequence[Trial]) -> Stress:
    return Stress(
        name=name,
        made_from=made_from,
        cases=len(trials),
        released=sum(trial.released for trial in trials),
        unassessed=sum(trial.inspection.assessment.p_severe is None for trial in trials),
    )
