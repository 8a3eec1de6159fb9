"""Inspection in which another detector says where the parcels are."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Protocol

from parcelscope.evidence import Perception
from parcelscope.geometry import Box
from parcelscope.perception.detectors.interface import Detector, DetectorError
from parcelscope.photo import Photo


class Examiner(Protocol):
    """A model that outlines and assesses parcels in given, scored boxes."""

    @property
    def version(self) -> str: ...
    def examine(self, photo: Photo, boxes: Sequence[tuple[Box, float]]) -> Perception: ...


class LocatedBy:
    """A `Perceiver`: `detector` locates the objects of `classes`, and `model` examines each as a parcel.

    Its version names all three. A calibration is used only with the version that it was fitted for, so one fitted
    to the model's own boxes gives no probability here.
    """

    def __init__(self, model: Examiner, detector: Detector, classes: Sequence[str] = ()) -> None:
        """With no `classes`, the detector's class "parcel", or its only one."""
        known = [name for name in detector.classes if name != "background"]
        wanted = sorted(set(classes)) or (known if len(known) == 1 else ["parcel"])
        for name in wanted:
            if name not in known:
                near = ", ".join(get_close_matches(name, known, n=8, cutoff=0))
                raise DetectorError(f"the detector has no class '{name}'; say which are parcels. It has: {near}")
        self._model, self._detector, self._classes = model, detector, wanted
        self.version = f"{model.version}+{detector.version}[{','.join(wanted)}]"

    def perceive(self, photo: Photo) -> Perception:
        found = [one for one in self._detector.detect(photo) if self._detector.classes[one.label] in self._classes]
        return self._model.examine(photo, [(one.box, one.score) for one in found])
