"""Claims about the expected losses behind a recommendation."""

from parcelscope.record import ACTIONS
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.figures import Figure
from parcelscope.report.checker.readings import Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention


@reading("action", "step")
def choices(clause: Clause, scope: Scope) -> Support:
    """A list of the actions, such as "among release, hold and review". It claims nothing."""
    listed = len(clause.all("action")) == len(clause.values("action")) == len(ACTIONS)
    return [] if listed and not clause.before and not clause.has_verb and clause.terms[0].attributive else None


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
