"""Finding a thing again in the next frame, by the colours at a few points on it.

Corner tracking and optical flow need texture, and a plain carton has none. Its colour and its outline are enough here.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from parcelscope.video.frames import Array
from parcelscope.video.tracking import outlines

POINTS = 128
MISMATCH = 75  # the sum of differences over three colour channels at which a point counts as wholly wrong
ON_BACKGROUND = 0.35  # the added cost of a point that lands where nothing is passing
GROWTH_REWARD = 0.3  # a plain thing fits just as well when it is taken for smaller than it is, so growing is favoured
ADAPTATION = 0.15  # how far the colours move towards those of each good match

_GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2), axis=-1).reshape(-1, 2)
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
    """`offsets` (n, 2) from a thing's centre, their `colours` (n, 3), and whether each was `foreground`."""

    offsets: Array
    colours: Array
    foreground: Array

    @classmethod
    def of(cls, pixels: Array, centre: Array, layers: Array) -> Self:
        """From a thing's pixels, as (n, 2) x, y."""
        spread = np.arange(POINTS) * 0.6180339887 % 1  # the golden ratio spreads points evenly, with no stripes
        chosen = pixels[(spread * len(pixels)).astype(int)]
        samples = layers[chosen[:, 1], chosen[:, 0]]
        return cls((chosen + 0.5 - centre).astype(np.float32), samples[:, :3].astype(np.float32), samples[:, 3] > 192)

    def find(self, layers: Array, outline: Array, expected: Array, reach: float, inertia: float) -> Match:
        """Search from coarse to fine, within `reach` of the `expected` shift, and on the way back from there.

        `inertia` is the cost of a place that is the thing's own length away from the expected one.
        """
        centre, side = outlines.centre(outline), max(outlines.side(outline), 1)

        def best_of(shifts: Array) -> Array:
            costs = self._costs(layers, (centre + shifts)[:, None] + self.offsets)
            surprises = inertia * np.linalg.norm(shifts - expected, axis=1) / max(side, reach)
            return np.asarray(shifts[np.argmin(costs + surprises)])

        stopped_or_reversed = expected * np.array([0.5, 0, -0.5, -1])[:, None]
        shift = best_of(np.concatenate([expected + reach * _GRID, stopped_or_reversed]))
        step = reach / 8
        while step > 0.2:
            shift = best_of(shift + step * _NEIGHBOURS)
            step /= 2

        costs = self._costs(layers, centre + shift + _GROWTHS[:, None, None] * self.offsets)
        best = int(np.argmin(costs - GROWTH_REWARD * _GROWTHS + 0.004 * (_GROWTHS != 1)))
        return Match(shift, float(_GROWTHS[best]), float(costs[best]))

    def adapt(self, layers: Array, centre: Array, growth: float) -> None:
        """Follow slow changes of light and angle. Points that are covered or out of the frame keep their colour."""
        self.offsets *= growth
        samples = _sample(layers, (centre + self.offsets)[None])[0]
        change = samples[:, :3] - self.colours
        visible = (np.abs(change).sum(axis=1) < 1.5 * MISMATCH) & (samples[:, 3] > 192)
        self.colours[visible] += ADAPTATION * change[visible]

    def _costs(self, layers: Array, places: Array) -> Array:
        """From (candidates, points, 2), the mean cost of each candidate's points that are in the frame."""
        samples = _sample(layers, places)
        in_frame = samples[..., 3] >= 127
        costs = np.minimum(np.abs(samples[..., :3] - self.colours) @ np.full(3, 1 / MISMATCH, np.float32), 1)
        costs = np.minimum(costs + ON_BACKGROUND * (self.foreground & (samples[..., 3] < 160)), 1)
        doubt = 3  # imagined points of middling cost, so that a candidate with none in the frame is not perfect
        return np.asarray(((costs * in_frame).sum(axis=1) + 0.5 * doubt) / (in_frame.sum(axis=1) + doubt))


def _sample(layers: Array, places: Array) -> Array:
    return np.asarray(cv2.remap(layers, (places - 0.5).astype(np.float32), None, cv2.INTER_LINEAR))
