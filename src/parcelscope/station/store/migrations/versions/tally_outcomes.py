"""The dashboard also counts what was decided, and corrections. Earlier decisions are counted from their documents."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "tally_outcomes"
down_revision = "webhook_log"

_tallies = sa.table("tallies", sa.column("day", sa.Date), sa.column("name"), sa.column("bucket"), sa.column("total"))
_DECISIONS = """SELECT inspection, recommended, document FROM decisions JOIN cases ON cases.number = inspection
    ORDER BY inspection, decisions.number"""


def upgrade() -> None:
    db, totals = op.get_bind(), Counter[tuple[date, str]]()
    rows = db.execute(sa.text(_DECISIONS).execution_options(yield_per=1000))
    for (_, recommended), decisions in groupby(rows, key=lambda row: (row.inspection, row.recommended)):
        totals.update(_count(recommended, (json.loads(row.document) for row in decisions)))
    db.execute(_tallies.delete().where(_tallies.c.name == "overrides"))
    for (day, name), total in totals.items():
        db.execute(_tallies.insert().values(day=day, name=name, bucket=0, total=total))


def _count(recommended: str, decisions: Iterable[dict[str, Any]]) -> Iterator[tuple[date, str]]:
    """The tallies of one inspection's decisions, as (day, name)."""
    action, counted, overridden = None, None, False
    for decision in decisions:
        day = datetime.fromisoformat(decision["decided_at"]).astimezone().date()
        if decision["override"] and not overridden:
            overridden = True
            yield day, "overrides"
        if decision["action"] == action:
            continue
        if counted:
            yield counted[0], f"{counted[1]}_corrected"
            yield day, "corrections"
        action, counted = decision["action"], None
        if action != "review":
            counted = day, f"automatic_{action}" if decision["validation"] else f"{recommended}_to_{action}"
            yield counted
