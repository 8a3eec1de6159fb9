"""The search, on a network that takes every patch of strong colour for a parcel."""

import gc
import weakref
from functools import partial
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.special import logit

from parcelscope.geometry import Box, box_iou
from parcelscope.perception import Model, doubts
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import GRID, KINDS, Outputs
from parcelscope.perception.search import search
from parcelscope.photo import read_photo


def network(pixels):
    small = cv2.resize(pixels, (112, 112), interpolation=cv2.INTER_AREA).astype(int)
    count, parts, stats, _ = cv2.connectedComponentsWithStats((small[..., 0] - small[..., 2] > 40).astype("u1"))
    owner = parts.reshape(GRID, 7, GRID, 7).max((1, 3)).ravel()
    boxes = np.c_[stats[:, :2], stats[:, :2] + stats[:, 2:4]][owner] / 112
    damaged = cv2.resize((small[..., 0] - small[..., 1] > 120).astype("f4"), (32, 32), interpolation=cv2.INTER_AREA)
    return Outputs(
        scores=np.where(owner > 0, 3, -9).astype("f4"),
        boxes=boxes.astype("f4"),
        kernels=np.eye(count, dtype="f4")[owner],
        pixels=np.where(parts == np.arange(count)[:, None, None], 5, -5).astype("f4"),
        hidden=np.full(GRID**2, -5, "f4"),
        damage=damaged * 10 - 5,
        kinds=np.eye(len(KINDS), dtype="f4")[KINDS.index("hole")][:, None, None] * np.full((32, 32), 9, "f4"),
        severity=cv2.resize(damaged, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel() * 16 - 6,
        familiarity=np.ones(GRID**2, "f4"),
        foreground=np.where(owner > 0, 5, -9).astype("f4"),
        packaging=np.tile(np.array([4, 0, 0], "f4"), (GRID**2, 1)),
    )


MODEL = Model(network, Thresholds(), "test", Path())


def scene(width, height, boxes, damage=()):
    pixels = np.full((height, width, 3), 70, np.uint8)
    for colour, group in (((200, 150, 90), boxes), ((220, 20, 20), damage)):
        for left, top, right, bottom in group:
            pixels[top:bottom, left:right] = colour
    return read_photo(pixels)


def test_one_clear_large_parcel_takes_one_look():
    seen = MODEL.perceive(scene(1601, 1203, [(300, 200, 1300, 1000)]))
    [parcel] = seen.parcels
    assert len(seen.transforms) == 1
    assert box_iou(parcel.box, (300, 200, 1300, 1000)) > 0.97
    assert (parcel.damage, parcel.doubts, seen.doubts) == ((), (), ())
    assert parcel.packaging == "carton"


def test_a_small_parcel_is_judged_from_a_crop_of_the_full_photo():
    [parcel] = MODEL.perceive(scene(4000, 3000, [(3100, 400, 3300, 560)], [(3120, 420, 3170, 470)])).parcels
    [region] = parcel.damage
    assert box_iou(parcel.box, (3100, 400, 3300, 560)) > 0.95
    assert (region.kind, (region.mask - parcel.mask).area) == ("hole", 0)
    assert box_iou(region.box, (3120, 420, 3170, 470)) > 0.7
    assert parcel.damage_score > 0.9


def test_a_close_verdict_is_the_same_for_a_photo_and_its_mirror_image():
    def lopsided(pixels):
        is_bright_on_the_left = pixels[:, :112].mean() > pixels[:, 112:].mean()
        return network(pixels)._replace(severity=np.full(GRID**2, 0.4 if is_bright_on_the_left else -1.4, "f4"))

    model, pixels = Model(lopsided, Thresholds(), "test", Path()), np.full((900, 900, 3), 70, np.uint8)
    pixels[200:700, 200:700], pixels[:, :150] = (200, 150, 90), 140
    seen = [model.perceive(read_photo(np.ascontiguousarray(pixels[:, ::step]))) for step in (1, -1)]
    assert [logit(one.parcels[0].damage_score) for one in seen] == pytest.approx([-0.5, -0.5], abs=1e-4)
    assert seen[0].transforms[-1].steps[-1] == search.MIRROR


def blind_to_wrecks(pixels, *, from_close_up):
    """Proposes no box for a parcel with damage on it, from afar and perhaps from close up too."""
    outputs = network(pixels)
    wrecked = np.isin(outputs.kernels.argmax(1), outputs.kernels.argmax(1)[outputs.severity > 0])
    unseen = wrecked & (from_close_up | (outputs.boxes[:, 2] - outputs.boxes[:, 0] < 0.5))
    return outputs._replace(scores=np.where(unseen, -9, outputs.scores))


def test_a_wreck_that_no_box_was_proposed_for_is_found_from_close_up():
    model = Model(partial(blind_to_wrecks, from_close_up=False), Thresholds(), "test", Path())
    seen = model.perceive(scene(900, 900, [(50, 50, 450, 450), (550, 550, 850, 850)], [(600, 600, 780, 780)]))
    assert (sorted(len(parcel.damage) for parcel in seen.parcels), seen.doubts) == ([0, 1], ())


def test_a_scene_with_parcels_that_cannot_be_told_apart_is_doubted():
    model = Model(partial(blind_to_wrecks, from_close_up=True), Thresholds(), "test", Path())
    seen = model.perceive(scene(900, 900, [(50, 50, 450, 450), (550, 550, 850, 850)], [(600, 600, 780, 780)]))
    assert (len(seen.parcels), seen.doubts) == (1, (doubts.UNSEPARATED,))


@pytest.mark.parametrize(("severity", "expected"), [(-5, ()), (-3, (doubts.MAYBE_TORN,))])
def test_a_mailer_must_look_sounder_than_a_carton(severity, expected):
    def of_mailers(pixels):
        outputs = network(pixels)
        return outputs._replace(severity=np.full(GRID**2, severity, "f4"), packaging=outputs.packaging[:, [1, 0, 2]])

    [parcel] = Model(of_mailers, Thresholds(), "test", Path()).perceive(scene(900, 900, [(99, 99, 700, 700)])).parcels
    assert (parcel.packaging, parcel.doubts) == ("mailer", expected)


def test_a_suspect_parcel_with_nothing_to_mark_is_doubted():
    model = Model(lambda pixels: network(pixels)._replace(severity=np.ones(GRID**2)), Thresholds(), "test", Path())
    [parcel] = model.perceive(scene(900, 900, [(100, 100, 700, 700)])).parcels
    assert (parcel.damage, parcel.doubts) == ((), (doubts.UNEXPLAINED,))


@pytest.mark.parametrize(("width", "height"), [(2400, 1800), (4800, 300)])
def test_each_parcel_of_a_crowd_is_found_once(width, height):
    boxes = [(x, y, x + 150, y + 130) for x in range(60, width - 200, 470) for y in range(80, height - 150, 430)]
    parcels = MODEL.perceive(scene(width, height, boxes)).parcels
    assert len(parcels) == len(boxes)
    assert box_iou(boxes, [tuple(parcel.box) for parcel in parcels]).max(1).min() > 0.9
    assert not any((a.mask & b.mask).area for a, b in combinations(parcels, 2))


def test_parcels_past_the_last_look_are_kept_and_doubted(monkeypatch):
    monkeypatch.setattr(search, "MOST_LOOKS", 1)
    parcels = MODEL.perceive(scene(900, 900, [(50, 50, 350, 350), (500, 500, 800, 800)])).parcels
    assert [parcel.doubts for parcel in parcels] == [(doubts.NOT_CLOSE,)] * 2


def test_a_clear_find_that_its_second_look_misses_is_kept_and_doubted(monkeypatch):
    def less_sure(pixels):
        outputs = network(pixels)
        return outputs._replace(scores=np.minimum(outputs.scores, 1.3))

    monkeypatch.setattr(search.Search, "close_up", lambda *_: (None, []))
    model = Model(less_sure, Thresholds(), "test", Path())
    parcels = model.perceive(scene(900, 900, [(50, 50, 550, 550), (650, 650, 850, 850)])).parcels
    assert sorted(parcel.doubts for parcel in parcels) == [(), (doubts.NOT_CLOSE,)]


def test_a_faint_detection_beside_a_large_parcel_gets_a_closer_look():
    def unsure_from_afar(pixels):
        outputs = network(pixels)
        is_small = outputs.boxes[:, 2] - outputs.boxes[:, 0] < 0.3
        return outputs._replace(scores=np.where(is_small & (outputs.scores > 0), -1, outputs.scores))

    model = Model(unsure_from_afar, Thresholds(), "test", Path())
    photo = scene(900, 900, [(50, 50, 550, 550), (650, 650, 850, 850)], [(680, 680, 780, 780)])
    assert sorted(len(parcel.damage) for parcel in model.perceive(photo).parcels) == [0, 1]


def test_a_photo_is_freed_at_once_and_not_by_the_collector():
    photo = scene(900, 900, [(100, 100, 300, 300)])
    alive = weakref.ref(photo)
    gc.disable()
    try:
        assert MODEL.perceive(photo).parcels
        del photo
        assert alive() is None
    finally:
        gc.enable()


def test_a_few_pixels_are_too_few_to_judge():
    [parcel] = MODEL.perceive(scene(60, 60, [(5, 5, 50, 50)])).parcels
    assert parcel.doubts == (doubts.TOO_SMALL,)


def test_a_box_from_another_detector_is_doubted_where_nothing_is_made_out():
    boxes = [(Box(90, 90, 410, 410), 0.7), (Box(600, 600, 800, 800), 0.6)]
    there, absent = MODEL.examine(scene(900, 900, [(100, 100, 400, 400)]), boxes).parcels
    assert (there.box, there.score, there.doubts) == (*boxes[0], ())
    assert absent.doubts == (doubts.NOT_CLOSE,)
