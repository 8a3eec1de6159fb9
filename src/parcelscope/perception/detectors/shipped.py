"""parcelscope's own model as a detector, so that it is timed and measured as the others are."""

from parcelscope.evidence import DAMAGE_KINDS
from parcelscope.perception import Model
from parcelscope.perception.detectors.interface import Detection, Options
from parcelscope.photo import Photo


class Shipped:
    """The shipped model as a `Detector`. It gives the parcels and damage regions that an inspection would record."""

    def __init__(self, options: Options) -> None:
        self._model, self._min_score = Model.load(), options.min_score
        self.version, self.classes = self._model.version, options.class_names(("parcel", *DAMAGE_KINDS))

    def detect(self, photo: Photo) -> list[Detection]:
        found = []
        for parcel in self._model.perceive(photo).parcels:
            found.append(Detection(0, parcel.box, parcel.score, parcel.mask))
            found += [
                Detection(1 + DAMAGE_KINDS.index(one.kind), one.box, one.score, one.mask) for one in parcel.damage
            ]
        return sorted((one for one in found if one.score >= self._min_score), key=lambda one: -one.score)
