"""Which of a parcel's frames count."""

import av
import pytest
from fakes import IDENTITY, blank, sighting
from hypothesis import given
from hypothesis import strategies as st

from parcelscope.decision import Assessor, Policy, recommend
from parcelscope.evidence import Perception
from parcelscope.geometry import Box
from parcelscope.perception.doubts import MAYBE_TORN
from parcelscope.video.frames import FrameMaker
from parcelscope.video.judging import Judge
from parcelscope.video.shots import Shot
from parcelscope.video.tracking.outline import Outline

BOX = Box(20, 10, 120, 90)
SEEN = {
    "clean": sighting(0.01),
    "borderline": sighting(0.08),
    "torn": sighting(0.01, kinds=["tear"]),
    "crushed": sighting(0.95, kinds=["crush"]),
    "blurred": sighting(0.2, doubts=["It is too blurred."]),
    "unexplained": sighting(0.6, doubts=["It may be damaged."]),
    "maybe-torn": sighting(0.1, doubts=[MAYBE_TORN]),
    "half": sighting(0.01, box=(20, 10, 60, 90)),
}


class InTurn:
    def __init__(self, names):
        self.left, self.shown = list(names), []

    def examine(self, photo, boxes):
        self.shown.append(self.left.pop(0))
        return Perception((SEEN[self.shown[-1]],))


def judged(model, found_again=None, **policy):
    pictures = (av.VideoFrame.from_ndarray(blank(10 * n), format="rgb24") for n in range(len(model.left)))
    frames = [FrameMaker().make(picture, n) for n, picture in enumerate(pictures)]
    assessor = Assessor(Policy(**policy), IDENTITY)
    shots = [Shot(frame, Outline(BOX.corners), BOX, 0.9, whole=True, quality=1) for frame in frames]
    records = [frame.record for frame in Judge(model, assessor, "belt").frames(shots, (), found_again)]
    return recommend(records, assessor.assess_scan(records), assessor.policy).action


@pytest.mark.parametrize(
    ("frames", "action"),
    [
        ("blurred clean", "release"),
        ("clean borderline clean", "release"),
        ("clean borderline", "review"),
        ("clean unexplained", "review"),
        ("maybe-torn maybe-torn clean", "review"),
        ("clean maybe-torn clean", "release"),
        ("clean clean torn", "review"),
        ("clean blurred clean crushed", "hold"),
        ("blurred blurred", "review"),
        ("half half", "review"),
    ],
)
def test_frames_add_up(frames, action):
    assert judged(InTurn(frames.split())) == action


def test_a_parcel_that_was_lost_needs_a_frame_from_after_it_was_found():
    assert judged(InTurn(["clean"] * 3), found_again=1.5) == "release"
    assert judged(InTurn(["clean"] * 3), found_again=2.5) == "review"


def test_as_many_frames_are_judged_as_the_policy_asks_for():
    assert judged(InTurn(["clean"] * 6), min_views_for_release=5) == "release"


@given(st.lists(st.sampled_from(sorted(SEEN)), min_size=1, max_size=6))
def test_a_release_has_a_clean_frame_and_no_clearly_damaged_one(frames):
    action = judged(model := InTurn(frames))
    earned = "clean" in model.shown and not {"torn", "crushed"} & set(model.shown)
    assert earned or action != "release"
