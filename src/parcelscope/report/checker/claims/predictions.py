"""Claims that the findings are predictions: unconfirmed, fallible, and limited to the views taken."""

from parcelscope.report.checker.claims.limits import MARKS, TOPIC
from parcelscope.report.checker.claims.status import implies_a_reviewer
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import HEDGE, Support, presupposed, reading
from parcelscope.report.checker.scope import Scope
from parcelscope.report.checker.terms import mention


@reading(
    "confirm",
    f"{MARKS} whether person anyone severe probability figure give equal can independent treat should examine there",
    negated=True,
)
def unconfirmed(clause: Clause, scope: Scope) -> Support:
    if not mention(clause.after("not"), "confirm") or implies_a_reviewer(clause):
        return None
    if any(term.means("confirm") for term in clause.until("not")) or (
        clause.follows("confirm", "confirm") and clause.terms[-1].means("damage kind")
    ):
        return None
    if not clause.follows("not", "damage"):
        presupposed(clause, scope)
    marks = clause.has("damage kind region") and clause.has(HEDGE)
    return [
        "limit.prediction",
        *(f"{parcel.id}.damage" for parcel in scope.parcels if marks and parcel.kinds and not clause.has("kind")),
    ]


@reading("need confirm", f"{MARKS} person independent will")
def to_be_confirmed(clause: Clause, scope: Scope) -> Support:
    presupposed(clause, scope)
    return (
        ["limit.prediction"]
        if mention(clause.after("need"), "confirm") and not mention(clause.until("need"), "confirm")
        else None
    )


@reading(
    "prediction|wrong|caution|maybe|predict", f"{MARKS} only all probability figure treat should can use give show"
)
def only_predictions(clause: Clause, scope: Scope) -> Support:
    if clause.has("wrong") and not clause.has("may can"):
        return None
    if clause.has("damage kind region") and not (
        clause.has("wrong caution") or clause.follows("be only treat", "prediction")
    ):
        return None
    if not clause.has("prediction wrong caution") and (clause.has("parcel") or mention(clause.topic, TOPIC)):
        return None
    if clause.has("parcel") and clause.has("caution wrong") and not clause.has("finding prediction model"):
        return None
    presupposed(clause, scope)
    return ["limit.prediction"]


@reading("finding|prediction model use", "all")
def from_a_model(clause: Clause, scope: Scope) -> Support:
    return ["limit.prediction"]


@reading(
    "only|use photo|visible|surface",
    "cover know see show examine side wh make finding prediction can detect all advice give",
)
def only_these_views(clause: Clause, scope: Scope) -> Support:
    if (
        clause.borrows_subject
        and mention(clause.topic, "damage kind")
        and not mention(clause.topic, "prediction finding")
    ):
        return None
    if clause.follows("all", "side surface parcel visible") or (clause.has("side surface") and not clause.has("only")):
        return None
    return None if clause.follows("only", "parcel") else ["limit.views"]
