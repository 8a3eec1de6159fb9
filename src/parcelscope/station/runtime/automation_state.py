"""Which validation is in force, and what automation may do. The latest audit entry about it holds this state."""

import sqlalchemy as sa

from parcelscope.decision.automation import Versions
from parcelscope.record import Action, Frozen
from parcelscope.station.store import trail
from parcelscope.station.store.trail_search import last_entry

SUBJECT = "automation"
ACCEPTED = "validation.accepted"
CARRIED = "validation.carried"  # the validation stays valid after a harmless change of policy
WITHDRAWN = "validation.withdrawn"  # after too many misses. The next validation needs newer photos

# A user may be named "automation", so the subject alone does not pick out these entries.
_EVENTS = (ACCEPTED, CARRIED, "validation.lapsed", WITHDRAWN, "automation.on", "automation.off")


class AutomationState(Frozen):
    """Automation is on if there are `actions`. `cause` says why the last validation no longer stands."""

    validation: str | None = None
    versions: Versions | None = None
    actions: tuple[Action, ...] = ()
    cause: str | None = None


def automation_state(db: sa.Connection) -> AutomationState:
    last = last_entry(db, *_EVENTS, subject=SUBJECT)
    return AutomationState(**last.values) if last else AutomationState()


def record_automation(db: sa.Connection, actor: str, event: str, automation: AutomationState) -> AutomationState:
    assert event in _EVENTS
    trail.append(db, actor, event, SUBJECT, **automation.model_dump(mode="json"))
    return automation


def end_validation(db: sa.Connection, actor: str, cause: str, event: str = "validation.lapsed") -> None:
    """End the standing validation, in the transaction of the change that causes it. Undoing that does not reopen it."""
    if automation_state(db).validation:
        record_automation(db, actor, event, AutomationState(cause=cause))
