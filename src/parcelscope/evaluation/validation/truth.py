"""The ground truth of a photo: its condition and its shapes, as a person labelled them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from parcelscope.datasets import Instance, Sample
from parcelscope.datasets.vocabulary import SEVERITIES, by_model, condition_in, confirmed, our_name
from parcelscope.evidence import DAMAGE_KINDS

EMPTY, UNKNOWN = "empty", "unknown"
CONDITIONS = (EMPTY, *SEVERITIES)  # worst last


@dataclass(frozen=True)
class Truth:
    """Reads labels in parcelscope's terms. `renamed` holds the user's --map pairs for classes and conditions."""

    renamed: Mapping[str, str] = field(default_factory=dict)

    def condition(self, sample: Sample) -> str | None:
        """Return the condition of the worst parcel in a photo, or None if the labels leave it open.

        It is known if the whole photo has a condition, or any shape is severe, or every parcel has a condition.

        Raises:
            ValueError: If a condition has an unknown name.
        """
        of_photo = self._of_photo(sample.image.attributes)
        of_shapes = [self._of_shape(shape) for shape in sample.instances]
        of_parcels = [self._of_shape(shape) for shape in sample.instances if self._is_parcel(shape)]
        known = [condition for condition in (of_photo, *of_shapes) if condition]
        if of_photo or "severe" in known or (of_parcels and all(of_parcels)):
            return max(known, key=CONDITIONS.index)
        return None

    def shapes(self, sample: Sample) -> tuple[Instance, ...]:
        """Return the parcels and the damage. Shapes that no person confirmed become crowds, which figures ignore."""
        shapes = []
        for shape in sample.instances:
            label = "parcel" if self._is_parcel(shape) else self._name(shape.label)
            if label == "parcel" or label in DAMAGE_KINDS:
                shapes.append(replace(shape, label=label, score=None, crowd=not confirmed(shape)))
        return tuple(shapes)

    def _is_parcel(self, shape: Instance) -> bool:
        """A class that is named after a condition, such as "severe", is a parcel in that condition."""
        return self._name(shape.label) in ("parcel", *CONDITIONS)

    def _of_photo(self, attributes: Mapping[str, object]) -> str | None:
        if by_model(attributes):
            return None
        return self._translated(attributes.get("scan_condition") or condition_in(attributes))

    def _of_shape(self, shape: Instance) -> str | None:
        if not confirmed(shape):
            return None
        name = self._name(shape.label)
        return name if name in CONDITIONS else self._translated(condition_in(shape.attributes))

    def _translated(self, theirs: object) -> str | None:
        name = self._name(str(theirs or UNKNOWN))
        if name == UNKNOWN:
            return None
        if name not in CONDITIONS:
            choices = ", ".join((*CONDITIONS, UNKNOWN))
            raise ValueError(f"the condition '{theirs}' is none of {choices}. Say which with --map '{theirs}=NAME'")
        return name

    def _name(self, theirs: str) -> str:
        return our_name(theirs, self.renamed)
