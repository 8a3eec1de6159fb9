"""The decoding of network outputs, on tensors written by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parcelscope.perception.decode.damage import kind_of, marks
from parcelscope.perception.decode.instances import instances, unclaimed
from parcelscope.perception.manifest import Thresholds
from parcelscope.perception.outputs import GRID, KINDS, Outputs

CELLS, PATCH = 112, 7


def outputs(*parcels):
    """Each parcel is left, top, right and bottom in patches, and the logit of its score."""
    scores, boxes = np.full((GRID, GRID), -9, "f4"), np.zeros((GRID, GRID, 4), "f4")
    kernels, pixels = np.zeros((GRID, GRID, 4), "f4"), np.full((4, CELLS, CELLS), -5, "f4")
    for index, (left, top, right, bottom, logit) in enumerate(parcels):
        area = np.s_[top:bottom, left:right]
        scores[area], boxes[area], kernels[area] = logit, np.array([left, top, right, bottom]) / GRID, np.eye(4)[index]
        pixels[index, top * PATCH : bottom * PATCH, left * PATCH : right * PATCH] = 5
    low = np.full(GRID**2, -9, "f4")
    damage, kinds = np.full((32, 32), -9, "f4"), np.zeros((len(KINDS), 32, 32), "f4")
    return Outputs(
        scores.ravel(), boxes.reshape(-1, 4), kernels.reshape(-1, 4), pixels, low, damage, kinds, low, -low, low
    )


def patches(instance):
    return np.count_nonzero(instance.mask_logits > 0) / PATCH**2


def test_touching_parcels_come_out_apart_and_best_first():
    found = instances(outputs((1, 1, 5, 5, 0), (5, 1, 11, 5, 2)), Thresholds())
    assert [(round(one.score, 3), patches(one)) for one in found] == [(0.881, 24), (0.5, 16)]


def test_a_proposal_under_the_least_score_is_dropped():
    assert instances(outputs((1, 1, 5, 5, -4)), Thresholds()) == []


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2, *[st.integers(1, 6)] * 2, st.integers(-2, 4)), max_size=4))
def test_no_pixel_belongs_to_two_parcels(drawn):
    found = instances(outputs(*[(x, y, x + w, y + h, logit) for x, y, w, h, logit in drawn]), Thresholds())
    assert np.max(sum((one.mask_logits > 0).astype(int) for one in found)) <= 1


@pytest.mark.parametrize(("sign", "score"), [("foreground", 0.95), ("severity", 0)])
def test_an_area_that_looks_like_a_parcel_or_a_wreck_is_left_over_until_it_is_claimed(sign, score):
    logits = np.full((GRID, GRID), -9, "f4")
    logits[2:8, 2:8] = 9
    seen, claimed = outputs()._replace(**{sign: logits.ravel()}), np.zeros((CELLS, CELLS), bool)
    [leftover] = unclaimed(seen, claimed)
    assert (patches(leftover), leftover.score) == (pytest.approx(35, abs=3), pytest.approx(score, abs=0.03))
    claimed[16:54, 16:54] = True  # all but a thin rim
    assert list(unclaimed(seen, claimed)) == []


@pytest.mark.parametrize(
    ("shares", "kind"),
    [
        ({"crush": 0.6, "hole": 0.4}, "crush"),
        ({"crush": 0.4, "hole": 0.15, "tear": 0.25, "open": 0.2}, "tear"),
        ({"crush": 0.4, "wet": 0.4, "open": 0.2}, "other"),
    ],
)
def test_doubt_among_breaches_never_hides_one(shares, kind):
    assert kind_of(np.array([shares.get(name, 0) for name in KINDS])) == kind


@pytest.mark.parametrize(("severity", "count"), [(-2, 0), (3, 1)])
def test_a_faint_mark_is_believed_only_on_a_parcel_that_looks_damaged(severity, count):
    seen = outputs((0, 0, 8, 16, 3))
    seen.damage[4:10, 4:10] = seen.damage[4:10, 22:28] = 2  # the second is not on the parcel
    seen.kinds[KINDS.index("wet")] = 9
    found = list(marks(seen, seen.pixels[0], severity, Thresholds()))
    assert [(mark.kind, mark.outlines[0].mean(0).round(2).tolist()) for mark in found] == [
        ("wet", [0.22, 0.22])
    ] * count
