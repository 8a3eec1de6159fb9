"""Whether a validation stands, and what automation may do. The latest audit entry about it holds this state."""

import sqlalchemy as sa

from parcelscope.decision.automation import Versions
from parcelscope.record import Action, Frozen
from parcelscope.station.store import trail
from parcelscope.station.store.trail_search import last_entry

SUBJECT = "automation"
ACCEPTED = "validation.accepted"
CARRIED = "validation.carried"  # over to a changed policy that can cause no new release
WITHDRAWN = "validation.withdrawn"  # by the random sample. The next validation must then use later photos

# A user may be named "automation", so the subject alone does not pick out these entries.
_EVENTS = (ACCEPTED, CARRIED, "validation.lapsed", WITHDRAWN, "automation.on", "automation.off")


class Gate(Frozen):
    """Automation is on if there are `actions`. `cause` says why the last validation no longer stands."""

    validation: str | None = None
    versions: Versions | None = None
    actions: tuple[Action, ...] = ()
    cause: str | None = None


def gate_now(db: sa.Connection) -> Gate:
    last = last_entry(db, *_EVENTS, subject=SUBJECT)
    return Gate(**last.values) if last else Gate()


def set_gate(db: sa.Connection, actor: str, event: str, gate: Gate) -> Gate:
    assert event in _EVENTS
    trail.append(db, actor, event, SUBJECT, **gate.model_dump(mode="json"))
    return gate


def close_gate(db: sa.Connection, actor: str, cause: str, event: str = "validation.lapsed") -> None:
    """End the standing validation, in the transaction of the change that causes it. Undoing that does not reopen it."""
    if gate_now(db).validation:
        set_gate(db, actor, event, Gate(cause=cause))
