"""Claims about marked damage: that it is predicted, its kinds, how many regions, where and how much."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import HEDGE, Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import Term, mention
from parcelscope.report.facts import ParcelFacts, damage_share
from parcelscope.report.wording import count, percent

_SEEING = f"{HEDGE} detect show there type visible surface region"
_CERTAIN = "damage is predicted, not established: say that it is predicted, marked or possible"


@reading("damage|kind|region|share|number", f"{_SEEING} cover several other only place wh give treat side")
def predicted_damage(clause: Clause, scope: Scope) -> Support:
    earlier = mention(clause.topic, "damage kind region")
    if not clause.has("damage kind region") and not (clause.has("surface visible") and (earlier or clause.has(HEDGE))):
        return None
    if (clause.borrows_subject and mention(clause.topic, "contents unseen")) or _names_a_cause(clause):
        raise UnsupportedError("addition", "the record says nothing of cause, contents or unseen sides")
    if any(term.means("side") and not term.means("region surface any") for term in clause.terms) and not clause.has(
        "visible"
    ):
        return None
    if _claims_more(clause):
        return None
    if clause.follows("only", "visible side surface") and not clause.has("share"):
        raise UnsupportedError("addition", "the record says nothing of sides that were not photographed")
    if (clause.has("damage") or _kinds(clause.terms)) and not _hedged(clause):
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


@reading("sound", _SEEING)
def looks_sound(clause: Clause, scope: Scope) -> Support:
    elsewhere = clause.borrows_subject and mention(clause.topic, "contents unseen")
    return None if elsewhere or not clause.has("parcel surface") else _unmarked(clause, scope)


def _unmarked(clause: Clause, scope: Scope) -> Support:
    kinds = _kinds(clause.terms)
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


def _kinds(terms: Sequence[Term]) -> set[str]:
    """ "The other" is a pronoun; only "(crush, other)" and "other damage" name the kind."""
    return {term.value for term in terms if "kind" in term.senses and not (term.means("other") and term.attributive)}


def _claims_more(clause: Clause) -> bool:
    """ "Further damage" goes beyond the record, unlike "one is crushed and another wet"."""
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
    kinds, marked = _kinds(clause.terms), [kind for parcel in parcels for kind in parcel.kinds]
    if missing := ", ".join(sorted(kinds - set(marked))) if marked else "damage":
        raise UnsupportedError("unsupported", f"the model marked no {missing} there")
    if clause.has("only") and not clause.has("prediction number share"):
        others = [p for photo in scope.heading for p in photo.parcels if p.kinds and p not in parcels]
        if (kinds and kinds != set(marked)) or (others and not kinds):
            raise UnsupportedError("unsupported", "the model marked other damage as well")
    damaged = [parcel for parcel in parcels if parcel.kinds and (not kinds or kinds & set(parcel.kinds))]
    _check_counts(clause, damaged)
    for parcel in damaged:
        _check_place(clause, parcel, kinds)
        aspects = ["damage", *(kind for kind in parcel.kinds if kind in kinds), *_check_share(clause, parcel, kinds)]
        yield from (f"{parcel.id}.{aspect}" for aspect in (*aspects, *(["regions"] if clause.has("number") else [])))


def _check_counts(clause: Clause, parcels: Sequence[ParcelFacts]) -> None:
    regions = [region.kind for parcel in parcels for region in parcel.record.damage]
    if len(regions) < 2 and (clause.has("several") or any(term.means("plural") for term in clause.all("region kind"))):
        raise UnsupportedError("number", "the record has 1 region")
    for place, term in enumerate(clause.terms):
        if term.figure is None or "number" not in term.senses:
            continue
        rest = clause.terms[place + 1 :]
        whole = place > 0 and clause.terms[place - 1].means("number")  # the two of "one of the two"
        rest = rest[1:] if rest and rest[0].means("number") else rest
        kinds = set() if whole else _kinds(list(takewhile(lambda later: not later.means("number other"), rest)))
        kinds |= {"other"} if kinds and "other" in _kinds(rest) else set()
        counted = [kind for kind in regions if not kinds or kind in kinds]
        actual = len(set(counted)) if rest and rest[0].means("type") else len(counted)
        if not term.figure.counts(actual):
            raise UnsupportedError("number", f"the record has {count(actual, 'such region')}", term)


def _check_share(clause: Clause, parcel: ParcelFacts, kinds: set[str]) -> list[str]:
    if not clause.has("share"):
        if clause.follows("cover", "visible surface parcel") and not clause.has("region"):
            raise UnsupportedError("number", "say what share of the visible surface is marked")
        return []
    if not clause.has("damage kind region"):  # "..., covering 25%" is about the kinds just named
        kinds = _kinds(list(takewhile(lambda term: not term.means("share") and not term.index, clause.topic[::-1])))
    if not clause.has("surface visible") or (
        clause.follows("share", "photo") and not clause.follows("photo", "surface")
    ):
        raise UnsupportedError("addition", "damage is measured only as a share of the parcel's visible surface")
    whole = not kinds or kinds >= set(parcel.kinds)
    actual = (parcel.share if whole else damage_share(parcel.record, kinds)) or 0
    for term in clause.all("share"):
        if not (term.figure and term.figure.fits(actual)):
            raise UnsupportedError("number", f"the marked share of the visible surface is {percent(actual)}", term)
    return ["share"] if whole else []


def _check_place(clause: Clause, parcel: ParcelFacts, kinds: set[str]) -> None:
    for term in clause.all("place"):
        centre = parcel.record.box.corners.mean(axis=0)
        for region in parcel.record.damage:
            x, y = region.box.corners.mean(axis=0) - centre
            place = f"{'upper' if y < 0 else 'lower'} {'left' if x < 0 else 'right'}"
            if (not kinds or region.kind in kinds) and (place != term.value or clause.follows("place", "photo")):
                raise UnsupportedError("unsupported", f"the {region.kind} region is in the parcel's {place}", term)
