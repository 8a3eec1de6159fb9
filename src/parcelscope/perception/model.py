"""A loaded model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, get_args

import numpy as np

from parcelscope.evidence import Perception, Sighting
from parcelscope.geometry import Box, Mask
from parcelscope.perception.decode.instances import sigmoid
from parcelscope.perception.doubts import NOT_CLOSE, UNSEPARATED, parcel_doubts, photo_doubts
from parcelscope.perception.files import SHIPPED, ModelFolder
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import GLANCE_SIDE, SIDE, Network
from parcelscope.perception.runtime.network import CpuNetwork, Device, gpu_network
from parcelscope.perception.search.search import Parcel, Search
from parcelscope.perception.search.viewer import Viewer
from parcelscope.photo import Photo

UNKNOWN_DAMAGE = 0.5  # the damage score of a parcel that was located and not judged


@dataclass(frozen=True)
class Model:
    """Finds parcels and their damage. Safe to share between threads."""

    network: Network
    thresholds: Thresholds
    version: str
    folder: Path
    glance_side: int = GLANCE_SIDE

    @classmethod
    def load(cls, folder: Path | None = None, device: Device = "cpu") -> Self:
        """The model in `folder`, or the shipped one. Raises `ModelError`."""
        if device not in get_args(Device):
            raise ValueError(f"the device is cpu or cuda, not {device!r}")
        files = ModelFolder.read(folder or SHIPPED)
        network = CpuNetwork(files) if device == "cpu" else gpu_network(files)
        return cls(network, files.manifest.thresholds, files.version, files.path, files.manifest.glance_side)

    def perceive(self, photo: Photo) -> Perception:
        """Find the parcels, best first, and their damage."""
        viewer = Viewer(photo, self.network, self.thresholds)
        overview = viewer.look(photo.box, every_patch=True)
        found = Search(viewer, self.thresholds, self.glance_side).run(overview)
        doubts = list(photo_doubts(photo, overview.view.pixels, found.parcels, self.thresholds))
        if found.parcels and found.unseparated:
            doubts.append(UNSEPARATED)
        sightings = tuple(map(self._sighting, found.parcels))
        return Perception(sightings, tuple(doubts), tuple(viewer.transforms), found.complete)

    def locate(self, photo: Photo, window: Box) -> tuple[Sighting, ...]:
        """The candidates in one look at `window`, best first, without those that the window cuts. None is judged."""
        candidates = Viewer(photo, self.network, self.thresholds).look(window).candidates(self.thresholds)
        return tuple(
            Sighting(one.box, one.score, one.mask, UNKNOWN_DAMAGE, doubts=(NOT_CLOSE,), packaging=one.packaging)
            for one in candidates
            if not one.sides_cut
        )

    def examine(self, photo: Photo, boxes: Sequence[tuple[Box, float]]) -> Perception:
        """Outline and judge parcels that were located some other way. Gives one sighting for each box and score."""
        viewer, sightings, made_out = Viewer(photo, self.network, self.thresholds), [], []
        for box, score in boxes:
            candidate = viewer.close_up(box).match
            if candidate and candidate.mask.area:
                candidate = viewer.steadied(candidate)
                made_out.append(Parcel(candidate, candidate.mask, candidate.score, seen_close=True))
                sightings.append(replace(self._sighting(made_out[-1]), box=box, score=score))
            else:  # what the model cannot make out still counts, so that it rules out release
                mask = Mask.from_polygons([box.corners], photo.width, photo.height)
                sightings.append(Sighting(box, score, mask, UNKNOWN_DAMAGE, doubts=(NOT_CLOSE,)))
        doubts = photo_doubts(photo, photo.view(photo.box, SIDE, SIDE).pixels, made_out, self.thresholds)
        return Perception(tuple(sightings), tuple(doubts), tuple(viewer.transforms))

    def _sighting(self, parcel: Parcel) -> Sighting:
        box = parcel.mask.box
        assert box is not None
        damage = tuple(parcel.candidate.damage(parcel.mask, self.thresholds))
        return Sighting(
            box=box,
            score=round(parcel.score, 4),
            mask=parcel.mask,
            damage_score=float(sigmoid(np.array(parcel.candidate.severity))),
            damage=damage,
            doubts=tuple(parcel_doubts(parcel, self.thresholds, marked=bool(damage))),
            packaging=parcel.candidate.packaging,
        )
