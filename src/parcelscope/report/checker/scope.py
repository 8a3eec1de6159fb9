"""Which photos and parcels a clause is about."""

from dataclasses import dataclass, replace
from typing import Self

from parcelscope.record import FindingKind
from parcelscope.report.checker.clauses import Clause
from parcelscope.report.checker.terms import Term
from parcelscope.report.facts import Facts, ParcelFacts, PhotoFacts


class UnsupportedError(Exception):
    """A clause was understood, and the record does not bear it out. `term` is the part at fault, if one is."""

    def __init__(self, kind: FindingKind, message: str, term: Term | None = None) -> None:
        super().__init__(message)
        self.kind, self.message, self.term = kind, message, term


@dataclass(frozen=True, slots=True)
class Scope:
    """What the sentence has named so far. A parcel's number counts within `heading`, the last photo named anywhere."""

    facts: Facts
    heading: tuple[PhotoFacts, ...]
    named_photos: tuple[PhotoFacts, ...] = ()
    named_parcels: tuple[ParcelFacts, ...] = ()

    @property
    def photos(self) -> tuple[PhotoFacts, ...]:
        return self.named_photos or self.facts.photos

    @property
    def parcels(self) -> tuple[ParcelFacts, ...]:
        return self.named_parcels or tuple(parcel for photo in self.photos for parcel in photo.parcels)

    @property
    def ids(self) -> list[str]:
        return [*(photo.id for photo in self.named_photos), *(parcel.id for parcel in self.named_parcels)]

    def widened(self) -> Self:
        return type(self)(self.facts, self.heading)

    def narrowed(self, clause: Clause) -> Self:
        scope = self
        if photos := tuple(dict.fromkeys(self._photo(term) for term in clause.all("photo") if term.nth is not None)):
            numbered = [term for term in clause.before if term.nth is not None]
            still_the_parcel = len(numbered) == 1 and "parcel" in numbered[0].senses and photos == self.heading
            scope = type(self)(self.facts, photos, photos, self.named_parcels if still_the_parcel else ())
        if numbers := [term for term in clause.all("parcel") if term.nth is not None]:
            parcels = tuple(parcel for term in numbers for parcel in scope._parcels(term))
            scope = type(self)(self.facts, scope.heading, scope.named_photos, parcels)
        return scope._by_packaging(clause)

    def _by_packaging(self, clause: Clause) -> Self:
        """Words such as "the mailer" must fit the parcels that are named. If none are, they select the parcels."""
        terms = clause.all("packaging")
        names_parcels = bool(self.named_parcels) or len(clause.all("parcel")) > len(terms)
        for term in terms:
            fitting = tuple(parcel for parcel in self.parcels if parcel.may_be(term.value))
            if fitting == self.parcels and (fitting or term.value == "carton"):  # also "no carton was found"
                continue
            if names_parcels or not fitting:
                raise UnsupportedError("unsupported", "the record does not give the parcel that packaging", term)
            if len(clause.values("packaging")) == 1:
                return replace(self, named_parcels=fitting)
            if term.figure is None or clause.has("damage kind region"):  # only "one carton and two mailers" is read
                raise UnsupportedError("unsupported", "give each kind of packaging a sentence of its own", term)
        return self

    def _photo(self, term: Term) -> PhotoFacts:
        if not 1 <= (number := term.nth or 0) <= len(self.facts.photos):
            raise UnsupportedError("identifier", f"the record has no photo {number}", term)
        return self.facts.photos[number - 1]

    def _parcels(self, term: Term) -> list[ParcelFacts]:
        number = term.nth or 0
        if not (found := [photo.parcels[number - 1] for photo in self.heading if 1 <= number <= len(photo.parcels)]):
            raise UnsupportedError("identifier", f"the photo has no parcel {number}", term)
        return found
