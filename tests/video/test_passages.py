"""Each parcel on a drawn belt gets one record, with the right result."""

import cv2
import numpy as np
import pytest
from belts import BLUE, BLURRED, FPS, PALE, Rider, belt_inspector, carton, film, steady, write_video

from parcelscope import inspect_video
from parcelscope.video import judging
from parcelscope.video.files import VideoFile
from parcelscope.video.inspecting import passages_in
from parcelscope.video.passages import Gap

SOUND, DAMAGED = carton(), carton(damaged=True)
THREE = [Rider(SOUND, -0.2), Rider(DAMAGED, -0.6, 0.4), Rider(SOUND, -1.0, 0.6)]
ONE = [Rider(SOUND, -0.2)]


@pytest.fixture
def inspect(tmp_path):
    def run(frames, seconds=None, inspector=None, **options):
        video = write_video(tmp_path / "belt.mp4", frames, seconds, **options)
        return list(inspect_video(video, inspector or belt_inspector()))

    return run


def actions(records):
    return [record.recommendation.action for record in records]


def doubts(record):
    return {doubt for photo in record.photos for doubt in (*photo.doubts, *photo.parcels[0].doubts)}


@pytest.mark.parametrize("speed", [0.008, 0.06])
@pytest.mark.parametrize("view", [{}, {"from_side": True}, {"patterned": True}], ids=str)
def test_each_parcel_has_one_record(inspect, speed, view):
    assert actions(inspect(film(THREE, steady(2.4, speed), **view))) == ["release", "hold", "release"]


def test_a_record_says_when_its_parcel_passed_and_holds_no_neighbour(inspect):
    records = inspect(film(THREE, steady(2.3)))
    for record, rider in zip(records, THREE, strict=True):
        entered, left = ((edge - rider.start) / 0.025 / FPS for edge in (-0.1, 1.1))
        assert record.passage.source == "belt.mp4"
        assert (record.passage.start_seconds, record.passage.end_seconds) == pytest.approx((entered, left), abs=0.16)
        assert len({photo.sha256 for photo in record.photos}) in (2, 3)
        assert [len(photo.parcels) for photo in record.photos] == [1] * len(record.photos)


def test_a_parcel_that_stops_and_reverses_stays_one(inspect):
    travel = steady(0.8) + [0.8] * 5 * FPS + steady(0.4, start=0.4)[::-1] + steady(1.1, start=0.4)
    assert actions(inspect(film(ONE, travel))) == ["release"]


def test_a_parcel_that_stood_in_view_from_the_start_has_one_record(inspect):
    assert actions(inspect(film([Rider(SOUND, 0.3)], [0] * 3 * FPS + steady(1.0)))) == ["release"]


def test_parcels_that_touch_stay_apart(inspect):
    train = [Rider(SOUND, -0.2), Rider(carton(PALE, damaged=True), -0.403), Rider(SOUND, -0.606)]
    assert actions(inspect(film(train, steady(1.9)))) == ["release", "hold", "release"]


@pytest.mark.parametrize("post", [(0.48, 0.53), (0.4, 0.68)])
def test_a_parcel_that_is_hidden_for_a_moment_stays_one(inspect, post):
    assert actions(inspect(film(THREE, steady(2.3), posts=[post]))) == ["release", "hold", "release"]


def test_a_stack_behind_the_belt_is_no_passage(inspect):
    stack = [Rider(carton(PALE, damaged=True), 0.5, 0.25), Rider(carton(PALE), 0.8, 0.15)]
    assert actions(inspect(film(ONE, steady(1.5), scenery=stack))) == ["release"]


def test_the_network_does_not_run_while_nothing_changes(inspect):
    inspector = belt_inspector()
    assert inspect(film([], [0] * 4 * FPS, scenery=[Rider(SOUND, 0.5)]), inspector=inspector) == []
    assert inspector.model.looks == 0


def test_a_change_of_light_is_no_passage(inspect):
    frames = film(ONE, [0] * 80 + steady(1.5))
    dimmed = (cv2.convertScaleAbs(frame, alpha=0.6 if 45 < n < 70 else 1) for n, frame in enumerate(frames))
    assert actions(inspect(dimmed)) == ["release"]


def test_something_that_is_not_recognised_goes_to_a_person(inspect):
    (record,) = inspect(film([Rider(carton(BLUE), -0.2)], steady(1.5)))
    assert (record.recommendation.action, record.assessment.p_severe) == ("review", None)
    assert judging.NOT_RECOGNISED in doubts(record)


@pytest.mark.parametrize("size", [(130, 100), (50, 50)])
def test_something_unknown_that_touches_a_parcel_is_not_lost(inspect, size):
    behind = Rider(carton(BLUE, size), -0.2 - (130 + size[0]) / 2 / 640)
    assert "review" in actions(inspect(film([*ONE, behind], steady(1.7))))


def test_a_tiny_parcel_that_stays_against_a_large_one_shares_its_record(inspect):
    flap = Rider(carton(PALE, (32, 32)), -0.2, 0.5 - (90 + 16) / 360)
    (record,) = inspect(film([Rider(carton(size=(200, 180)), -0.2), flap], steady(1.5)))
    assert (record.recommendation.action, doubts(record)) == ("review", {judging.ACCOMPANIED})


def test_blurred_frames_are_passed_over(inspect):
    frames = film(ONE, steady(1.5))
    (record,) = inspect(frame if 28 <= n < 33 else cv2.blur(frame, (9, 9)) for n, frame in enumerate(frames))
    assert (record.recommendation.action, doubts(record)) == ("release", set())


def test_a_parcel_with_no_good_frame_gets_the_fallback(inspect):
    frames = (cv2.blur(frame, (9, 9)) for frame in film(ONE, steady(1.5)))
    (record,) = inspect(frames, inspector=belt_inspector(fallback="hold"))
    assert (record.recommendation.action, doubts(record)) == ("hold", {BLURRED})


@pytest.mark.parametrize("shown", [range(22), range(34, 60)], ids=["as it comes", "as it goes"])
def test_damage_that_only_some_frames_show_counts(inspect, shown):
    both = zip(film([Rider(DAMAGED, -0.2)], steady(1.5)), film(ONE, steady(1.5)), strict=True)
    assert actions(inspect(damaged if n in shown else sound for n, (damaged, sound) in enumerate(both))) == ["hold"]


def test_a_parcel_that_is_never_whole_in_view_is_not_released(inspect):
    (record,) = inspect(film([Rider(carton(size=(700, 100)), -0.6)], [0] * 40 + steady(2.3)))
    assert (record.recommendation.action, doubts(record)) == ("review", {judging.NEVER_WHOLE})


def test_a_parcel_has_its_own_barcode_and_not_its_neighbours(inspect):
    riders = [Rider(carton(barcode="P-1"), -0.2), Rider(carton(PALE), -0.403), Rider(carton(barcode="P-3"), -0.606)]
    assert [record.passage.barcodes for record in inspect(film(riders, steady(1.9)))] == [("P-1",), (), ("P-3",)]


def test_only_the_policys_zone_is_watched(inspect):
    lanes = [Rider(DAMAGED, -0.2, 0.18), Rider(SOUND, -0.3, 0.7)]
    inspector = belt_inspector(background={"zone": (0.2, 0.5, 0.7, 0.9)})
    (record,) = inspect(film(lanes, steady(1.6)), inspector=inspector)
    assert (record.recommendation.action, record.provenance.policy) == ("release", inspector.policy.version)
    assert record.passage.end_seconds == pytest.approx(1.1 / 0.025 / FPS, abs=0.16)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phones_rotation_tag_is_applied(inspect, rotation):
    (record,) = inspect(film([Rider(carton(barcode="P-1"), -0.2, 0.3)], steady(1.5)), rotation=rotation)
    photo = record.photos[0]
    assert (photo.width, photo.height, record.passage.barcodes) == (640, 360, ("P-1",))
    assert photo.parcels[0].box.y_min == pytest.approx(0.3 * 360 - 50, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_a_variable_frame_rate_changes_nothing(inspect, seed):
    seconds = np.cumsum(np.random.default_rng(seed).choice([0.02, 0.033, 0.05, 0.12], 80))
    records = inspect(film(THREE, seconds * 0.6), list(seconds))
    assert actions(records) == ["release", "hold", "release"]
    assert records[2].passage.end_seconds == pytest.approx(2.1 / 0.6 - seconds[0], abs=0.2)


def test_frames_left_out_while_the_belt_stood_are_no_gap(inspect):
    seconds = [n / FPS + 3 * (n > 28) for n in range(60)]
    assert actions(inspect(film(ONE, steady(1.5)), seconds)) == ["release"]


def test_a_gap_is_reported_and_what_was_in_view_is_not_released(tmp_path):
    seconds = [n / FPS for n in range(170) if not 50 < n < 70]
    riders = [Rider(SOUND, -0.4), Rider(SOUND, -1.4)]
    path = write_video(tmp_path / "belt.mp4", film(riders, np.array(seconds) * 0.4), seconds)
    with VideoFile(path) as video:
        gap, first, second = passages_in(video, belt_inspector())
    assert gap == pytest.approx(Gap(2.0, 2.8))
    assert (first.inspection.recommendation.action, doubts(first.inspection)) == ("review", {judging.INTERRUPTED})
    assert second.inspection.recommendation.action == "release"


@pytest.mark.parametrize("turns", range(4))
def test_a_fast_belt_that_reverses_at_once_works_in_any_direction(inspect, turns):
    riders = [Rider(DAMAGED, -0.2), Rider(carton(PALE, (180, 80)), -0.5, 0.35), Rider(carton(BLUE), -1.0, 0.35)]
    travel = [0] * 40 + steady(0.85, 0.05) + [0.8, 0.75] + steady(1.6, 0.05, start=0.75)
    assert actions(inspect(np.rot90(frame, turns) for frame in film(riders, travel))) == ["hold", "release", "review"]


@pytest.mark.parametrize(("period", "width", "shade"), [(60, 20, 60), (700, 8, 150)], ids=["slats", "a seam"])
def test_a_belts_own_markings_are_no_passages(inspect, period, width, shade):
    def marked(frame, run):
        on_mark = (np.arange(640) - round(run * 640)) % period < width
        return np.where(((np.ptp(frame, axis=2) < 3) & on_mark)[..., None], np.uint8(shade), frame)

    travel = steady(2.3)
    assert actions(inspect(map(marked, film(THREE, travel), travel))) == ["release", "hold", "release"]


def test_a_frozen_picture_that_jumps_is_a_gap(inspect):
    frames = list(film([Rider(SOUND, -0.4)], steady(1.7, 0.01)))
    frames[90:115] = [frames[90]] * 25
    records = inspect(frames, crf=0)
    assert judging.INTERRUPTED in doubts(records[0])
    assert "release" not in actions(records)
