"""Claims about where the probability comes from, and whether it has been validated."""

from parcelscope.report.checker.claims.probability import ABOUT, checked_probability
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention


def _validation(clause: Clause, scope: Scope) -> Support:
    denied = clause.negation is not None
    taken_as_done = (
        denied and mention(clause.until("not"), "validate tune confirm") and not clause.terms[-1].means("use not")
    )
    if not clause.has("validate site") or taken_as_done or len(clause.all("site")) > 1 or clause.follows("any", "site"):
        return None
    if scope.facts.assessment.validated_for_site == denied:
        raise UnsupportedError("status", f"the probability is {'' if denied else 'not '}validated for this site")
    if not denied and (not clause.has("site") or (clause.has("damage") and not clause.has("probability"))):
        return None
    if clause.has("share number"):
        checked_probability(clause, scope)
    return ["validation", *(["probability"] if clause.has("share number") else [])]


_VALIDATION = ("validate|tune|confirm|examine", f"{ABOUT} site calibration anyone independent make")


not_validated = reading(*_VALIDATION, negated=True)(_validation)


validated = reading(*_VALIDATION)(_validation)


@reading("caller|calibration", "probability figure prediction severe damage give use")
def source(clause: Clause, scope: Scope) -> Support:
    if not clause.has("give use") or (clause.has("damage parcel photo") and not clause.has("probability")):
        return None
    if scope.facts.assessment.source != ("supplied" if clause.has("caller") else "calibration"):
        raise UnsupportedError("unsupported", "that is not where the probability comes from")
    return ["source"]


@reading("rate share|number", "probability prediction severe damage use know policy")
def base_rate(clause: Clause, scope: Scope) -> Support:
    rate = scope.facts.assessment.base_rate
    for term in clause.all("share number"):
        if rate is None or not (term.figure and term.figure.fits(rate)):
            raise UnsupportedError("number", "that is not the record's base rate", term)
    return ["source"]
