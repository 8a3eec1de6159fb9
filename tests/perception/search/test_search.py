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
from parcelscope.perception.decode.damage import pooled_severity
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import GRID, KINDS, PATCH, Outputs
from parcelscope.perception.search import viewer
from parcelscope.photo import read_photo


def network(pixels, background=-np.inf):
    cells, grid = len(pixels) // 2, len(pixels) // PATCH
    small = cv2.resize(pixels, (cells, cells), interpolation=cv2.INTER_AREA).astype(int)
    count, parts, stats, _ = cv2.connectedComponentsWithStats((small[..., 0] - small[..., 2] > 40).astype("u1"))
    owner = parts.reshape(grid, 7, grid, 7).max((1, 3)).ravel()
    boxes = np.c_[stats[:, :2], stats[:, :2] + stats[:, 2:4]][owner] / cells
    is_red = (small[..., 0] - small[..., 1] > 120).astype("f4")
    damaged = cv2.resize(is_red, (2 * grid, 2 * grid), interpolation=cv2.INTER_AREA)
    return Outputs(
        scores=np.where(owner > 0, 3, -9).astype("f4"),
        boxes=boxes.astype("f4"),
        kernels=np.eye(count, dtype="f4")[owner],
        pixels=np.where(parts == np.arange(count)[:, None, None], 5, -5).astype("f4"),
        hidden=np.full(grid**2, -5, "f4"),
        damage=damaged * 10 - 5,
        kinds=np.eye(len(KINDS), dtype="f4")[KINDS.index("hole")][:, None, None] * np.full_like(damaged, 9),
        severity=cv2.resize(damaged, (grid, grid), interpolation=cv2.INTER_AREA).ravel() * 16 - 6,
        familiarity=np.ones(grid**2, "f4"),
        foreground=np.where(owner > 0, 5, -9).astype("f4"),
        packaging=np.tile(np.array([4, 0, 0], "f4"), (grid**2, 1)),
        kept=(owner > 0) | (background == -np.inf),
    )


def model_of(change):
    """A model whose network's outputs pass through `change`."""
    return Model(lambda pixels, background: change(network(pixels, background)), Thresholds(), "test", Path())


def sides(seen):
    """The size of each look that was taken."""
    return [transform.steps[1].to[0] for transform in seen.transforms]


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


def test_a_close_verdict_is_averaged_with_a_mirrored_look():
    severities = iter([0.4, -1.4])
    model = model_of(lambda outputs: outputs._replace(severity=np.where(outputs.scores > 0, next(severities), -9)))
    seen = model.perceive(scene(900, 900, [(170, 170, 730, 730)]))
    assert logit(seen.parcels[0].damage_score) == pytest.approx(-0.5, abs=1e-4)
    assert seen.transforms[-1].steps[-1] == viewer.MIRROR


def test_the_mirrored_look_is_read_at_the_mirrored_place():
    """The parcel lies at the frame's edge, so it is not in the middle of its look. Its neighbour is wrecked."""
    photo = scene(900, 900, [(0, 200, 300, 700), (420, 200, 900, 700)], [(420, 200, 900, 700)])
    looker = viewer.Viewer(photo, network, Thresholds(suspect=-6))
    sound = looker.close_up(Box(0, 200, 300, 700)).match
    assert looker.steadied(sound).second_opinion == pytest.approx(-6)


def blind_to_wrecks(outputs, *, from_close_up):
    """Proposes no box for a parcel with damage on it, from afar and perhaps from close up too."""
    wrecked = np.isin(outputs.kernels.argmax(1), outputs.kernels.argmax(1)[outputs.severity > 0])
    unseen = wrecked & (from_close_up | (outputs.boxes[:, 2] - outputs.boxes[:, 0] < 0.5))
    return outputs._replace(scores=np.where(unseen, -9, outputs.scores))


def test_a_wreck_that_no_box_was_proposed_for_is_found_from_close_up():
    model = model_of(partial(blind_to_wrecks, from_close_up=False))
    seen = model.perceive(scene(900, 900, [(50, 50, 450, 450), (550, 550, 850, 850)], [(600, 600, 780, 780)]))
    assert (sorted(len(parcel.damage) for parcel in seen.parcels), seen.doubts) == ([0, 1], ())


def test_a_scene_with_parcels_that_cannot_be_told_apart_is_doubted():
    model = model_of(partial(blind_to_wrecks, from_close_up=True))
    seen = model.perceive(scene(900, 900, [(50, 50, 450, 450), (550, 550, 850, 850)], [(600, 600, 780, 780)]))
    assert (len(seen.parcels), seen.doubts) == (1, (doubts.UNSEPARATED,))


@pytest.mark.parametrize(("severity", "expected"), [(-5, ()), (-2, (doubts.MAYBE_TORN,))])
def test_a_mailer_must_look_sounder_than_a_carton(severity, expected):
    def of_mailers(outputs):
        return outputs._replace(severity=np.full(GRID**2, severity, "f4"), packaging=outputs.packaging[:, [1, 0, 2]])

    [parcel] = model_of(of_mailers).perceive(scene(900, 900, [(99, 99, 700, 700)])).parcels
    assert (parcel.packaging, parcel.doubts) == ("mailer", expected)


def test_a_suspect_parcel_with_nothing_to_mark_is_doubted():
    model = model_of(lambda outputs: outputs._replace(severity=np.ones_like(outputs.severity)))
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
    monkeypatch.setattr(viewer, "MOST_LOOKS", 1)
    parcels = MODEL.perceive(scene(900, 900, [(50, 50, 350, 350), (500, 500, 800, 800)])).parcels
    assert [parcel.doubts for parcel in parcels] == [(doubts.NOT_CLOSE,)] * 2


def test_a_clear_find_that_its_second_look_misses_is_kept_and_doubted(monkeypatch):
    def less_sure(outputs):
        return outputs._replace(scores=np.minimum(outputs.scores, 1.3))

    monkeypatch.setattr(viewer.Viewer, "close_up", lambda *_: viewer.CloseUp(None, []))
    model = model_of(less_sure)
    parcels = model.perceive(scene(900, 900, [(50, 50, 550, 550), (650, 650, 850, 850)])).parcels
    assert sorted(parcel.doubts for parcel in parcels) == [(), (doubts.NOT_CLOSE,)]


LARGE, SMALL = (50, 50, 550, 550), (650, 650, 850, 850)


def faint_from_afar(outputs, *, at_a_glance=3):
    """Barely detects what is small in a look. In a glance, it gives parcels this logit."""
    is_small = outputs.boxes[:, 2] - outputs.boxes[:, 0] < 0.3
    scores = np.where(is_small, -1.8, at_a_glance if len(outputs.scores) < GRID**2 else 3)
    return outputs._replace(scores=np.where(outputs.scores > 0, scores, outputs.scores))


def test_a_faint_detection_beside_a_large_parcel_gets_a_glance_and_is_then_judged_in_a_full_look():
    seen = model_of(faint_from_afar).perceive(scene(900, 900, [LARGE, SMALL], [(680, 680, 720, 720)]))
    assert sorted(len(parcel.damage) for parcel in seen.parcels) == [0, 1]
    assert (sides(seen)[:3], seen.complete) == ([224, 112, 224], True)


def test_what_a_glance_shows_to_be_clutter_gets_no_full_look():
    seen = model_of(partial(faint_from_afar, at_a_glance=-9)).perceive(scene(900, 900, [LARGE, SMALL]))
    assert (len(seen.parcels), sides(seen).count(224)) == (1, 1)


def test_a_glance_cannot_dismiss_what_looks_wrecked():
    seen = model_of(partial(faint_from_afar, at_a_glance=-9)).perceive(scene(900, 900, [LARGE, SMALL], [SMALL]))
    assert sorted(len(parcel.damage) for parcel in seen.parcels) == [0, 1]


def test_the_search_stops_at_a_wreck_and_says_so():
    seen = model_of(faint_from_afar).perceive(scene(900, 900, [LARGE, SMALL], [LARGE]))
    assert (len(seen.parcels), sides(seen), seen.complete) == (1, [224], False)


def test_a_clear_parcel_beside_a_wreck_is_still_judged():
    parcels = MODEL.perceive(scene(900, 900, [LARGE, SMALL], [LARGE])).parcels
    assert sorted((len(parcel.damage), parcel.doubts) for parcel in parcels) == [(0, ()), (1, ())]


def test_a_wreck_that_is_not_the_largest_parcel_does_not_stop_the_search():
    wreck = (620, 50, 895, 325)
    seen = model_of(faint_from_afar).perceive(scene(900, 900, [LARGE, SMALL, wreck], [wreck]))
    assert (len(seen.parcels), seen.complete) == (3, True)


def test_damage_on_patches_that_were_dropped_is_found_in_a_look_at_every_patch():
    def dropping_damage(pixels, background):
        outputs = network(pixels, background)
        dropped = (outputs.severity > -5) & (background > -np.inf)
        return outputs._replace(kept=outputs.kept & ~dropped, severity=np.where(dropped, -8, outputs.severity))

    model = Model(dropping_damage, Thresholds(), "test", Path())
    [parcel] = model.perceive(scene(900, 900, [(100, 100, 400, 400)], [(150, 150, 300, 300)])).parcels
    assert parcel.damage_score > 0.99


def test_a_weak_match_with_dropped_patches_is_doubted():
    def unsure_and_dropping(outputs):
        return outputs._replace(scores=np.minimum(outputs.scores, 0), kept=outputs.kept & (outputs.severity < -5))

    photo = scene(900, 900, [(100, 100, 400, 400)], [(150, 150, 300, 300)])
    [parcel] = model_of(unsure_and_dropping).examine(photo, [(Box(100, 100, 400, 400), 0.9)]).parcels
    assert parcel.doubts == (doubts.NOT_CLOSE,)


def test_the_overview_and_its_tiles_keep_every_patch():
    backgrounds = []

    def recording(pixels, background):
        backgrounds.append(background)
        return network(pixels, background)

    Model(recording, Thresholds(), "test", Path()).perceive(scene(900, 900, [(650, 650, 800, 800)]))
    assert backgrounds == [-np.inf] * 5 + [Thresholds().background]


def test_a_burst_seam_just_outside_a_mailers_outline_counts():
    severity, coverage = np.full((GRID, GRID), -6.0), np.zeros((GRID, GRID))
    coverage[4:12, 4:12], severity[3, 5:8] = 1, 4
    mailer, carton = (pooled_severity(severity.ravel(), coverage.ravel(), kind) for kind in ("mailer", "carton"))
    assert (mailer, carton) == pytest.approx([np.log((0.9 * np.exp(4) + 73.9 * np.exp(-6)) / 74.8), -6])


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
