"""Claims about the probability of severe damage, in figures or in words."""

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention
from parcelscope.report.wording import percent

ABOUT = "probability figure severe damage prediction predict give there use share number finding"
_IN_WORDS = {
    "likely": (0.5, 1.0),
    "uneven": (0.0, 0.5),
    "high": (0.7, 1.0),
    "low": (0.0, 0.15),
}  # the probabilities that each word fits
UNLIKELY = 0.25


@reading(
    "probability|severe|share|number", f"{ABOUT} likely uneven possible high low detect only tune show maybe treat"
)
def probability(clause: Clause, scope: Scope) -> Support:
    stated = clause.has("share number")
    if not clause.has("probability severe") and not _continues(clause):
        return None
    if not stated and not clause.has("possible likely uneven high low"):
        mentioned = (
            clause.has("probability") and not clause.has("tune") and (clause.has("prediction") or not clause.has_verb)
        )
        if mentioned and not clause.has("severe") and scope.facts.assessment.p_severe is None:
            return None
        if clause.has("severe") and not clause.has("probability"):
            raise UnsupportedError("certainty", "severe damage has a probability, and is not established")
        return ["limit.prediction"] if mentioned else None
    if stated and not clause.has("probability likely") and clause.follows("share number", "parcel damage severe"):
        return None
    actual = checked_probability(clause, scope)
    for word, (least, most) in _IN_WORDS.items():
        if clause.has(word) and not (stated and word == "likely") and not least <= actual <= most:
            raise UnsupportedError(
                "number", f"the probability of severe damage is {percent(actual)}", clause.all(word)[0]
            )
    whole_scan = actual == scope.facts.assessment.p_severe
    return ["probability" if stated and whole_scan else "probability.roughly"]


@reading("probability|severe", f"{ABOUT} can likely know", negated=True)
def no_probability(clause: Clause, scope: Scope) -> Support:
    if clause.has("share number"):
        if (
            not clause.has("probability")
            or not mention(clause.after("not"), "severe")
            or mention(clause.after("not"), "share number")
        ):
            return None
        checked_probability(clause, scope, complement=True)
        return ["probability.roughly"]
    if clause.follows("not", "likely") and clause.has("severe"):
        if (actual := checked_probability(clause, scope)) > UNLIKELY:
            raise UnsupportedError("number", f"the probability of severe damage is {percent(actual)}")
        return ["probability.roughly"]
    if (
        clause.has("severe")
        and clause.follows("being", "know confirm")
        and clause.has("can")
        and not clause.has("probability")
    ):
        return ["limit.prediction"]
    # "There is no chance of severe damage" is another claim.
    if not clause.has("probability") or not clause.has("give predict know use"):
        return None
    if mention(clause.until("not"), "give predict") and clause.terms[-1].means("damage") and not clause.has("can"):
        return None
    if scope.facts.assessment.p_severe is not None:
        raise UnsupportedError("unsupported", "the record has a probability of severe damage")
    return ["probability"]


def _continues(clause: Clause) -> bool:
    """Whether a bare figure, as in "it is 42%", is still about the probability."""
    named = clause.has("share") and clause.has("figure") and not mention(clause.topic, "surface")
    return (named or mention(clause.topic, "probability")) and not clause.has("damage parcel")


def checked_probability(clause: Clause, scope: Scope, *, complement: bool = False) -> float:
    """The probability that the clause is about, once each figure in it has been held against that."""
    if not clause.has("severe") and not mention(clause.before, "severe"):
        if clause.has("damage parcel") and not clause.follows("probability", "parcel"):
            raise UnsupportedError("unsupported", "the only probability is that of severe damage")
        if mention(clause.before, "kind damage contents") and clause.has("share number"):
            raise UnsupportedError("unsupported", "say that the probability is that of severe damage")
    values = {parcel.record.p_severe for parcel in scope.named_parcels} or {scope.facts.assessment.p_severe}
    if len(values) > 1 or (actual := values.pop()) is None:
        raise UnsupportedError("number", "the record has no such probability")
    for term in clause.all("share number"):
        if not (term.figure and term.figure.fits_probability(1 - actual if complement else actual)):
            raise UnsupportedError("number", f"the probability of severe damage is {percent(actual)}", term)
    return actual
