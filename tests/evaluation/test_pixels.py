from dataclasses import astuple

import numpy as np
import pytest
from hotcoco.semantic import SemanticEval
from labelled import dataset, thing, write

from parcelscope.datasets import read_dataset
from parcelscope.evaluation import Settings, Study
from parcelscope.evaluation.pair import compare_boxes, compare_masks
from parcelscope.evaluation.pictures import EXTRA, MISSED, PANEL, SHARED, pair_picture
from parcelscope.geometry import Box, Mask


def grid(*pixels):
    labels = np.zeros((6, 8), np.uint8)
    for pixel in pixels:
        labels[pixel] = 1
    return labels


TRUTH = grid((1, 2), (1, 3), (2, 2), (2, 3), (3, 3), (4, 3))
FOUND = grid((1, 3), (1, 4), (2, 3), (2, 4), (3, 3), (4, 3))


def semantic(folder, *pairs):
    write(folder / "truth/classes.txt", "background\nparcel\ndamage\nlabel")
    for number, (truth, found) in enumerate(pairs):
        write(folder / f"truth/{number}.png", truth), write(folder / f"found/{number}.png", found)
    reference = read_dataset(folder / "truth")
    return Study.of(reference, read_dataset(folder / "found", reference)).evaluation().semantic


@pytest.mark.parametrize(
    ("prediction", "intersection", "union", "kind"),
    [
        ((2, 1, 6, 5), 16, 16, "tight"),
        ((3, 1, 7, 5), 12, 20, "shifted"),
        ((4, 1, 8, 5), 8, 24, "shifted"),
        ((1, 0, 7, 6), 16, 36, "oversized"),
        ((3, 2, 5, 4), 4, 16, "undersized"),
        (None, 0, 16, "missing"),
    ],
)
def test_the_worked_boxes(prediction, intersection, union, kind):
    found = compare_boxes(Box(2, 1, 6, 5), prediction and Box(*prediction), Box(0, 0, 8, 6))
    assert (found.intersection, found.union, found.iou, found.kind) == (intersection, union, intersection / union, kind)
    assert (found.pixel_accuracy, found.baseline_accuracy) == ((48 - union + intersection) / 48, 32 / 48)


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        (TRUTH, FOUND, (4, 2, 2, 0.5, 44 / 48, 42 / 48, "shifted")),
        (TRUTH, grid(), (0, 6, 0, 0, 42 / 48, 42 / 48, "missing")),
        (grid(), FOUND, (0, 0, 6, 0, 42 / 48, 1, "extra")),
        (grid(), grid(), (0, 0, 0, None, 1, 1, None)),
    ],
)
def test_the_worked_masks(truth, found, expected):
    r = compare_masks(Mask.from_array(truth), Mask.from_array(found))
    assert (r.intersection, r.missed, r.extra, r.iou, r.pixel_accuracy, r.baseline_accuracy, r.kind) == expected


def test_the_difference_panel_shows_each_part_in_proportion():
    picture = np.asarray(pair_picture(Mask.from_array(TRUTH), Mask.from_array(FOUND), Box(0, 0, 8, 6)))[:-36, -PANEL:]
    shared, missed, extra = ((picture == colour).all(axis=2).sum() for colour in (SHARED, MISSED, EXTRA))
    assert shared == 2 * missed == 2 * extra > 0


def test_a_class_in_neither_map_is_left_out_and_counted(tmp_path):
    found = semantic(tmp_path, (TRUTH, FOUND), (grid(), grid()))
    assert (found.mean_iou, found.pixel_accuracy, found.baseline_accuracy) == (0.5, 92 / 96, 90 / 96)
    assert (astuple(found.classes["parcel"]), found.classes["damage"].iou) == ((0.5, 0.5, 0.5, 1), None)
    assert found.classes_left_out == 2


def test_random_maps_with_ignored_pixels_agree_with_hotcoco(tmp_path):
    random, oracle = np.random.default_rng(0), SemanticEval(4)
    pairs = [[random.choice(values, (9, 7)).astype(np.uint8) for values in ([0, 1, 2, 3, 255], 4)] for _ in range(3)]
    for pair in pairs:
        oracle.update(*pair)
    confusion, found = oracle.confusion(), semantic(tmp_path, *pairs)
    ious = confusion.diagonal() / (confusion.sum(axis=0) + confusion.sum(axis=1) - confusion.diagonal())
    assert [own.iou for own in found.classes.values()] == pytest.approx(ious[1:])
    assert (found.pixel_accuracy, found.ignored_pixels) == (confusion.trace() / confusion.sum(), 189 - confusion.sum())


def test_the_boundary_measure_sees_a_shift_that_iou_forgives():
    truth, found = dataset([thing((20, 10, 120, 90), masked=True)]), dataset([thing((24, 10, 124, 90), 1, masked=True)])
    figures = Study.of(truth, found, Settings(semantic=True)).evaluation().semantic
    band, shared = 100 * 80 - 92 * 72, 2 * 96 * 4  # the band is 4 pixels deep; only its top and bottom still overlap
    assert (figures.mean_iou, figures.mean_boundary_iou) == pytest.approx((96 / 104, shared / (2 * band - shared)))
