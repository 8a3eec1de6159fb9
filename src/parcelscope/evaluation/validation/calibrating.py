"""Fitting the probability of severe damage on a site's confirmed outcomes."""

from collections.abc import Sequence

from parcelscope.decision import Calibration
from parcelscope.decision.recommendation import obstacles
from parcelscope.evaluation.validation.scans import Scan, Selection, independent
from parcelscope.evaluation.validation.trials import Progress, Trial, inspect_all, no_progress
from parcelscope.evaluation.validation.truth import EMPTY
from parcelscope.pipeline import Inspector

LEAST_CASES = 30  # of each outcome


class TooFewCasesError(ValueError):
    """There are too few labelled parcels to calibrate. The message says how many more are needed."""


def calibrate(
    inspector: Inspector, selection: Selection, least: int = LEAST_CASES, progress: Progress = no_progress
) -> Calibration:
    """Fit a calibration to each scan's highest damage score. Scans that the model cannot assess are left out.

    Args:
        inspector: The model and the policy. Its present calibration is not used.
        selection: The labelled scans.
        least: The fewest independent severe parcels, and the fewest others, that are enough.
        progress: Shows progress.

    Raises:
        TooFewCasesError: If there are fewer than `least` of either.
    """
    parcels = [scan for scan in selection.scans if scan.condition != EMPTY]
    _require_cases(parcels, least, "usable")  # checked early as well, because inspecting is slow
    uncalibrated = Inspector(inspector.model, None, inspector.policy)  # the old fit must not choose the subjects
    trials = [one for one in inspect_all(uncalibrated, parcels, progress) if not obstacles(one.inspection.photos)]
    scans = [trial.scan for trial in trials]
    _require_cases(scans, least, f"usable (the model could not assess {len(parcels) - len(scans)} scans)")
    return fit_calibration(trials, inspector.model.version, selection.name)


def fit_calibration(trials: Sequence[Trial], model_version: str, source: str) -> Calibration:
    """Fit a calibration to scans that the model has assessed. `source` says where they come from."""
    scans = [trial.scan for trial in trials]
    severe = [scan.severe for scan in scans]
    fitted = Calibration.fit(
        [max(one.damage_score for photo in trial.inspection.photos for one in photo.subjects) for trial in trials],
        severe,
        weights=[1 / scan.review_chance for scan in scans],
        model_version=model_version,
        measured_on=f"{len(scans)} labelled scans ({sum(severe)} severe) of {source}",
    )
    photos = {digest for scan in scans for digest in scan.hashes}
    groups = {view.image.group for scan in scans for view in scan.views if view.image.group}
    return fitted.model_copy(update={"photos": tuple(sorted(photos)), "groups": tuple(sorted(groups))})


def _require_cases(scans: Sequence[Scan], least: int, usable: str) -> None:
    severe = independent(scan for scan in scans if scan.severe)
    others = independent(scan for scan in scans if not scan.severe)
    if min(severe, others) < least:
        raise TooFewCasesError(
            f"Too few cases to calibrate. Independent parcels that are {usable}: {severe} severe and {others} others. "
            f"It needs {max(least - severe, 0)} more severe and {max(least - others, 0)} more others."
        )
