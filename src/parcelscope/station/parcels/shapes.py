"""The boxes and masks of a scan. The review page, the evidence and the exported data set all take them from here."""

from dataclasses import dataclass, replace

from parcelscope.geometry import Box, Mask
from parcelscope.record import PhotoRecord
from parcelscope.station.parcels.cases import Case
from parcelscope.station.parcels.labels import Label


@dataclass(frozen=True, slots=True)
class Shape:
    """A parcel or a patch of damage in one photo.

    `predicted` names the model's shape that this one is or corrects, as `(parcel,)` or `(parcel, damage)`.
    `by_person` is true if a reviewer drew or changed it. One that was left as it was may never have been looked at.
    """

    kind: str
    box: Box
    mask: Mask | None
    predicted: tuple[int, ...] | None
    by_person: bool = False

    @property
    def is_damage(self) -> bool:
        return self.kind != "parcel"


def predicted_shapes(photo: PhotoRecord) -> list[Shape]:
    """What the model marked: each parcel, followed by its damage."""
    shapes = []
    for parcel_index, parcel in enumerate(photo.parcels):
        shapes.append(Shape("parcel", parcel.box, parcel.mask, (parcel_index,)))
        for damage_index, damage in enumerate(parcel.damage):
            shapes.append(Shape(damage.kind, damage.box, damage.mask, (parcel_index, damage_index)))
    return shapes


def corrected_shapes(case: Case, index: int) -> list[Shape]:
    """The shapes of photo `index` as a reviewer last left them, or the model's if nobody went over them."""
    predictions = predicted_shapes(case.photos[index])
    if case.labels is None:
        return predictions
    by_name = {shape.predicted: shape for shape in predictions}
    shapes = [_from_label(label, by_name.get(label.predicted)) for label in case.labels if label.photo == index]
    return [shape for shape in shapes if shape is not None]


def final_shapes(case: Case, index: int) -> list[Shape]:
    """`corrected_shapes`, without the model's damage if a reviewer found the parcel intact."""
    shapes = corrected_shapes(case, index)
    if found_intact(case):
        return [shape for shape in shapes if shape.by_person or not shape.is_damage]
    return shapes


def found_intact(case: Case) -> bool:
    return case.finding is not None and case.finding.condition == "intact"


def _from_label(label: Label, prediction: Shape | None) -> Shape | None:
    """None for a label whose mask was wholly erased."""
    mask = label.mask
    if mask is None and prediction is not None and label.box == prediction.box:
        if label.kind == prediction.kind:
            return prediction
        mask = prediction.mask  # only the kind was changed

    shape = Shape(label.kind, label.box, mask, label.predicted, by_person=True)
    if mask is None:
        return shape
    return None if mask.box is None else replace(shape, box=mask.box)
