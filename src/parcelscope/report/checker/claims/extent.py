"""How many regions are marked, where they lie and how much they cover."""

from collections.abc import Sequence
from itertools import takewhile

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.readings import HEDGE, Support, reading
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import Term, mention
from parcelscope.report.facts import ParcelFacts, damage_share
from parcelscope.report.wording import count, percent


@reading("unmarked share surface|visible", "leave give predict")
def unmarked_share(clause: Clause, scope: Scope) -> Support:
    for parcel in scope.parcels:
        actual = 1 - (parcel.share or 0)
        if wrong := [term for term in clause.all("share") if not (term.figure and term.figure.fits(actual))]:
            raise UnsupportedError(
                "number", f"the unmarked share of the visible surface is {percent(actual)}", wrong[0]
            )
    return [parcel.id for parcel in scope.parcels] or None


@reading("kind more|less than", f"{HEDGE} damage region cover visible surface")
def compared(clause: Clause, scope: Scope) -> Support:
    first, second = kinds_in(clause.until("than")), kinds_in(clause.after("than"))
    if not (first and second and clause.has(HEDGE) and clause.has("cover region")) or clause.follows(
        "more less", "likely"
    ):
        return None
    parcels = [parcel for parcel in scope.parcels if first | second <= set(parcel.kinds)]
    for parcel in parcels:
        gap = (damage_share(parcel.record, first) or 0) - (damage_share(parcel.record, second) or 0)
        if (gap if clause.has("more") else -gap) <= 0:
            raise UnsupportedError("number", "the marked areas are not in that order")
    return [f"{parcel.id}.damage" for parcel in parcels] or None


def kinds_in(terms: Sequence[Term]) -> set[str]:
    """The kinds of damage named. "Other" is a kind in "(crush, other)" and "other damage", but not in "the other"."""
    return {term.value for term in terms if "kind" in term.senses and not (term.means("other") and term.attributive)}


def check_counts(clause: Clause, parcels: Sequence[ParcelFacts]) -> None:
    regions: list[str] = [region.kind for parcel in parcels for region in parcel.record.damage]
    for term in clause.all("several plural"):
        actual = regions.count(term.value) if "kind" in term.senses else len(regions)
        if term.means("several region kind") and actual < 2:
            raise UnsupportedError("number", f"the record has {count(actual, 'such region')}", term)
    for place, term in enumerate(clause.terms):
        if term.figure is None or "number" not in term.senses:
            continue
        rest = clause.terms[place + 1 :]
        whole = place > 0 and clause.terms[place - 1].means("number")  # the two of "one of the two"
        rest = rest[1:] if rest and rest[0].means("number") else rest
        kinds = set() if whole else _counted_kinds(clause, rest)
        if not kinds and len(clause.all("number")) == 1:  # "may be crushed in one area"
            kinds = kinds_in(clause.terms[:place])
        counted = [kind for kind in regions if not kinds or kind in kinds]
        actual = len(set(counted)) if rest and rest[0].means("type") else len(counted)
        if not term.figure.counts(actual):
            raise UnsupportedError("number", f"the record has {count(actual, 'such region')}", term)


def _counted_kinds(clause: Clause, rest: Sequence[Term]) -> set[str]:
    """A number counts its own phrase, as in "two crushes and a hole", or a list: "two regions (wet, hole)"."""
    phrase = list(
        takewhile(lambda term: not term.means("number") and not (term.means("other") and term.attributive), rest)
    )
    first = next((place for place, term in enumerate(phrase) if "kind" in term.senses), None)
    if first is None:
        return set()
    listed = mention(phrase[:first], "region type") and any(term in clause.openings for term in phrase[: first + 1])
    if listed or mention(phrase[:first], "type"):
        return kinds_in(phrase)
    shared_noun = mention(phrase[:first], "region") and not any(
        t.attributive for t in phrase[first + 1 :] if t.means("kind")
    )
    return kinds_in(phrase if shared_noun else phrase[: first + 1])


def check_share(clause: Clause, parcel: ParcelFacts, kinds: set[str]) -> list[str]:
    if not clause.has("share"):
        if clause.follows("cover", "visible surface parcel") and not clause.has("region"):
            raise UnsupportedError("number", "say what share of the visible surface is marked")
        return []
    if not clause.has("damage kind region"):  # "..., covering 25%" is about the kinds just named
        kinds = kinds_in(list(takewhile(lambda term: not term.means("share") and not term.nth, clause.topic[::-1])))
    if not clause.has("surface visible") or (
        clause.follows("share", "photo") and not clause.follows("photo", "surface")
    ):
        raise UnsupportedError("addition", "damage is measured only as a share of the parcel's visible surface")
    kinds = kinds_in(clause.until("share")) or kinds  # in "a crush covering 5% and a hole", the crush alone
    whole = not kinds or kinds >= set(parcel.kinds)
    actual = (parcel.share if whole else damage_share(parcel.record, kinds)) or 0
    for term in clause.all("share"):
        if not (term.figure and term.figure.fits(actual)):
            raise UnsupportedError("number", f"the marked share of the visible surface is {percent(actual)}", term)
    return ["share"] if whole else []


def check_place(clause: Clause, parcel: ParcelFacts, kinds: set[str]) -> None:
    for term in clause.all("place"):
        centre = parcel.record.box.corners.mean(axis=0)
        for region in parcel.record.damage:
            x, y = region.box.corners.mean(axis=0) - centre
            place = f"{'upper' if y < 0 else 'lower'} {'left' if x < 0 else 'right'}"
            if (not kinds or region.kind in kinds) and (place != term.value or clause.follows("place", "photo")):
                raise UnsupportedError("unsupported", f"the {region.kind} region is in the parcel's {place}", term)
