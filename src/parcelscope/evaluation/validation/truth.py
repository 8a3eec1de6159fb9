"""What a person has said of a photo, in our words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from parcelscope.datasets import Instance, Sample
from parcelscope.datasets.vocabulary import by_model, condition_in, confirmed, our_name
from parcelscope.evidence import DAMAGE_KINDS

EMPTY, UNKNOWN = "empty", "unknown"
CONDITIONS = (EMPTY, "intact", "minor", "severe")  # worst last


@dataclass(frozen=True)
class Truth:
    """`renamed` gives our name for a class or a condition."""

    renamed: Mapping[str, str] = field(default_factory=dict)

    def condition(self, sample: Sample) -> str | None:
        """Of the worst parcel. None unless that is known: an intact parcel says nothing of its neighbour."""
        whole = sample.image.attributes
        stated = None if by_model(whole) else self._stated(whole.get("scan_condition") or condition_in(whole))
        parts = [(self._name(one.label), self._of_shape(one)) for one in sample.instances]
        known = [condition for condition in (stated, *(condition for _, condition in parts)) if condition]
        parcels = [condition for name, condition in parts if name == "parcel" or name in CONDITIONS]
        settled = stated or "severe" in known or (parcels and all(parcels))
        return max(known, key=CONDITIONS.index) if settled else None

    def shapes(self, sample: Sample) -> tuple[Instance, ...]:
        """Parcels and damage by kind. A shape that no person confirmed is a crowd: neither required nor penalised."""
        named = ((one, self._name(one.label)) for one in sample.instances)
        return tuple(
            replace(one, label=name if name in DAMAGE_KINDS else "parcel", score=None, crowd=not confirmed(one))
            for one, name in named
            if name in ("parcel", *CONDITIONS, *DAMAGE_KINDS)
        )

    def _of_shape(self, shape: Instance) -> str | None:
        if not confirmed(shape):
            return None
        return name if (name := self._name(shape.label)) in CONDITIONS else self._stated(condition_in(shape.attributes))

    def _stated(self, theirs: object) -> str | None:
        if (name := self._name(str(theirs or UNKNOWN))) not in (*CONDITIONS, UNKNOWN):
            choices = ", ".join((*CONDITIONS, UNKNOWN))
            raise ValueError(f"the condition '{theirs}' is none of {choices}. Say which with --map '{theirs}=NAME'")
        return None if name == UNKNOWN else name

    def _name(self, theirs: str) -> str:
        return our_name(theirs, self.renamed)
