"""The few frames that show one parcel best."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from parcelscope.geometry import Box
from parcelscope.video.frames import SMALL_SIDE, Frame
from parcelscope.video.tracking.outline import Outline
from parcelscope.video.tracking.track import Track

STRETCH = SMALL_SIDE / 6  # one shot is kept for each stretch of a parcel's way, since each shows it from another angle
MOST_SHOTS = 6
DETAIL_SIDE = 128  # about the size at which the model sees a parcel


@dataclass(frozen=True, eq=False)
class Shot:
    """A parcel in one frame.

    Attributes:
        outline, box: Where it is, in pixels of the upright frame. The box is cut to the frame.
        score: The model's confidence that it is a parcel, or 0 if it had not been recognised by then.
        whole: Whether it had fully come in, and not begun to leave.
        quality: Ranks the shots of one parcel: higher where it is near, sharp and uncovered.
    """

    frame: Frame
    outline: Outline
    box: Box
    score: float
    whole: bool
    quality: float

    @property
    def usable(self) -> bool:
        return self.whole and not self.frame.damaged

    @property
    def rank(self) -> tuple[bool, float]:
        return self.usable, self.quality


@dataclass
class Shots:
    """The best shots of one track. They hold their frames in memory, so there are never more than `MOST_SHOTS`."""

    _by_stretch: dict[tuple[int, ...], Shot] = field(default_factory=dict)

    def best_first(self) -> list[Shot]:
        return sorted(self._by_stretch.values(), key=lambda shot: shot.rank, reverse=True)

    def offer(self, frame: Frame, track: Track, others: list[Track]) -> None:
        """Keep this frame if it is the best so far on its stretch."""
        outline = Outline(track.outline.points * frame.scale)
        box = outline.box & Box(0, 0, *frame.size)
        if box is None or min(box.width, box.height) < 4:
            return
        covered = sum(track.outline.share_inside(other.outline) for other in others if other is not track)
        quality = _detail(frame, outline) * max(1 - 2 * covered, 0.2) * (1 - track.mismatch)
        if not track.recognised:
            quality *= 0.6  # its box is only that of a moving patch
        if track.outline.is_cut(frame.small.shape):
            quality *= 0.7
        whole = not track.is_partly_out(frame.small.shape)
        shot = Shot(frame, outline, box, track.score, whole, quality if whole else box.area)

        stretch = tuple(np.round(track.position / STRETCH).astype(int))
        rival = self._by_stretch.get(stretch)
        if rival is None or shot.rank > rival.rank:
            self._by_stretch[stretch] = shot
        if len(self._by_stretch) > MOST_SHOTS:
            del self._by_stretch[min(self._by_stretch, key=lambda key: self._by_stretch[key].rank)]


def _detail(frame: Frame, outline: Outline) -> float:
    """The strength of fine edges at a fixed size. Blur weakens them, and so does enlarging a distant parcel."""
    box = outline.scaled(1.15).box & Box(0, 0, *frame.size)  # a plain parcel has only its outer edges
    assert box is not None
    left, top, right, bottom = map(int, box)
    stride = max(int(min(box.width, box.height)) // (2 * DETAIL_SIDE), 1)
    crop = np.ascontiguousarray(frame.grey()[top:bottom:stride, left:right:stride])
    fitted = cv2.resize(crop, (DETAIL_SIDE, DETAIL_SIDE), interpolation=cv2.INTER_LINEAR)
    edges = cv2.Laplacian(cv2.GaussianBlur(fitted, (3, 3), 0), cv2.CV_16S, ksize=3)
    return float(cv2.norm(edges, cv2.NORM_L2)) / DETAIL_SIDE
