"""A validation as tables of text, the same for the terminal and the HTML report."""

from collections.abc import Iterator

from parcelscope.evaluation.tables import Table, number
from parcelscope.evaluation.validation.record import Outcome, Validation
from parcelscope.record import ACTIONS
from parcelscope.report.wording import count


def verdict(record: Validation) -> str:
    """Say whether the validation passed, and why."""
    promise = record.promise
    if record.passed:
        bound, limit = promise.written(record.upper_bound), promise.written(promise.limit)
        return f"Passed. {promise.summary} The upper 95% bound, {bound}, is under {limit}."
    return " ".join(("Not passed.", promise.summary, *record.faults))


def facts(record: Validation) -> dict[str, str]:
    versions = record.versions
    return {
        "Validation": f"{record.id}, {record.created_at:%Y-%m-%d %H:%M} UTC",
        "Photos": f"{len(record.photos)} of {record.dataset}",
        "Model": versions.model,
        "Calibration": versions.calibration or "none",
        "Policy": f"{record.policy_name}, {versions.policy}",
    }


def tables(record: Validation) -> Iterator[Table]:
    staffing = record.staffing
    yield Table(
        "outcomes",
        f"Outcomes, where {record.base_rate:.1%} of parcels are severely damaged",
        ["Way of working", "Severe released", "Reviews per 1,000", "Not severe, held, per 1,000", "Mean loss", "Delay"],
        [
            [one.name, *_cells(one), f"{one.sound_held_per_1000:.0f}", f"{one.mean_loss:.2f}", _delay(one)]
            for one in record.outcomes
        ],
        "With release and hold automated. Reviews include the random sample; a reviewer's own errors count only in the "
        f"loss. Delay is the mean for a reviewed parcel, with {staffing.arrivals_per_hour:g} arrivals an hour, "
        f"{count(staffing.reviewers, 'reviewer')} and {staffing.review_seconds:g} s a review.",
    )
    yield Table(
        "choices",
        "Misses against workload",
        ["Loss of a severe release", "Severe released", "Reviews per 1,000", "Upper 95% bound"],
        [[f"{one.loss:g}", *_cells(one.outcome), record.promise.written(one.bound)] for one in record.choices],
        "The loss is losses.release.present. If you choose a loss from this table, validate it on other photos.",
        words=0,
    )
    yield Table(
        "stages",
        "Each stage",
        ["Stage", "Figure", "Value", "Cases"],
        [[one.stage, one.name, number(one.value), str(one.cases)] for one in record.stages],
        "AP is measured on the photos where a person drew such a shape. The template is the baseline for reports.",
        words=2,
    )
    yield Table(
        "recommendations",
        "Recommendations",
        ["Labelled", *(action.capitalize() for action in ACTIONS)],
        [[name, *(str(row[action]) for action in ACTIONS)] for name, row in record.recommendations.items()],
        "Plain counts of scans, with no weights.",
    )
    yield Table(
        "reliability",
        "Calibration",
        ["Probability", "Scans", "Predicted", "Observed"],
        [
            [f"{one.low:.1f} to {one.high:.1f}", str(one.count), number(one.predicted), number(one.observed)]
            for one in record.reliability
        ],
        "Weighted by the chance of review, and to the base rate.",
    )
    yield Table(
        "stress",
        "Stress cases",
        ["Case", "Scans", "Not assessed", "Released"],
        [
            [f"{one.name}: {one.made_from.lower()}", str(one.cases), str(one.unassessed), str(one.released)]
            for one in record.stress
        ],
        "Every release here is wrong, though a cover can hide the damage altogether. These do not decide the verdict.",
    )
    yield Table(
        "leaks",
        "Leak check",
        ["Seen in", "Scans left out"],
        [[step, str(scans)] for step, scans in record.leaked.items()],
        "Scans that share a photo, a group or a near-duplicate with an earlier step. No figure includes them.",
    )


def _cells(outcome: Outcome) -> list[str]:
    return [f"{outcome.severe_released:.1%}", f"{outcome.reviews_per_1000:.0f}"]


def _delay(outcome: Outcome) -> str:
    if not outcome.reviews_per_1000:
        return "none"
    return "grows for ever" if outcome.delay_seconds is None else f"{outcome.delay_seconds:.0f} s"
