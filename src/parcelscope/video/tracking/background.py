"""What the scene looks like when nothing is passing, and where a frame differs from that."""

from collections.abc import Sequence

import cv2
import numpy as np

from parcelscope.video.frames import Array

MIN_DIFFERENCE, MAX_DIFFERENCE = 13, 70  # of 255; a pixel's own threshold lies between these
NOISE_MARGIN = 3.5  # a pixel's threshold, as a multiple of its usual difference from the background
LARGEST_NOISE = 30  # a larger difference is learnt as this, so that one passing thing blinds no pixel
LEARNING_SECONDS = 3.0
SETTLING_SECONDS = 1.5  # what stays still for this long becomes background, unless it is being followed
GHOST_EDGE = 2.0  # how much stronger the edge of something that has left is in the background than in the picture
TINT = 0.08  # the most that a shadow shifts one colour channel against another

_SPECK = np.ones((3, 3), np.uint8)


class Background:
    """A running mean of the scene, with a threshold for each pixel.

    Rollers, a patterned belt or a flickering light raise the thresholds of their own pixels only. Masks are of 0 and 1.
    """

    def __init__(self, first_pictures: Sequence[Array]) -> None:
        """Starts from the median of some pictures, so that parcels which move through them leave no trace."""
        median = np.sort(np.stack(first_pictures), axis=0)[len(first_pictures) // 2]
        differences = np.stack([difference(picture, median) for picture in first_pictures])
        self._mean = median.astype(np.float32)
        # A pixel that a belt's pattern crosses changes again and again. One that a parcel crosses changes twice.
        flips = np.diff(differences > MIN_DIFFERENCE, axis=0).sum(axis=0, dtype=np.float32)
        usual = np.sort(differences, axis=0)[len(differences) // 2]
        patterned = cv2.blur(flips, (9, 9)) > 3
        self._noise = np.where(patterned, np.minimum(differences, LARGEST_NOISE).mean(axis=0) * 1.3, usual).astype(
            np.float32
        )
        self._still_seconds = np.zeros_like(self._noise)
        self._expected = median  # the mean, at the latest picture's exposure
        self._difference = differences[0]

    def foreground(self, picture: Array) -> Array:
        """Where `picture` differs from the background. A change in exposure does not count."""
        gain = np.median((picture[4::12, 4::12, 1] + 8.0) / (self._mean[4::12, 4::12, 1] + 8))
        self._expected = cv2.convertScaleAbs(self._mean, alpha=float(gain))
        self._difference = difference(picture, self._expected)
        threshold = np.clip(NOISE_MARGIN * self._noise, MIN_DIFFERENCE, MAX_DIFFERENCE)
        return np.asarray(self._difference > threshold).view(np.uint8)

    def is_only_relit(self, picture: Array, pixels: Array, brightness: tuple[float, float]) -> bool:
        """Whether most of these pixels have the background's colour, at a `brightness` in this range."""
        columns, rows = pixels[:: len(pixels) // 200 + 1].T
        ratio = (picture[rows, columns] + 8.0) / (self._expected[rows, columns] + 8.0)  # (pixels, 3)
        darkest, brightest = ratio.min(axis=1), ratio.max(axis=1)
        relit = (darkest > brightness[0]) & (brightest < brightness[1]) & (brightest - darkest < TINT)
        return bool(relit.mean() > 0.55)

    def forget_if_gone(self, picture: Array, pixels: Array) -> bool:
        """Take these pixels into the background if they differ only because something has left, and say if so.

        The patch's edge is then in the background, and not in the picture.
        """
        left, top, width, height = cv2.boundingRect(pixels.astype(np.int32))
        area = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        patch = np.zeros(picture.shape[:2], np.uint8)
        patch[pixels[:, 1], pixels[:, 0]] = 1
        rim = cv2.morphologyEx(patch[area], cv2.MORPH_GRADIENT, _SPECK)
        now, before = (
            sum(cv2.mean(cv2.morphologyEx(one[area], cv2.MORPH_GRADIENT, _SPECK), rim))
            for one in (picture, self._expected)
        )
        if before <= GHOST_EDGE * now:
            return False
        cv2.accumulateWeighted(picture, self._mean, 1, cv2.dilate(patch, _SPECK))
        return True

    def learn_noise(self, things: Array, seconds: float) -> None:
        """Learn how much the picture last given to `foreground` differed, except where `things` are."""
        rate = min(seconds / LEARNING_SECONDS, 1)
        cv2.accumulateWeighted(np.minimum(self._difference, LARGEST_NOISE), self._noise, rate, 1 - things)

    def learn(self, picture: Array, changed: Array, followed: Array, seconds: float) -> None:
        """Learn from a picture that stood for so many `seconds`, except where something is being `followed`."""
        free = 1 - followed
        cv2.accumulateWeighted(picture, self._mean, min(seconds / LEARNING_SECONDS, 1), free)
        self._still_seconds += seconds
        self._still_seconds *= free > changed
        cv2.accumulateWeighted(picture, self._mean, 1, (self._still_seconds > SETTLING_SECONDS).view(np.uint8))


def difference(one: Array, other: Array) -> Array:
    """For each pixel, the largest difference in any colour channel."""
    red, green, blue = cv2.split(cv2.absdiff(one, other))
    return np.asarray(cv2.max(cv2.max(red, green), blue))


def changes(picture: Array, earlier: Array) -> Array:
    return np.asarray(difference(picture, earlier) > MIN_DIFFERENCE).view(np.uint8)


def blobs(mask: Array, min_area: float) -> list[Array]:
    """The pixels of each solid patch in a mask, as (n, 2) x, y; largest first. Specks and thin lines are left out."""
    solid = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SPECK), cv2.MORPH_CLOSE, _SPECK, iterations=2)
    if cv2.countNonZero(solid) < min_area:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    found = []
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= min_area) + 1:
        left, top, width, height = stats[label, :4]
        inside = labels[top : top + height, left : left + width] == label
        found.append(cv2.findNonZero(inside.view(np.uint8)).reshape(-1, 2) + np.array([left, top]))
    return sorted(found, key=len, reverse=True)
