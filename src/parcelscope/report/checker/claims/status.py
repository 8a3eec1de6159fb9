"""Claims about decisions. Only a decision record supports one that says something was decided, approved or done."""

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention

_DEED = "decide approve reject done"
_ADVISER = "report advice model finding prediction probability"
NO_DECISION = "there is no decision record behind it"


def implies_a_reviewer(clause: Clause) -> bool:
    """Whether it implies that someone looked. "The reviewer did not approve" does; "nobody approved" does not."""
    return mention(clause.until("not"), "person") and clause.has("do can was")


@reading(
    f"decision|{_DEED.replace(' ', '|')}|final|person|anyone|action|step",
    f"{_ADVISER} make give there can equal independent examine recommend treat should show see route only",
    negated=True,
)
def undecided(clause: Clause, scope: Scope) -> Support:
    subject, denied = clause.until("not"), clause.after("not")
    looked = clause.has("person anyone") and clause.has("examine see") and clause.has("have was do")
    acted = clause.has("action step") and mention(denied, "make")
    of_advice = mention(subject, _ADVISER) or (clause.follows("not", _ADVISER) and clause.has(_DEED + " equal"))
    if not clause.has(f"decision final {_DEED}") and not (looked or acted or (of_advice and _itself_acts(clause))):
        return None
    if any(
        term.means(f"{_DEED} make route") and not term.means("decision report") for term in subject if not of_advice
    ):
        return None
    if mention(subject, "done") or implies_a_reviewer(clause) or mention(denied, "only"):
        return None
    if mention(subject, "decision") and not all(term.means("make give been being approve there") for term in denied):
        return None  # "the decision is not final" takes one for granted
    named = denied[0] if mention(denied[:1], "decision") else None  # the noun of "no sign-off is on record"
    if len([term for term in denied if term.is_verb and term.means(f"{_DEED} make") and term is not named]) > 1 + len(
        clause.all("or")
    ):
        return None
    bare = clause.link and not clause.has_verb and not clause.has("person anyone")
    pronoun = clause.borrows_subject and mention(clause.topic, _ADVISER)
    if (of_advice or bare or pronoun) and not clause.has("been") and not mention(denied, "done"):
        return ["limit.advice"]
    if clause.has("can should") or (clause.has("final") and not clause.has("decision")):
        return None
    return _no_decision(scope)


@reading("whether decide|decision", "action done approve will should can make person anyone", negated=True)
def open_question(clause: Clause, scope: Scope) -> Support:
    """What follows "whether" is asked, not asserted: "whether it will be released has not been decided"."""
    asks_first = clause.terms[0].means("whether") and clause.terms[-1].means("decide")
    opening = clause.terms if asks_first else clause.until("whether")
    denied = clause.after("not") if asks_first else opening
    if (
        not mention(opening, "not")
        or mention(denied, "action done approve will should can")
        or implies_a_reviewer(clause)
    ):
        return None
    return (
        _no_decision(scope)
        if mention(clause.after("not"), "decide decision make")
        and (asks_first or not mention(clause.until("not"), "decide"))
        else None
    )


def _no_decision(scope: Scope) -> Support:
    if scope.facts.decision:
        raise UnsupportedError("status", f"a decision is recorded: {scope.facts.decision.action}")
    return ["decision.none"]


def _itself_acts(clause: Clause) -> bool:
    """Whether the report is the one that acts, as in "this report does not release the parcel"."""
    acts = clause.has("do can") or (clause.has("or") and not clause.has_verb)
    return acts and clause.follows("not", "action") and not clause.has("recommend advice")


@reading("pending", "decision person final action confirm damage kind region predict prediction finding independent")
def pending(clause: Clause, scope: Scope) -> Support:
    reviewing = clause.values("action") == {"review"} == {scope.facts.recommendation.action}
    if (clause.has("action") and not reviewing) or (clause.has("damage kind region") and not clause.has("confirm")):
        return None
    if any(term.is_verb for term in clause.until("pending") if term.means("confirm")):
        return None
    return _no_decision(scope)


@reading(
    "decision|decide|approve|action",
    "person only can need should rest make final whether wh happen will give independent step",
)
def a_person_decides(clause: Clause, scope: Scope) -> Support:
    reserved = clause.follows("only", "person") and clause.has("can")
    reserved |= (
        clause.follows("be", "person")
        and clause.follows("person", "decide make")
        and not clause.terms[-1].means("decision")
    )
    if clause.has("was been") or not (
        reserved or clause.has("need rest should") or clause.follows("will", "decide make")
    ):
        return None
    if mention(clause.until("whether"), "approve action") and not (reserved and clause.has("only")):
        return None
    if not clause.has("person") and (not clause.has("need") or clause.has("model report")):
        return None
    return ["limit.advice"]


@reading(
    "action|done|decision|decide|approve|confirm|examine|step|person",
    "make can final give independent damage finding prediction predict region route",
)
def prospect(clause: Clause, scope: Scope) -> Support:
    """A clause about the future, such as "before it is released". It claims nothing."""
    ahead = mention(clause.sentence, "recommend advice need prediction maybe not") and not mention(
        clause.sentence, "was"
    )
    return [] if clause.link == "before" and ahead and not mention(clause.before, "been") else None


@reading(f"decision|{_DEED.replace(' ', '|')}", "action person make give final there independent")
def decided(clause: Clause, scope: Scope) -> Support:
    decision = scope.facts.decision
    if decision is None:
        raise UnsupportedError("status", NO_DECISION)
    actions = clause.values("action done")
    if clause.has("approve") and not actions:
        actions = {"release"}
    if clause.has("reject model report") or not actions <= {decision.action}:
        raise UnsupportedError("status", f"the recorded decision is {decision.action}")
    return ["decision" if actions else "decision.made"]
