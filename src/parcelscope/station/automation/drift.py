"""Watches the random sample, and ends the validation if it shows more misses than were promised."""

import sqlalchemy as sa
from pydantic import Field

from parcelscope.record import Frozen
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.runtime.automation_state import ACCEPTED, SUBJECT, WITHDRAWN, automation_state, end_validation
from parcelscope.station.runtime.instance import SYSTEM, TRIAL
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.runtime.trial_state import latest_trial
from parcelscope.station.store import tables
from parcelscope.station.store.database import next_number
from parcelscope.station.store.trail_search import last_entry

WINDOW = 1000  # only the latest severe findings count, so that old results cannot hide new misses
RELEASE_WINDOW = 50_000  # inspections

_severe = tables.severe.c


class Drift(Frozen):
    """Parcels found severe under one validation. In both rates, a miss in the sample stands for those not drawn.

    `per_1000_released` is there only if the policy makes that promise.
    """

    severe: int
    missed: int
    miss_rate: float | None
    per_1000_released: float | None = Field(default=None, exclude_if=lambda rate: rate is None)


def drift(db: sa.Connection, validation: str) -> Drift:
    latest = tables.severe.select().where(_severe.validation == validation).order_by(_severe.number.desc())
    rows = db.execute(latest.limit(WINDOW)).all()
    misses, total = [row.weight for row in rows if row.missed], sum(row.weight for row in rows)
    limits_releases = policy_in_force(db).automation.severe_per_1000_released is not None
    return Drift(
        severe=len(rows),
        missed=len(misses),
        miss_rate=sum(misses) / total if rows else None,
        per_1000_released=_per_1000_released(db, validation) if limits_releases else None,
    )


def past_the_limit(db: sa.Connection, validation: str) -> str | None:
    """Why the sample ends this validation, or None if the misses are within the limit."""
    found, limits = drift(db, validation), policy_in_force(db).automation
    if limits.severe_per_1000_released is None:
        rate, limit = found.miss_rate or 0, limits.miss_limit
        return f"The sampled miss rate is {rate:.1%}, past the limit of {limit:.1%}." if rate > limit else None
    rate, limit = found.per_1000_released or 0, limits.severe_per_1000_released
    if rate > limit:
        return f"The sample shows {rate:.1f} severe parcels in 1,000 released, past the limit of {limit:g}."
    return None


def _per_1000_released(db: sa.Connection, validation: str) -> float:
    """Over the latest `RELEASE_WINDOW` inspections since the validation was accepted."""
    first = next_number(db, tables.records) - RELEASE_WINDOW
    recent_misses = (_severe.validation == validation, _severe.missed, _severe.number >= first)
    misses = db.scalar(sa.select(sa.func.sum(_severe.weight)).where(*recent_misses))
    accepted = last_entry(db, ACCEPTED, subject=SUBJECT)
    if not misses or accepted is None:
        return 0
    cases = tables.cases.c
    since = (cases.number >= first, cases.created_at >= accepted.at, cases.recommended == "release")
    not_drawn = db.scalar(sa.select(sa.func.count()).where(*since)) or 0
    share_not_drawn = 1 - policy_in_force(db).required_inspection.sample_rate
    releases = not_drawn / share_not_drawn if share_not_drawn else 0
    return float(1000 * misses / max(releases, misses))


def note_finding(db: sa.Connection, case: Case, ruling: Ruling) -> None:
    """Count a finding, and end the validation if there are too many misses.

    A miss that is found outside the sample counts once. A catch outside it does not, because the sample stands for it.
    """
    intake = case.intake
    if _undoes_the_trial(db, case, ruling):
        end_validation(db, SYSTEM, "A release that the trial counted as sound was corrected to severe.", WITHDRAWN)
    if ruling.finding is None or intake.validation is None or intake.staged:
        return
    db.execute(tables.severe.delete().where(_severe.number == case.number))  # a correction replaces the finding
    missed = (intake.drawn_from or case.recommendation.action) == "release"
    if ruling.finding.condition == "severe" and (missed or intake.sent_to_a_person):
        weight = 1 / intake.review_chance if intake.sent_to_a_person else 1
        row = {"number": case.number, "validation": intake.validation, "missed": missed, "weight": weight}
        db.execute(tables.severe.insert(), row)
    if automation_state(db).validation == intake.validation and (cause := past_the_limit(db, intake.validation)):
        end_validation(db, SYSTEM, cause, WITHDRAWN)


def _undoes_the_trial(db: sa.Connection, case: Case, ruling: Ruling) -> bool:
    """Whether this corrects to a miss a finding on which the standing validation's trial passed."""
    before, after = (finding and finding.condition for finding in (case.last_finding, ruling.finding))
    was_a_release = case.intake.in_trial and case.intake.drawn_from == "release" and not case.intake.staged
    if not was_a_release or before in (None, "severe") or after != "severe":
        return False
    trial, accepted = latest_trial(db), last_entry(db, ACCEPTED, subject=SUBJECT)
    if trial is None or accepted is None or accepted.actor != TRIAL:
        return False
    return trial.stage == "passed" and case.number >= trial.first
