"""Which cartons an inspection is about, and which are only in the picture."""

from collections.abc import Callable, Sequence

from parcelscope.decision.policy import Background
from parcelscope.evidence import Sighting
from parcelscope.geometry import Box

OUTSIDE = "outside the station's zone"
TINY = "tiny beside the main parcel"

ZONE_OVERLAP = 0.1  # as a share of the carton or the zone, whichever is smaller
DOMINANT_SHARE = 0.1  # a parcel with this share of the frame is clearly the photo's subject


def background_reasons(
    parcels: Sequence[Sighting], frame: Box, rules: Background, looks_damaged: Callable[[Sighting], bool]
) -> list[str | None]:
    """For each parcel, why it is background, or None if it is a subject.

    One photo cannot tell small from far away, so size never sets aside a carton that looks damaged. The zone does,
    since the site drew it, unless the damaged carton is the nearer one: at least as large as every parcel inside.
    """
    inside = [_in_zone(parcel.box, frame, rules) for parcel in parcels]
    areas = [parcel.box.area for parcel, within in zip(parcels, inside, strict=True) if within]
    largest = max(areas, default=0.0)
    tiny = rules.tiny_share * largest
    one_dominant = largest >= DOMINANT_SHARE * frame.area and sum(area >= tiny for area in areas) == 1

    def reason(parcel: Sighting, within: bool) -> str | None:
        if not within:
            return None if areas and parcel.box.area >= largest and looks_damaged(parcel) else OUTSIDE
        return TINY if one_dominant and parcel.box.area < tiny and not looks_damaged(parcel) else None

    return list(map(reason, parcels, inside))


def _in_zone(box: Box, frame: Box, rules: Background) -> bool:
    if rules.zone is None:
        return True
    zone = Box.around(Box(*rules.zone).corners * (frame.width, frame.height))
    shared = box & zone
    return shared is not None and shared.area >= ZONE_OVERLAP * min(box.area, zone.area)
