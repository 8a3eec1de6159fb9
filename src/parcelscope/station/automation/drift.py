"""Whether the random sample still bears out the validation."""

import sqlalchemy as sa

from parcelscope.record import Frozen
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.documents import Ruling
from parcelscope.station.runtime.automation_state import WITHDRAWN, close_gate, gate_now
from parcelscope.station.runtime.instance import SYSTEM
from parcelscope.station.runtime.policies import policy_in_force
from parcelscope.station.store import tables

WINDOW = 1000  # severe findings: a long good past must not hide a bad present

_severe = tables.severe.c


class Drift(Frozen):
    """Parcels found severe under one validation. In `miss_rate`, each of the sample stands for those not drawn."""

    severe: int
    missed: int
    miss_rate: float | None


def drift(db: sa.Connection, validation: str) -> Drift:
    latest = tables.severe.select().where(_severe.validation == validation).order_by(_severe.number.desc())
    rows = db.execute(latest.limit(WINDOW)).all()
    misses, total = [row.weight for row in rows if row.missed], sum(row.weight for row in rows)
    return Drift(severe=len(rows), missed=len(misses), miss_rate=sum(misses) / total if rows else None)


def past_the_limit(db: sa.Connection, validation: str) -> str | None:
    rate, limit = drift(db, validation).miss_rate, policy_in_force(db).automation.miss_limit
    return f"The sampled miss rate is {rate:.1%}, past the limit of {limit:.1%}." if rate and rate > limit else None


def note_finding(db: sa.Connection, case: Case, ruling: Ruling) -> None:
    """A miss that comes to light outside the sample counts once. A catch there is already stood for by the sample."""
    intake = case.intake
    if ruling.finding is None or intake.validation is None or intake.staged:
        return
    db.execute(tables.severe.delete().where(_severe.number == case.number))  # a correction replaces the finding
    missed = (intake.drawn_from or case.recommendation.action) == "release"
    if ruling.finding.condition == "severe" and (missed or intake.sent_to_a_person):
        weight = 1 / intake.review_chance if intake.sent_to_a_person else 1
        row = {"number": case.number, "validation": intake.validation, "missed": missed, "weight": weight}
        db.execute(tables.severe.insert(), row)
    if gate_now(db).validation == intake.validation and (cause := past_the_limit(db, intake.validation)):
        close_gate(db, SYSTEM, cause, WITHDRAWN)
