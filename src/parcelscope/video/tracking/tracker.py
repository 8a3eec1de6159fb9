"""Following everything that moves through the zone, from frame to frame, with no network."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from parcelscope.geometry import Box
from parcelscope.video.frames import Array
from parcelscope.video.tracking import neighbours
from parcelscope.video.tracking.appearance import Appearance, layered
from parcelscope.video.tracking.background import SETTLING_SECONDS, Background, blobs, changes
from parcelscope.video.tracking.outline import Outline, painted
from parcelscope.video.tracking.track import FASTEST, MARGIN, MOVED, Track

MIN_BLOB_AREA = 30  # pixels
MIN_CHANGE_AREA = 12  # with fewer changed pixels than this, nothing has happened
LONGEST_HIDDEN = 1.5  # seconds
LEFT_ZONE = 0.08  # the share of a thing that may still be in the zone when it has left
SAME_LOOK = 0.25  # how much worse than before a parcel may match, and still be the same one
SHADOW, MARKING = (0.5, 0.97), (0.4, 2.5)  # their brightness, as multiples of the belt's
SEAM_ELONGATION = 6  # a strip this narrow, in the belt's own colour, is a seam or a cleat
MOST_TRACKS = 60


class Tracker:
    """Call `update` with each picture. `tracks` are the things in view.

    Attributes:
        zone: The outline of the part of the picture that is watched.
        layers, foreground, changed: The latest picture as `Appearance` reads it, and its masks.
    """

    def __init__(self, first_pictures: Sequence[Array], zone: Box) -> None:
        """`zone` is in shares of the picture's width and height."""
        self._background = Background(first_pictures)
        self._picture, self._seconds = first_pictures[0], -np.inf
        self.shape = self._picture.shape
        self.zone = Outline(zone.corners * self.shape[1::-1])
        self._in_zone = painted([self.zone], self.shape)
        self.foreground = self.changed = np.zeros_like(self._in_zone)
        self.layers = layered(self._picture, self.foreground)
        self.tracks: list[Track] = []
        self._unlike_the_belt: list[Outline] = []
        self._numbers = count(1)

    def is_unchanged(self, picture: Array) -> bool:
        """Whether `picture` shows nothing new in the zone since the last update."""
        return int(np.count_nonzero(changes(picture, self._picture) & self._in_zone)) < MIN_CHANGE_AREA

    def continues(self, picture: Array, step: float) -> bool | None:
        """Whether `picture` shows every parcel within one `step` of where it was. None if none is in view."""
        parcels = [track for track in self.tracks if track.is_passage and track.recognised and not track.hidden]
        layers = layered(picture, self._background.foreground(picture))
        matches = (track.appearance.find(layers, track.outline, np.zeros(2), FASTEST * step, 0) for track in parcels)
        worsening = [match.mismatch - track.mismatch for match, track in zip(matches, parcels, strict=True)]
        return max(worsening) < SAME_LOOK if parcels else None

    def update(self, picture: Array, seconds: float, step: float) -> list[Track]:
        """Follow each track into `picture`, over a `step` of so many seconds. Returns the tracks that have ended."""
        self.changed = changes(picture, self._picture) & self._in_zone
        self.foreground = self._background.foreground(picture)
        self.layers = layered(picture, self.foreground)
        elapsed, self._picture, self._seconds = min(seconds - self._seconds, SETTLING_SECONDS / 2), picture, seconds

        for track in self.tracks:
            track.follow(self.layers, step)
            if track.recognised and not track.hidden:
                track.last_seen = seconds
        self.explain_foreground(step)
        self.tracks = neighbours.without_doubles(self.tracks)
        neighbours.note_company(self.tracks)
        ended = [track for track in self.tracks if self._has_ended(track)]
        self.tracks = [track for track in self.tracks if track not in ended]

        followed = [track.outline for track in self.tracks if self._keeps_out_of_background(track)]
        self._background.learn(picture, self.changed, painted(followed, self.shape, MARGIN), elapsed)
        if np.count_nonzero(self.changed) >= MIN_CHANGE_AREA:  # a belt's pattern is remembered while the belt stands
            self._background.learn_noise(painted(self._unlike_the_belt, self.shape, MARGIN), step)
        return ended

    def explain_foreground(self, step: float | None = None) -> None:
        """Give each patch of foreground that is no recognised parcel to an unrecognised track, or to a new one.

        `step` is given if the tracks have just been moved on by that many seconds.
        """
        parcels = [track.outline for track in self.tracks if track.recognised and not track.hidden]
        covered = painted(parcels, self.shape, MARGIN)
        self._unlike_the_belt = list(parcels)
        waiting = [track for track in self.tracks if not track.recognised or track.hidden]
        for pixels in blobs(self.foreground & self._in_zone & (1 - covered), MIN_BLOB_AREA):
            outline = Outline.around_pixels(pixels)
            claimants = [track for track in waiting if track.outline.overlap(outline) > 0.3]
            beside = any(outline.touches(parcel) for parcel in parcels)
            # A grey parcel on a grey belt looks like a shadow, so a shadow must also have lain against a parcel.
            may_be_shadow = beside or (claimants and all(track.born_beside for track in claimants))
            if may_be_shadow and self._background.is_only_relit(self._picture, pixels, SHADOW):
                continue
            if not self._background.is_only_relit(self._picture, pixels, MARKING):
                self._unlike_the_belt.append(outline)
            elif outline.elongation() > SEAM_ELONGATION:
                continue
            stays = any(track.outline.shifted(-track.shift).iou(outline) > 0.9 for track in claimants)
            if stays and self._background.forget_if_gone(self._picture, pixels):
                continue
            waiting = [track for track in waiting if track not in claimants]
            if step and len(claimants) == 1 and not claimants[0].recognised:
                claimants[0].correct_motion(outline, self.shape, step)
            if claimants:
                self._give(claimants, outline, pixels)
            elif len(self.tracks) < MOST_TRACKS:
                self.begin(outline, pixels).born_beside = beside and not self._is_entering(outline)
        for track in waiting:
            track.hidden = True

    def begin(self, outline: Outline, pixels: Array) -> Track:
        centre = outline.centre
        appearance = Appearance.of(pixels, centre, self.layers)
        self.tracks.append(Track(next(self._numbers), outline, appearance, self._seconds, self._seconds, centre))
        return self.tracks[-1]

    def unexplained_change(self) -> int:
        """How many pixels changed outside every track."""
        covered = painted([track.outline for track in self.tracks], self.shape, 3 * MARGIN)
        return int(np.count_nonzero(self.changed > covered))

    def _give(self, claimants: list[Track], outline: Outline, pixels: Array) -> None:
        """A patch goes to a lost parcel of about its size, or else to the unrecognised track that has come farthest."""
        patches = [track for track in claimants if not track.recognised]
        lost = [track for track in claimants if track.recognised and 0.7 < outline.side / track.side < 1.8]
        lost = [track for track in lost if track.appearance.resembles(pixels, self.layers)]
        if not lost and not patches:
            alike = [track for track in claimants if track.appearance.resembles(pixels, self.layers)]
            is_emerging = any(outline.share_inside(track.outline) > 0.7 for track in alike)
            if not is_emerging:
                self.begin(outline, pixels).born_beside = True
            return
        kept = max(lost or patches, key=lambda track: track.travelled)
        kept.interrupted = any(track.interrupted for track in [kept, *patches])
        if lost:
            kept.score, kept.looked_at, kept.found_again = 0, None, self._seconds
        kept.reshape(outline, pixels, self.layers, self._seconds)
        self.tracks = [track for track in self.tracks if track is kept or track not in patches]

    def _is_entering(self, outline: Outline) -> bool:
        """Whether a new patch lies at the zone's edge, and behind each parcel that it touches."""
        at_edge = outline.scaled(1.2).share_inside(self.zone) < 0.99
        hosts = [track for track in self.tracks if track.recognised and outline.touches(track.outline)]
        return at_edge and all(np.dot(outline.centre - host.outline.centre, host.position) < 0 for host in hosts)

    def _has_ended(self, track: Track) -> bool:
        unseen = self._seconds - track.last_seen
        if track.travelled < MOVED:
            stands_still = track.recognised and self._seconds - track.start > SETTLING_SECONDS
            if unseen > 0 or (stands_still and track.outline.share_marked(self.foreground) < 0.2):
                return True
        in_zone = track.outline.shared_area(self.zone)
        if in_zone < LEFT_ZONE * min(track.outline.area, self.zone.area):
            return True
        at_the_edge = track.outline.is_cut(self.shape) and in_zone < 0.5 * track.outline.area
        return unseen > LONGEST_HIDDEN or (track.hidden and at_the_edge)

    def _keeps_out_of_background(self, track: Track) -> bool:
        if track.hidden:
            return False
        if not track.recognised and track.outline.area > 0.6 * self.zone.area:
            return False  # a change of light, or the belt's own pattern
        return track.travelled >= MOVED or self._seconds - track.start < SETTLING_SECONDS
