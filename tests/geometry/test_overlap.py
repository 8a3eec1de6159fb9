import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parcelscope import Box, box_iou, mask_scores, nms

corner, side = st.integers(0, 20), st.integers(1, 12)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), corner, corner, side, side)
REFERENCE = [(1, 2), (1, 3), (2, 2), (2, 3), (3, 3), (4, 3)]


def grid(cells):
    mask = np.zeros((6, 8), bool)
    for cell in cells:
        mask[cell] = True
    return mask


@pytest.mark.parametrize(
    ("a", "b", "shared", "union"),
    [
        ((2, 1, 6, 5), (3, 1, 7, 5), 12, 20),
        ((2, 1, 6, 5), (4, 1, 8, 5), 8, 24),
        ((2, 1, 6, 5), (1, 0, 7, 6), 16, 36),
        ((2, 1, 6, 5), (3, 2, 5, 4), 4, 16),
        ((0, 0, 10, 10), (5, 5, 15, 15), 25, 175),
        ((0, 0, 10, 10), (0, 0, 10, 10), 100, 100),
        ((0, 0, 10, 10), (20, 20, 30, 30), 0, 200),
        ((0, 0, 10, 10), (10, 0, 20, 10), 0, 200),
    ],
)
def test_box_iou(a, b, shared, union):
    both = Box(*a) & Box(*b)
    assert (both.area if both else 0) == shared
    assert box_iou(a, b) == box_iou(Box(*b), Box(*a)) == shared / union
    assert type(box_iou(a, b)) is float


@given(st.lists(boxes, max_size=4), st.lists(boxes, max_size=4))
def test_sets_give_a_matrix_that_agrees_with_counting_pixels(first, second):
    def pixels(box):
        return {(x, y) for x in range(int(box.x_min), int(box.x_max)) for y in range(int(box.y_min), int(box.y_max))}

    matrix = box_iou(first, second)
    assert matrix.shape == (len(first), len(second))
    assert matrix.tolist() == [[len(a & b) / len(a | b) for b in map(pixels, second)] for a in map(pixels, first)]


@pytest.mark.parametrize("box", [(0, 0, 0, 5), (5, 5, 1, 1), (0, 0, np.nan, 1), (0, 0, np.inf, 1)])
def test_a_box_is_finite_and_has_an_area(box):
    for call in (lambda: Box(*box), lambda: box_iou(box, (0, 0, 1, 1)), lambda: nms([box], [1], 0.5)):
        with pytest.raises(ValueError, match=r"finite|no area"):
            call()


@pytest.mark.parametrize("box", [(1, 2, 3), "box", None, {"x": 1}, [[1, 2, 3, 4], [1]]])
def test_what_is_no_box_is_refused(box):
    with pytest.raises(ValueError, match="box"):
        box_iou(box, (0, 0, 1, 1))


def test_nms():
    found = [(10, 10, 50, 50), (12, 12, 52, 52), (11, 9, 49, 51), (100, 100, 140, 140)]
    scores = [0.92, 0.88, 0.85, 0.79]
    assert nms(found, scores, 0.5) == [0, 3]
    assert nms(found, scores, 0.5, classes=["a", "b", "a", "a"]) == [0, 1, 3]
    assert nms(found[::-1], [0.5] * 4, 0.5) == [0, 1]
    assert nms([(0, 0, 2, 1), (0, 0, 1, 1)], [0.9, 0.8], 0.5) == [0, 1]
    assert nms([], [], 0.5) == []


@pytest.mark.parametrize(("scores", "threshold"), [([1, 2], 0.5), ([np.nan], 0.5), ([1], 1.5), ([1], np.nan)])
def test_nms_refuses_bad_arguments(scores, threshold):
    with pytest.raises(ValueError, match=r"score|threshold"):
        nms([(0, 0, 1, 1)], scores, threshold)


@pytest.mark.parametrize(
    ("reference", "prediction", "counts", "iou", "accuracy"),
    [
        (REFERENCE, [(1, 3), (1, 4), (2, 3), (2, 4), (3, 3), (4, 3)], (4, 2, 2), 0.5, 44 / 48),
        (REFERENCE, [], (0, 6, 0), 0, 42 / 48),
        ([], [], (0, 0, 0), None, 1),
    ],
)
def test_mask_scores(reference, prediction, counts, iou, accuracy):
    scores = mask_scores(grid(reference), grid(prediction).astype(int))
    assert (scores.shared, scores.missed, scores.extra) == counts
    assert (scores.iou, scores.pixel_accuracy) == (iou, accuracy)
    assert scores.baseline_accuracy == (48 - len(reference)) / 48


@pytest.mark.parametrize(
    ("prediction", "cause"),
    [(np.zeros((8, 6)), "differ in shape"), (np.zeros((0, 8)), "pixels"), (np.full((6, 8), 0.5), "binary")],
)
def test_bad_masks_are_refused(prediction, cause):
    with pytest.raises(ValueError, match=cause):
        mask_scores(grid(REFERENCE), prediction)


def test_a_box_whose_area_would_overflow_is_refused():
    with pytest.raises(ValueError, match="too large"):
        box_iou((0, 0, 1e200, 1e200), (0, 0, 1, 1))
