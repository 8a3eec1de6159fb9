import pytest
from fakes import scan, sighting

from parcelscope.decision.subjects import OUTSIDE, TINY

MAIN, SPECK, BESIDE = (20, 10, 120, 90), (150, 10, 160, 20), (130, 10, 190, 70)
LEFT, RIGHT = (0, 0, 0.6, 1), (0.63, 0, 1, 1)


@pytest.mark.parametrize(
    ("parcels", "zone", "backgrounds", "action"),
    [
        ([sighting(0.01, MAIN), sighting(0.3, SPECK, doubts=["Too small."])], None, [None, TINY], "release"),
        ([sighting(0.01, MAIN), sighting(0.9, SPECK)], None, [None, None], "hold"),
        ([sighting(0.01, MAIN), sighting(0.01, SPECK, ["hole"])], None, [None, None], "review"),
        ([sighting(0.01, MAIN), sighting(0.01, BESIDE), sighting(0.3, SPECK)], None, [None] * 3, "review"),
        ([sighting(0.01, (0, 0, 40, 40)), sighting(0.3, (90, 0, 95, 5))], None, [None, None], "review"),
        ([sighting(0.01, MAIN), sighting(0.9, BESIDE)], LEFT, [None, OUTSIDE], "release"),
        ([sighting(0.01, MAIN), sighting(0.01, BESIDE)], RIGHT, [OUTSIDE, None], "release"),
        ([sighting(0.9, MAIN), sighting(0.01, BESIDE)], RIGHT, [None, None], "hold"),
        ([sighting(0.01, MAIN), sighting(0.3, (105, 10, 165, 70))], LEFT, [None, None], "review"),
    ],
    ids=[
        "tiny",
        "tiny but damaged",
        "tiny but marked",
        "two large parcels: none dominates",
        "too small in the frame to dominate",
        "outside the zone",
        "large, sound and outside",
        "large, damaged and outside",
        "partly in the zone",
    ],
)
def test_background_cartons(parcels, zone, backgrounds, action):
    inspection = scan(parcels, background={"zone": zone})
    listed = inspection.photos[0].parcels
    assert [parcel.background for parcel in listed] == backgrounds
    assert all(parcel.p_severe is None and parcel.action is None for parcel in listed if parcel.background)
    assert inspection.recommendation.action == action
