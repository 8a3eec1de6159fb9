"""A reading is one kind of claim. A clause passes only if some reading accounts for every one of its terms."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.scope import Scope, UnsupportedError
from parcelscope.report.checker.terms import senses
from parcelscope.report.wording import count

# The ids of the supporting facts; None if the clause is not this claim after all. A false claim raises.
Support = list[str] | None
Verifier = Callable[[Clause, Scope], Support]

EVERYWHERE = "be was have do being been it that any and or from model report photo parcel"
HEDGE = "predict maybe may likely prediction finding"


@dataclass(frozen=True, slots=True)
class Reading:
    needs: tuple[frozenset[str], ...]
    allows: frozenset[str]
    negated: bool
    verify: Verifier

    def fits(self, clause: Clause) -> bool:
        return (
            self.negated == (clause.negation is not None)
            and not any(map(clause.senses.isdisjoint, self.needs))
            and not any(term.senses.isdisjoint(self.allows) for term in clause.terms)
        )


def reading(needs: str, allows: str = "", *, negated: bool = False) -> Callable[[Verifier], Reading]:
    """Decorate the function that verifies one kind of claim.

    Args:
        needs: Groups of senses, written "a|b c". The clause must have a sense from each group: a or b, and c.
        allows: Other senses that the clause may have. A term with none of these, or of `EVERYWHERE`, rules it out.
        negated: Whether the claim is a denial.
    """
    allowed = senses(f"{needs} {allows} {EVERYWHERE} {'not' if negated else ''}")
    return lambda verify: Reading(tuple(map(senses, needs.split())), allowed, negated, verify)


def support(clause: Clause, scope: Scope, readings: Iterable[Reading]) -> list[str] | None:
    """The facts behind a clause; None if no reading fits it. Raises `UnsupportedError` if those that fit are false."""
    if clause.negation is not None and not clause.plainly_negated:
        return None
    refusals = []
    for candidate in readings:
        try:
            if candidate.fits(clause) and (facts := candidate.verify(clause, scope)) is not None:
                return [*scope.ids, *_counts(clause, scope), *facts, *_packagings(clause, scope)]
        except UnsupportedError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    return None


def presupposed(clause: Clause, scope: Scope) -> None:
    """Refuse damage that is taken for granted but was not marked, as in "the cause of the hole is unknown"."""
    marked = {kind for parcel in scope.parcels for kind in parcel.kinds}
    for term in clause.all("kind"):
        if term.value not in marked and not term.means("other"):
            raise UnsupportedError("unsupported", f"no region of the kind '{term.value}' was marked there", term)
    if clause.has("damage") and not marked and not clause.has("any whether severe"):
        raise UnsupportedError("unsupported", "no damage was marked there", clause.all("damage")[0])


def _packagings(clause: Clause, scope: Scope) -> list[str]:
    """The facts behind a word such as "mailer". `Scope` has already checked that it fits."""
    if not clause.has("packaging"):
        return []
    return [f"{parcel.id}.packaging" for parcel in scope.parcels if parcel.record.packaging]


def _counts(clause: Clause, scope: Scope) -> list[str]:
    """Whatever else a clause claims, its counts of photos and parcels must be right."""
    facts = []
    for term in clause.all("photo parcel"):
        if term.figure is None:
            continue
        parcels = [parcel for photo in scope.photos for parcel in photo.parcels]
        if term.means("packaging"):
            parcels = [parcel for parcel in parcels if parcel.may_be(term.value)]
        if "photo" in term.senses:
            refused = sum(bool(photo.record.refused) for photo in scope.facts.photos)
            noun, actual = "photo", refused if clause.has("read refuse") and refused else len(scope.facts.photos)
        elif clause.has("background"):
            noun, actual = "background parcel", sum(bool(parcel.record.background) for parcel in parcels)
        elif clause.has("damage kind") and clause.negation is None and not clause.has("severe"):
            kinds = clause.values("kind")
            noun, actual = "such parcel", sum(bool(p.kinds) and kinds <= set(p.kinds) for p in parcels)
        else:
            noun, actual = "parcel", len(parcels)
            facts += [f"{photo.id}.count" for photo in scope.photos]
        if not term.figure.counts(actual):
            raise UnsupportedError("number", f"the record has {count(actual, noun)}", term)
    return facts
