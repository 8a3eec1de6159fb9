"""Tracks that touch: which are one parcel followed twice, which are a parcel's fringe, and which ride beside one."""

import math

import cv2
import numpy as np

from parcelscope.video.frames import Array
from parcelscope.video.tracking import outlines
from parcelscope.video.tracking.track import COMPANY_DISTANCE, GOOD_MISMATCH, SURE_SCORE, Track

HOST_SIZE = 1.4  # a patch that touches a parcel with this many times its side may be a part of that parcel
FRINGE_SIZE = 0.25  # of a parcel's side: anything smaller is taken for its flap or its shadow
DOUBLE_FRAMES = 5


def touch(thing: Array, parcel: Array) -> bool:
    return outlines.shared_area(outlines.scaled(thing, 1.2), outlines.scaled(parcel, 1.3)) > 0


def note_company(tracks: list[Track]) -> None:
    """Add the latest step to each track's way alone, or to its way beside a larger parcel."""
    parcels = [track for track in tracks if track.recognised and not track.hidden]
    for track in tracks:
        if track.hidden or track.best_score >= SURE_SCORE:
            continue
        hosts = [one for one in parcels if one.side > HOST_SIZE * track.side and touch(track.outline, one.outline)]
        if not hosts:
            track.distance_alone += math.hypot(*track.shift)
            track.frames_alone += 1
            continue
        centre = outlines.centre(track.outline)
        host = max(hosts, key=lambda one: cv2.pointPolygonTest(one.outline.astype(np.float32), centre.tolist(), True))
        if track.side > FRINGE_SIZE * host.side:
            track.distance_beside += math.hypot(*track.shift)
            if track.distance_beside > COMPANY_DISTANCE:
                host.company.add(track)


def without_doubles(tracks: list[Track]) -> list[Track]:
    """Leave out each parcel that rides inside another's outline, unless the model has seen them to be two."""
    parcels = [track for track in tracks if track.recognised and track.mismatch < GOOD_MISMATCH]
    for track in parcels:
        inside = any(_rides_inside(track, other) for other in parcels if other is not track)
        track.frames_inside = track.frames_inside + 1 if inside else 0
    return [track for track in tracks if track.frames_inside < DOUBLE_FRAMES]


def _rides_inside(track: Track, other: Track) -> bool:
    if track.velocity is None or other.velocity is None or other.side <= track.side or track.number in other.seen_with:
        return False
    same_speed = np.linalg.norm(track.velocity - other.velocity) < 0.3 * np.linalg.norm(other.velocity)
    return bool(same_speed) and outlines.share_inside(track.outline, other.outline) > 0.65
