"""Finding a thing again in the next frame, by the colours at a few points on it.

Corner tracking and optical flow need texture, and a plain carton has none. Its colour and its outline are enough here.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from parcelscope.video.frames import Array
from parcelscope.video.tracking.outline import Outline

POINTS = 128
MISMATCH = 75  # the sum of differences over three colour channels at which a point counts as wholly wrong
ON_BACKGROUND = 0.35  # the added cost of a point that lands where nothing is passing
GROWTH_REWARD = 0.3  # a plain thing fits just as well when it is taken for smaller than it is, so growing is favoured
ADAPTATION = 0.15  # how far the colours move towards those of each good match

_GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2), axis=-1).reshape(-1, 2)
_SUM_OF_COLOURS = np.array([[1.0, 1.0, 1.0, 0.0]])
_SLOWER = np.array([[0.5], [0], [-0.5], [-1]])  # it may have stopped or reversed
_GROWTHS = np.array([0.94, 0.97, 1, 1.02, 1.05, 1.09, 1.14])
_NEIGHBOURS = np.stack(np.meshgrid(*[[0.0, -1.0, 1.0]] * 2), axis=-1).reshape(-1, 2)


class Match(NamedTuple):
    """How far a thing moved, how much it grew, and the share of it that does not look as it should there."""

    shift: Array
    growth: float
    mismatch: float


def layered(picture: Array, foreground: Array) -> Array:
    """What `Appearance` reads: RGB and a fourth channel, which is 255 on foreground, 128 on background, 0 outside."""
    return np.asarray(cv2.merge([*cv2.split(cv2.GaussianBlur(picture, (3, 3), 0)), foreground * 127 + 128]))


@dataclass
class Appearance:
    """`offsets` (n, 2) from a thing's centre, their `colours` (n, 4), and whether each was `foreground`."""

    offsets: Array
    colours: Array
    foreground: Array

    @classmethod
    def of(cls, pixels: Array, centre: Array, layers: Array) -> Self:
        """From a thing's pixels, as (n, 2) x, y."""
        spread = np.arange(POINTS) * 0.6180339887 % 1  # the golden ratio spreads points evenly, with no stripes
        chosen = pixels[(spread * len(pixels)).astype(int)]
        samples = layers[chosen[:, 1], chosen[:, 0]]
        return cls((chosen + 0.5 - centre).astype(np.float32), samples.astype(np.float32), samples[:, 3] > 192)

    def find(
        self, layers: Array, outline: Outline, expected: Array, reach: float, inertia: float, *, exactly: bool = True
    ) -> Match:
        """Search from coarse to fine, within `reach` of the `expected` shift, and on the way back from there.

        `inertia` is the cost of a place that is the thing's own length away from the expected one. Unless it
        is to be found `exactly`, the search ends after its first step, and does not measure growth.
        """
        centre, side = outline.centre, max(outline.side, 1)

        places = self.offsets + centre.astype(np.float32)

        def best_of(shifts: Array) -> tuple[Array, float]:
            costs = self._costs(layers, shifts.astype(np.float32)[:, None] + places)
            surprises = np.hypot(*(shifts - expected).T) * (inertia / max(side, reach))
            best = np.argmin(costs + surprises)
            return shifts[best], float(costs[best])

        shift, cost = best_of(np.concatenate([expected + reach * _GRID, expected * _SLOWER]))
        if not exactly:
            return Match(shift, 1, cost)
        step = reach / 8
        while step > 0.3:
            shift, _ = best_of(shift + step * _NEIGHBOURS)
            step /= 2

        costs = self._costs(layers, centre + shift + _GROWTHS[:, None, None] * self.offsets)
        best = int(np.argmin(costs - GROWTH_REWARD * _GROWTHS + 0.004 * (_GROWTHS != 1)))
        return Match(shift, float(_GROWTHS[best]), float(costs[best]))

    def resembles(self, pixels: Array, layers: Array) -> bool:
        """Whether these pixels have about its mean colour."""
        found = layers[pixels[:, 1], pixels[:, 0], :3].mean(axis=0)
        return bool(np.abs(found - self.colours[:, :3].mean(axis=0)).sum() < 1.5 * MISMATCH)

    def adapt(self, layers: Array, centre: Array, growth: float) -> None:
        """Follow slow changes of light and angle. Points that are covered or out of the frame keep their colour."""
        self.offsets *= growth
        samples = _sample(layers, (centre + self.offsets)[None])[0]
        change = samples - self.colours
        visible = (np.abs(change[:, :3]).sum(axis=1) < 1.5 * MISMATCH) & (samples[:, 3] > 192)
        self.colours[visible] += ADAPTATION * change[visible]

    def _costs(self, layers: Array, places: Array) -> Array:
        """From (candidates, points, 2), the mean cost of each candidate's points that are in the frame."""
        samples = _sample(layers, places)
        kinds = samples[..., 3]
        differences = cv2.absdiff(samples, cv2.repeat(self.colours.astype(np.uint8)[None], len(samples), 1))
        costs = cv2.transform(differences, _SUM_OF_COLOURS).astype(np.float32)
        costs += (self.foreground & (kinds < 160)) * np.float32(ON_BACKGROUND * MISMATCH)
        in_frame = kinds >= 127
        totals = (np.minimum(costs, MISMATCH) * in_frame).sum(axis=1) / MISMATCH
        doubt = 3  # imagined points of middling cost, so that a candidate with none in the frame is not perfect
        return np.asarray((totals + 0.5 * doubt) / (np.count_nonzero(in_frame, axis=1) + doubt))


def _sample(layers: Array, places: Array) -> Array:
    return np.asarray(cv2.remap(layers, (places - 0.5).astype(np.float32, copy=False), None, cv2.INTER_LINEAR))
