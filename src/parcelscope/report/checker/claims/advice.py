"""Claims about the recommendation and the expected losses behind it."""

from parcelscope.record import ACTIONS
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.figures import Figure
from parcelscope.report.checker.readings import HEDGE, Support, presupposed, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention

_ADVISING = "action done step policy route should give use finding"
_GROUNDS = f"{HEDGE} damage kind region regardless probability"


@reading(
    "recommend|advice|need",
    f"{_ADVISING} {_GROUNDS} person examine confirm only independent will other see there whenever",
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
    by_rule = actions == {"review"} and facts.kinds_needing_a_person and kinds <= facts.kinds_needing_a_person
    if (clause.has("regardless") or (kinds and clause.has("need"))) and not by_rule:
        raise UnsupportedError("unsupported", "the policy did not require a person for that")
    if by_rule and clause.has("need"):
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


@reading("action", "step")
def choices(clause: Clause, scope: Scope) -> Support:
    """ "Among release, hold and review, ..." lists the actions and claims nothing."""
    listed = len(clause.all("action")) == len(clause.values("action")) == len(ACTIONS)
    return [] if listed and not clause.before and not clause.has_verb and clause.terms[0].attributive else None


@reading("advice|recommend", "only give treat finding step should make person")
def only_advice(clause: Clause, scope: Scope) -> Support:
    if not clause.has("advice only") or (clause.has("person make") and not clause.has("only")):
        return None
    return ["limit.advice"] if clause.has_verb and not clause.follows("from", "person") else None


@reading(
    "loss",
    "action step least most less more than number policy give will predict probability severe damage recommend use",
)
def expected_loss(clause: Clause, scope: Scope) -> Support:
    advice = scope.facts.recommendation
    if clause.has("severe damage") and not clause.has("probability"):
        return None
    if not advice.expected_loss:
        raise UnsupportedError("unsupported", "the record has no expected losses")
    losses = {str(action): loss for action, loss in advice.expected_loss.items()}
    actions = [term.value for term in clause.all("action")]
    figures = [term for term in clause.all("number") if not (term.figure == Figure.written("3") and _of_three(clause))]
    if len(actions) > 1 and not figures and not clause.has("than"):
        return None
    if not mention(clause.until("than"), "action"):
        if not (clause.borrows_subject or clause.link or clause.has("step it")):
            return None
        actions.insert(0, next((term.value for term in clause.topic[::-1] if "action" in term.senses), advice.action))
    if clause.has("recommend") and not clause.has("least") and actions[0] != advice.action:
        return None
    if not (figures or clause.has("least most less more")) or (figures and len(figures) != len(actions)):
        return None
    for action, term in zip(actions, figures, strict=False):
        if not (term.figure and term.figure.fits(losses[action])):
            raise UnsupportedError("number", f"the expected loss of {action} is {losses[action]:.2f}", term)
    rivals = actions[1:] if clause.has("than") and actions[1:] else losses.keys() - {actions[0]}
    gaps = [losses[rival] - losses[actions[0]] for rival in rivals]
    if (clause.has("least less") and min(gaps) < 0) or (clause.has("most more") and max(gaps) > 0):
        raise UnsupportedError("unsupported", "the expected losses are not in that order")
    return [f"loss.{actions[0]}"]


def _of_three(clause: Clause) -> bool:
    return clause.follows("number", "step") or (clause.has("least most") and clause.terms[-1].attributive)


def _advised(scope: Scope) -> set[str]:
    return {parcel.record.action or "none" for parcel in scope.named_parcels} or {scope.facts.recommendation.action}


def _actions(clause: Clause) -> set[str]:
    """A person's look at a parcel is a review, whatever it is called."""
    looked_at = clause.has("person") and clause.has("examine confirm need route see")
    return clause.values("action done") | ({"review"} if looked_at else set())


def _reports_a_deed(clause: Clause) -> bool:
    """ "Was sent for review, as recommended" reports what was done, unlike "recommends that it is sent"."""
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
