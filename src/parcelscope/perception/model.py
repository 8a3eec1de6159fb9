"""A loaded model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, get_args

import numpy as np

from parcelscope.evidence import Perception, Sighting
from parcelscope.geometry import Box, Mask
from parcelscope.perception.damage import regions, suspect
from parcelscope.perception.files import SHIPPED, ModelFolder
from parcelscope.perception.look import sigmoid
from parcelscope.perception.network import Array, BatchedNetwork, CpuNetwork, Device
from parcelscope.perception.outputs import SIDE, Outputs
from parcelscope.perception.quality import NOT_CLOSE, parcel_doubts, photo_doubts
from parcelscope.perception.search import Search, Seen
from parcelscope.perception.thresholds import Thresholds
from parcelscope.photo import Photo


@dataclass(frozen=True)
class Model:
    """Safe to share between threads."""

    network: Callable[[Array], Outputs[Array]]
    thresholds: Thresholds
    version: str
    folder: Path

    @classmethod
    def load(cls, folder: Path | None = None, device: Device = "cpu") -> Self:
        """The model in `folder`, or the shipped one. Raises `ModelError`."""
        if device not in get_args(Device):
            raise ValueError(f"the device is cpu or cuda, not {device!r}")
        files = ModelFolder.read(folder or SHIPPED)
        return cls(
            (CpuNetwork if device == "cpu" else BatchedNetwork)(files), files.thresholds, files.version, files.path
        )

    def perceive(self, photo: Photo) -> Perception:
        """Find the parcels, best first, and their damage."""
        search = Search(photo, self.network, self.thresholds)
        parcels = search.parcels()
        doubts = photo_doubts(photo, search.looks[0].view.pixels, parcels, self.thresholds)
        sightings = tuple(self._sighting(seen, search) for seen in parcels)
        return Perception(sightings, tuple(doubts), search.transforms)

    def locate(self, photo: Photo, window: Box) -> tuple[Sighting, ...]:
        """The finds of one look at `window`, best first, without those that the window cuts. None is judged."""
        finds = Search(photo, self.network, self.thresholds).look(window).finds()
        return tuple(
            Sighting(one.box, one.score, one.mask, 0.5, doubts=(NOT_CLOSE,)) for one in finds if not one.sides_cut
        )

    def examine(self, photo: Photo, boxes: Sequence[tuple[Box, float]]) -> Perception:
        """Outline and assess the parcels that another detector located, each with its box and score."""
        search, parcels, made_out = Search(photo, self.network, self.thresholds), [], []
        for box, score in boxes:
            find, _ = search.closer(box, score)
            if find:
                made_out.append(seen := Seen(find, find.mask, find.score, find.severity, close=True))
                parcels.append(replace(self._sighting(seen, search), box=box, score=score))
            else:  # what the model cannot make out still counts, so that it rules out release
                mask = Mask.from_polygons([box.corners], photo.width, photo.height)
                parcels.append(Sighting(box, score, mask, 0.5, doubts=(NOT_CLOSE,)))
        doubts = photo_doubts(photo, photo.view(photo.box, SIDE, SIDE).pixels, made_out, self.thresholds)
        return Perception(tuple(parcels), tuple(doubts), search.transforms)

    def _sighting(self, seen: Seen, search: Search) -> Sighting:
        box = seen.mask.box
        assert box is not None
        window = None if search.spent else suspect(seen, self.thresholds)
        damage = tuple(regions(seen, [search.look(window)] if window else [], self.thresholds))
        doubts = tuple(parcel_doubts(seen, self.thresholds, marked=bool(damage)))
        return Sighting(box, round(seen.score, 4), seen.mask, float(sigmoid(np.array(seen.severity))), damage, doubts)
