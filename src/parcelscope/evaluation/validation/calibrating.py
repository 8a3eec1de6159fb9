"""Fitting the probability of severe damage on a site's confirmed outcomes."""

from collections.abc import Sequence

from parcelscope.decision import Calibration
from parcelscope.decision.recommendation import obstacles
from parcelscope.evaluation.validation.scans import Scan, Selection, independent
from parcelscope.evaluation.validation.trials import Follow, inspect_all, quietly
from parcelscope.evaluation.validation.truth import EMPTY
from parcelscope.pipeline import Inspector

LEAST_CASES = 30  # of each outcome


class TooFewCasesError(ValueError):
    """The message says how many more are needed."""


def calibrate(
    inspector: Inspector, selection: Selection, least: int = LEAST_CASES, follow: Follow = quietly
) -> Calibration:
    """A scan's score is its worst subject's, as its probability will be. One that cannot be assessed has neither."""
    parcels = [scan for scan in selection.scans if scan.condition != EMPTY]
    _require(parcels, least, "usable")  # before the slow part too
    uncalibrated = Inspector(inspector.model, None, inspector.policy)  # the old fit must not choose the subjects
    trials = [one for one in inspect_all(uncalibrated, parcels, follow) if not obstacles(one.inspection.photos)]
    scans = [trial.scan for trial in trials]
    _require(scans, least, f"usable (the model could not assess {len(parcels) - len(scans)} scans)")
    severe = [scan.severe for scan in scans]
    fitted = Calibration.fit(
        [max(one.damage_score for photo in trial.inspection.photos for one in photo.subjects) for trial in trials],
        severe,
        weights=[1 / scan.review_chance for scan in scans],
        model_version=inspector.model.version,
        measured_on=f"{len(scans)} labelled scans ({sum(severe)} severe) of {selection.name}",
    )
    photos = {digest for scan in scans for digest in scan.hashes}
    groups = {view.image.group for scan in scans for view in scan.views if view.image.group}
    return fitted.model_copy(update={"photos": tuple(sorted(photos)), "groups": tuple(sorted(groups))})


def _require(scans: Sequence[Scan], least: int, usable: str) -> None:
    severe, others = (independent(scan for scan in scans if scan.severe == wanted) for wanted in (True, False))
    if min(severe, others) < least:
        raise TooFewCasesError(
            f"Too few cases to calibrate. Independent parcels that are {usable}: {severe} severe and {others} others. "
            f"It needs {max(least - severe, 0)} more severe and {max(least - others, 0)} more others."
        )
