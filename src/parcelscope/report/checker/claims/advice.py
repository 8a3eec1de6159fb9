"""Claims about the recommendation."""

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import HEDGE, Support, presupposed, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention

_ADVISING = "action done step policy route should give use finding"
_GROUNDS = f"{HEDGE} damage kind region regardless probability"


@reading(
    "recommend|advice|need",
    f"{_ADVISING} {_GROUNDS} person examine confirm only independent will other see there whenever less",
)
def recommended(clause: Clause, scope: Scope) -> Support:
    actions, facts = _actions(clause), scope.facts
    opening = clause.until("recommend advice need")
    if not actions or _reports_a_deed(clause) or (clause.has("will") and not clause.has("need recommend")):
        return None
    if mention(opening, "person") and not clause.has("should need") and not mention(opening, "action examine route"):
        return None  # a person's recommendation is no part of the record
    if clause.follows("from", "person") and clause.follows("recommend give", "from"):
        return None
    if clause.has("confirm") and not (clause.has("person") and not mention(opening, "confirm")):
        return None
    last = clause.terms[-1]
    if (
        actions != {"review"}
        and last.means("model report")
        and last.attributive
        and clause.follows("action", "model report")
    ):
        return None  # only a parcel is held or released
    if clause.has("probability") and not clause.has("regardless use"):
        return None
    presupposed(clause, scope)
    if clause.has("damage kind") and not clause.has(f"{HEDGE} policy examine confirm any"):
        raise UnsupportedError("certainty", "damage is predicted, not established")
    kinds = clause.values("kind") - ({"other"} if clause.has("other") else set())
    if not kinds and clause.has("damage") and clause.has("any whenever regardless") and clause.has("need regardless"):
        kinds = {kind for parcel in scope.parcels for kind in parcel.kinds}
    if not kinds and (clause.borrows_subject or mention(clause.sentence, "because")) and clause.has("need regardless"):
        named = {term.value for term in clause.sentence if "kind" in term.senses}
        kinds = named & facts.kinds_needing_a_person or named
    by_rule = actions == {"review"} and facts.kinds_needing_a_person and kinds <= facts.kinds_needing_a_person
    if (
        clause.has("regardless") or (kinds and (clause.has("need") or clause.terms[-1].means("person")))
    ) and not by_rule:
        raise UnsupportedError("unsupported", "the policy did not require a person for that")
    if by_rule and clause.has("need regardless"):
        return ["person", *(f"person.{kind}" for kind in kinds), *(["recommendation"] * (actions == _advised(scope)))]
    if actions != _advised(scope):
        raise UnsupportedError("unsupported", f"the recommended action is {' or '.join(sorted(_advised(scope)))}")
    if clause.has("need") and actions != {"review"}:
        raise UnsupportedError("status", "the action is recommended, not required")
    return ["recommendation" if actions == {facts.recommendation.action} else "recommendation.parcel"]


@reading("action", f"{_ADVISING} recommend advice independent", negated=True)
def not_recommended(clause: Clause, scope: Scope) -> Support:
    contrast = not clause.has_verb and mention(clause.before, "recommend advice")
    if not (clause.has("recommend advice") or contrast) or _reports_a_deed(clause):
        return None
    actions = _actions(clause)
    if clause.follows("not", "advice only") or (clause.has("should") and actions != {"release"}):
        return None
    if actions & _advised(scope) or ("review" in actions and scope.facts.kinds_needing_a_person):
        raise UnsupportedError("unsupported", f"the recommended action is {scope.facts.recommendation.action}")
    return ["recommendation.other"]


@reading("advice|recommend", "only give treat finding step should make person")
def only_advice(clause: Clause, scope: Scope) -> Support:
    if not clause.has("advice only") or (clause.has("person make") and not clause.has("only")):
        return None
    return ["limit.advice"] if clause.has_verb and not clause.follows("from", "person") else None


def _advised(scope: Scope) -> set[str]:
    return {parcel.record.action or "none" for parcel in scope.named_parcels} or {scope.facts.recommendation.action}


def _actions(clause: Clause) -> set[str]:
    """A person's look at a parcel is a review, whatever it is called."""
    looked_at = clause.has("person") and (
        clause.has("examine confirm need route see") or clause.terms[-1].means("person probability")
    )
    return clause.values("action done") | ({"review"} if looked_at else set())


def _reports_a_deed(clause: Clause) -> bool:
    """Whether it says that an action was done, as "was sent for review" does and "should be sent" does not."""
    for place, term in enumerate(clause.terms):
        if (
            term.is_verb
            and term.means("be was have been")
            and mention(clause.terms[place + 1 : place + 2], "done route examine use")
        ):
            governed = term.means("be") and mention(clause.terms[:place], "recommend advice")
            if not governed or (term.means("be") and clause.terms[place + 1].means("done") and not clause.has("that")):
                return True
    return mention(clause.until("recommend advice need"), "done")
