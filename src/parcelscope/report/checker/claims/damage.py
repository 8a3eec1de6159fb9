"""Claims about marked damage: that it is predicted, its kinds, how many regions, where and how much."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from parcelscope.report.checker.claims.extent import check_counts, check_place, check_share, kinds_in
from parcelscope.report.checker.claims.unseen import continues_about_the_unseen
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import HEDGE, Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import mention
from parcelscope.report.facts import ParcelFacts

_SEEING = f"{HEDGE} detect show there type visible surface region"
_CERTAIN = "damage is predicted, not established: say that it is predicted, marked or possible"


@reading("damage|kind|region|share|number", f"{_SEEING} cover several other only place wh give treat side")
def predicted_damage(clause: Clause, scope: Scope) -> Support:
    earlier = mention(clause.topic, "damage kind region")
    if not clause.has("damage kind region") and not (clause.has("surface visible") and (earlier or clause.has(HEDGE))):
        return None
    if continues_about_the_unseen(clause) or _names_a_cause(clause):
        raise UnsupportedError("addition", "the record says nothing of cause, contents or unseen sides")
    if any(term.means("side") and not term.means("region surface any") for term in clause.terms) and not clause.has(
        "visible"
    ):
        return None
    if _claims_more(clause):
        return None
    if clause.follows("only", "visible side surface") and not clause.has("share"):
        raise UnsupportedError("addition", "the record says nothing of sides that were not photographed")
    if (clause.has("damage") or kinds_in(clause.terms)) and not _hedged(clause):
        raise UnsupportedError("certainty", _CERTAIN)
    each = [[parcel] for parcel in scope.named_parcels] or [list(scope.parcels)]
    if any(term.means("plural") and not term.figure for term in clause.all("parcel")) and not scope.named_parcels:
        each = [[parcel] for parcel in scope.parcels]
    return [fact for parcels in each or [[]] for fact in _verify(clause, scope, parcels)]


@reading("damage|kind|region", _SEEING, negated=True)
def no_damage(clause: Clause, scope: Scope) -> Support:
    if mention(clause.until("not"), "damage kind region") and not mention(clause.after("not"), "predict detect"):
        return None
    if mention(clause.until("not"), "damage kind") and mention(clause.after("not"), "damage kind"):
        return None
    return None if clause.has("other") else _unmarked(clause, scope)


@reading("nothing predict parcel", negated=True)
def nothing_marked(clause: Clause, scope: Scope) -> Support:
    return (
        None if clause.follows("not", "parcel") or mention(clause.until("not"), "parcel") else _unmarked(clause, scope)
    )


@reading("sound", _SEEING)
def looks_sound(clause: Clause, scope: Scope) -> Support:
    return _unmarked(clause, scope) if clause.has("parcel surface") else None


def _unmarked(clause: Clause, scope: Scope) -> Support:
    if continues_about_the_unseen(clause):
        raise UnsupportedError("addition", "the record says nothing of contents or unseen sides; name the parcel")
    kinds = kinds_in(clause.terms)
    parcels = scope.named_parcels or [parcel for parcel in scope.parcels if not parcel.record.background]
    if marked := {kind for parcel in parcels for kind in parcel.kinds if not kinds or kind in kinds}:
        raise UnsupportedError("unsupported", f"the model marked damage there ({', '.join(sorted(marked))})")
    if not parcels:
        raise UnsupportedError("unsupported", "no parcel was assessed there")
    if not _hedged(clause) and not clause.has("detect"):
        raise UnsupportedError("certainty", "none was marked, which does not establish that there is none")
    return [
        f"{parcel.id}.{'damage' if parcel.kinds else 'unmarked'}" for parcel in parcels if not (kinds and parcel.kinds)
    ]


def _claims_more(clause: Clause) -> bool:
    """Whether it claims damage beyond the record. "Further damage" does; "one is crushed and another wet" does not."""
    if kinds_in([*clause.before, *clause.until("other")]) & kinds_in(clause.after("other")) - {"other"}:
        return True
    if kinds_in(clause.until("be")) and clause.follows("be", "kind"):  # "the crush is wet" relates two regions
        return not clause.has("other")
    further = any(term.means("other") and not term.means("kind") for term in clause.terms) or clause.follows(
        "other", "region"
    )
    return clause.follows("other", "parcel") or (
        further and not mention([*clause.before, *clause.until("other")], "number kind")
    )


def _names_a_cause(clause: Clause) -> bool:
    return any(clause.follows("from", name) for name in ("kind", "maybe")) and mention(
        clause.until("from"), "damage kind"
    )


def _hedged(clause: Clause) -> bool:
    """A hedge inside a noun phrase covers that phrase alone: "the marked region is wet" states a certainty."""
    for place, term in enumerate(clause.terms):
        if term.means(HEDGE) or (term.means("detect") and clause.has("model")):
            rest = clause.terms[place + 1 :]
            phrase = takewhile(lambda later: not later.means("be was have show parcel"), rest)
            adjective = term.attributive or (place == 0 and bool(rest) and rest[0].means("region parcel"))
            if not adjective or term.means("prediction finding") or mention(phrase, "damage kind type"):
                return True
    continues = not clause.has_verb or clause.terms[0].means("number other cover") or clause.link == "which"
    return continues and mention(clause.before, HEDGE) and mention(clause.before, "damage kind region")


def _verify(clause: Clause, scope: Scope, parcels: Sequence[ParcelFacts]) -> Iterator[str]:
    kinds, marked = kinds_in(clause.terms), [kind for parcel in parcels for kind in parcel.kinds]
    if missing := ", ".join(sorted(kinds - set(marked))) if marked else "damage":
        raise UnsupportedError("unsupported", f"the model marked no {missing} there")
    if clause.has("only") and not clause.has("prediction number share"):
        others = [p for photo in scope.heading for p in photo.parcels if p.kinds and p not in parcels]
        if (kinds and kinds != set(marked)) or (others and not kinds):
            raise UnsupportedError("unsupported", "the model marked other damage as well")
    damaged = [parcel for parcel in parcels if parcel.kinds and (not kinds or kinds & set(parcel.kinds))]
    check_counts(clause, damaged)
    for parcel in damaged:
        check_place(clause, parcel, kinds)
        aspects = ["damage", *(kind for kind in parcel.kinds if kind in kinds), *check_share(clause, parcel, kinds)]
        yield from (f"{parcel.id}.{aspect}" for aspect in (*aspects, *(["regions"] if clause.has("number") else [])))
