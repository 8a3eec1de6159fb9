"""Which track each parcel that the model has outlined belongs to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parcelscope.evidence import Sighting
from parcelscope.video.frames import Array, Frame
from parcelscope.video.tracking.outline import Outline, painted
from parcelscope.video.tracking.track import GOOD_MISMATCH, MARGIN, SURE_SCORE, Track
from parcelscope.video.tracking.tracker import MIN_BLOB_AREA, Tracker

MIN_SCORE = 0.25  # a faint find is worth following, because its motion backs it up
SAME_IOU = 0.35
MOSTLY = 0.7  # with this share inside another outline, an outline is a part of that one
SPLIT_AREA = 0.6  # a track that keeps less than this share of its area was more than one thing


class Find(NamedTuple):
    """A sighting in the tracker's pixels."""

    outline: Outline
    pixels: Array
    score: float


def assign(sightings: Sequence[Sighting], tracker: Tracker, frame: Frame, window: Outline) -> None:
    """Give each moving parcel of one look to its track, or to a new one."""
    finds = [find for sighting in sightings if (find := _moving_find(sighting, tracker, frame))]
    parcels = [track for track in tracker.tracks if track.recognised]
    pairs = zip(finds, _pair_up(finds, parcels, window), strict=True)
    outlined = [track for find, known in pairs if (track := _give(find, known, tracker, frame.seconds))]
    for track in outlined:
        track.seen_with = {other.number for other in outlined if other.score >= SURE_SCORE}
    tracker.explain_foreground()


def _moving_find(sighting: Sighting, tracker: Tracker, frame: Frame) -> Find | None:
    """None if the sighting is too faint, outside the zone, or part of the scene."""
    if sighting.score < MIN_SCORE:
        return None
    low, high = np.reshape(sighting.box, (2, 2)) / frame.scale
    columns, rows = map(np.arange, np.maximum(low, 0).astype(int), np.minimum(high, tracker.shape[1::-1]).astype(int))
    scale_x, scale_y = frame.scale
    inside = sighting.mask.sample(((rows + 0.5) * scale_y).astype(int), ((columns + 0.5) * scale_x).astype(int))
    if np.count_nonzero(inside) < MIN_BLOB_AREA:
        return None
    pixels = np.argwhere(inside)[:, ::-1] + (columns[0], rows[0])
    outline = Outline.around_pixels(pixels)
    foreground, changed = (mask[pixels[:, 1], pixels[:, 0]].mean() for mask in (tracker.foreground, tracker.changed))
    moves = foreground > 0.6 or (sighting.score >= SURE_SCORE and (foreground > 0.25 or changed > 0.1))
    return Find(outline, pixels, sighting.score) if moves and outline.overlap(tracker.zone) > 0.25 else None


def _pair_up(finds: list[Find], parcels: list[Track], window: Outline) -> list[Track | None]:
    """For each find, the recognised track that it is, if any. The likeliest pairs are made first."""
    pairs = [(_likeness(find, track, window), number, track) for number, find in enumerate(finds) for track in parcels]
    paired: list[Track | None] = [None] * len(finds)
    for likeness, number, track in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness > 0 and paired[number] is None and track not in paired:
            paired[number] = track
    return paired


def _likeness(find: Find, track: Track, window: Outline) -> float:
    found, known = find.outline, track.outline
    iou = found.iou(known)
    if iou >= SAME_IOU:
        return iou
    was_a_part = known.share_inside(found) > 0.6 and found.side < 2.5 * known.side
    was_two = find.score >= SURE_SCORE and found.share_inside(known) > 0.6 and known.share_inside(window) > 0.95
    if was_a_part or was_two:
        return 0.1 + iou / 2
    near = math.hypot(*(known.centre - found.centre)) < found.side
    was_hidden = track.mismatch > GOOD_MISMATCH and near and 0.6 < known.side / found.side < 1.5
    return 0.05 if was_hidden else 0


def _give(find: Find, track: Track | None, tracker: Tracker, seconds: float) -> Track | None:
    """Give the find's outline to `track`, or to a new one. Returns None if the find is better left unused."""
    if track not in tracker.tracks:
        track = None  # it turned out to be part of a parcel that this look found first
    parcels = [one for one in tracker.tracks if one.recognised and not one.hidden]
    patches = [one for one in tracker.tracks if not one.recognised and one.outline.overlap(find.outline) >= 0.2]
    patch = max(patches, key=lambda one: one.outline.shared_area(find.outline), default=None)

    if sum(one.score >= SURE_SCORE and one.outline.share_inside(find.outline) > MOSTLY for one in parcels) > 1:
        return None  # parcels that were clearly seen apart now touch
    known = track or patch
    if find.outline.is_cut(tracker.shape, known.position if known else None):
        return None  # the outline of a part would not fit the whole
    hosts = [one for one in tracker.tracks if one.recognised and find.outline.share_inside(one.outline) > MOSTLY]
    if any(find.outline.side <= 0.87 * host.side and _is_partly_hidden(host, tracker) for host in hosts):
        return None  # a piece that shows beside a post
    if track is None:
        if find.score < SURE_SCORE and any(not host.hidden for host in hosts):
            return None  # a label or a flap
        track = _new_parcel(find, patch, tracker, seconds)
    elif find.score < min(SURE_SCORE, track.score) and track.mismatch < GOOD_MISMATCH:
        return None  # the track has a better outline

    if track.recognised and (track.hidden or find.outline.iou(track.outline) < SAME_IOU):
        track.found_again = seconds
    track.splits += find.outline.area < SPLIT_AREA * track.outline.area
    track.reshape(find.outline, find.pixels, tracker.layers, seconds)
    track.score, track.best_score = find.score, max(track.best_score, find.score)
    track.note_look()
    for other in list(tracker.tracks):
        if other is not track and other.score < SURE_SCORE and other.outline.share_inside(find.outline) > MOSTLY:
            other.distance_beside = 0  # it was a part of this parcel
            tracker.tracks.remove(other)
    return track


def _is_partly_hidden(track: Track, tracker: Tracker) -> bool:
    """Whether something that stands still covers a part of a sure parcel."""
    looks_covered = track.mismatch > 0.15 and track.outline.share_marked(tracker.foreground) < 0.85
    return track.score >= SURE_SCORE and looks_covered


def _new_parcel(find: Find, patch: Track | None, tracker: Tracker, seconds: float) -> Track:
    """A parcel takes over the past of the patch that it was found in. What is left of the patch starts afresh."""
    if patch is None:
        return tracker.begin(find.outline, find.pixels)
    start = patch.start
    if patch.splits and patch.velocity is not None:  # the patch began with a parcel that came in ahead of this one
        start = max(start, seconds - _seconds_in_view(find.outline, patch.velocity, tracker.zone))
    if patch.outline.share_inside(find.outline) > SPLIT_AREA:
        patch.start = start
        return patch

    track = tracker.begin(find.outline, find.pixels)
    track.start, track.interrupted, track.velocity = start, patch.interrupted, patch.velocity
    track.origin, track.position, track.travelled = patch.origin, patch.position, patch.travelled
    if find.outline.area > 0.25 * patch.outline.area:  # a scrap of the patch did not come that way by itself
        track.distance_alone, track.frames_alone = patch.distance_alone, patch.frames_alone
    track.born_beside = patch.born_beside
    rest = painted([patch.outline], tracker.shape) > painted([find.outline], tracker.shape, MARGIN)
    patch.origin = np.argwhere(rest).mean(axis=0)[::-1] if rest.any() else patch.outline.centre
    patch.travelled = patch.distance_alone = patch.distance_beside = patch.frames_alone = 0
    patch.splits += 1
    return track


def _seconds_in_view(outline: Outline, velocity: Array, zone: Outline) -> float:
    """How long ago an outline's leading edge entered the zone, if it has kept this velocity."""
    axis = int(np.argmax(np.abs(velocity)))
    direction = np.sign(velocity[axis])
    distance = (outline.points[:, axis] * direction).max() - (zone.points[:, axis] * direction).min()
    return float(distance / max(abs(velocity[axis]), 1e-6))
