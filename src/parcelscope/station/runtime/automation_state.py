"""Whether a validation stands, and what automation may do. The state is the trail's last word on it."""

import sqlalchemy as sa

from parcelscope.decision.automation import Versions
from parcelscope.record import Action, Frozen
from parcelscope.station.store import tables, trail

SUBJECT = "automation"
WITHDRAWN = "validation.withdrawn"  # by the random sample, which is the one closing that calls for new photos


class Gate(Frozen):
    """Automation is on if there are `actions`. `cause` says why the last validation no longer stands."""

    validation: str | None = None
    versions: Versions | None = None
    actions: tuple[Action, ...] = ()
    cause: str | None = None


def gate_now(db: sa.Connection) -> Gate:
    last = trail.entries(db, tables.trail.c.subject == SUBJECT, tables.trail.c.event.in_(_EVENTS), limit=1)
    return Gate(**last[0].values) if last else Gate()


def set_gate(db: sa.Connection, actor: str, event: str, gate: Gate) -> Gate:
    assert event in _EVENTS
    trail.append(db, actor, event, SUBJECT, **gate.model_dump(mode="json"))
    return gate


def close_gate(db: sa.Connection, actor: str, cause: str, event: str = "validation.lapsed") -> None:
    """In the transaction of the change that causes it. Undoing that change does not open it again."""
    if gate_now(db).validation:
        set_gate(db, actor, event, Gate(cause=cause))


# A user may be named "automation", so the subject alone does not pick out these entries.
_EVENTS = ("validation.accepted", "validation.lapsed", WITHDRAWN, "automation.on", "automation.off")
