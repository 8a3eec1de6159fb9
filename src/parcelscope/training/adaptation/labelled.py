"""One of a site's photos, with its labels."""

from dataclasses import dataclass
from pathlib import Path

from parcelscope.datasets import ImageInfo
from parcelscope.geometry import Box, Mask

PARCEL, EMPTY = "parcel", "empty"
DAMAGED = ("minor", "severe")


@dataclass(frozen=True)
class Shape:
    """A parcel or a damage region. Unless a person confirmed it, it is not used for training or for measuring."""

    kind: str  # PARCEL, or a kind of damage
    box: Box
    mask: Mask | None = None
    condition: str | None = None
    confirmed: bool = True

    def region(self, image: ImageInfo) -> Mask:
        """Its mask, or else its filled box."""
        return self.mask or Mask.from_polygons([self.box.corners], image.width, image.height)


@dataclass(frozen=True)
class Labelled:
    image: ImageInfo
    path: Path
    sha256: str
    shapes: tuple[Shape, ...] = ()
    condition: str | None = None  # of the photo's worst parcel, or EMPTY
    complete: bool = False  # whether a surface with no mark on it is known to be sound

    @property
    def parcels(self) -> list[Shape]:
        return [shape for shape in self.shapes if shape.kind == PARCEL]

    @property
    def damage(self) -> list[Shape]:
        return [shape for shape in self.shapes if shape.kind != PARCEL]

    @property
    def damaged(self) -> bool | None:
        """Whether the photo shows any damage, if a person has said."""
        conditions = {parcel.condition for parcel in self.parcels}
        if {self.condition, *conditions} & set(DAMAGED) or any(region.confirmed for region in self.damage):
            return True
        return False if self.condition == "intact" or conditions == {"intact"} else None

    @property
    def teaches_locating(self) -> bool:
        return self.condition == EMPTY or any(parcel.confirmed for parcel in self.parcels)

    @property
    def teaches_examining(self) -> bool:
        return self.damaged is not None or any(parcel.condition for parcel in self.parcels)
