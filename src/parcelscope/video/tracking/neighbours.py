"""Tracks that touch: which are one parcel followed twice, which are a parcel's fringe, and which ride beside one."""

import math

from parcelscope.video.tracking.outline import Outline
from parcelscope.video.tracking.track import COMPANY_DISTANCE, GOOD_MISMATCH, MARGIN, SURE_SCORE, Track

HOST_SIZE = 1.4  # a patch that touches a parcel with this many times its side may be a part of that parcel
FRINGE_SIZE = 0.25  # of a parcel's side: anything smaller is taken for its flap or its shadow
SIZEABLE = 0.4
DOUBLE_FRAMES = 5


def note_company(tracks: list[Track]) -> None:
    """Add the latest step to each track's way alone, or to its way beside a larger parcel."""
    parcels = [track for track in tracks if (track.recognised or track.is_passage) and not track.hidden]
    for track in tracks:
        if track.hidden:
            continue
        sure = track.best_score >= SURE_SCORE
        larger = [one for one in parcels if not sure or track.side <= FRINGE_SIZE * one.side]
        hosts = [one for one in larger if _may_be_part(track.outline, one.outline)]
        if not hosts:
            track.distance_alone += math.hypot(*track.shift)
            track.frames_alone += 1
            continue
        host = max(hosts, key=lambda one: one.outline.depth_of(track.outline.centre))
        if sure or track.side > FRINGE_SIZE * host.side:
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


def _may_be_part(patch: Outline, parcel: Outline) -> bool:
    """A small patch near a parcel may be a part of it. So may a sizeable one, unless the belt shows between them."""
    if parcel.side <= HOST_SIZE * patch.side or not patch.touches(parcel):
        return False
    gap = min(-max(one.depth_of(point) for point in other.points) for one, other in ((patch, parcel), (parcel, patch)))
    return patch.side < SIZEABLE * parcel.side or gap <= MARGIN * parcel.side + 2


def _rides_inside(track: Track, other: Track) -> bool:
    if track.velocity is None or other.velocity is None or other.side <= track.side or track.number in other.seen_with:
        return False
    same_speed = math.hypot(*(track.velocity - other.velocity)) < 0.3 * math.hypot(*other.velocity)
    return same_speed and track.outline.share_inside(other.outline) > 0.65
