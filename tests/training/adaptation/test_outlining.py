from dataclasses import replace

import cv2
import numpy as np
import pytest
from labelled import write

from parcelscope import mask_scores
from parcelscope.datasets import ImageInfo
from parcelscope.geometry import Box
from parcelscope.perception import ModelError
from parcelscope.training.adaptation.labelled import Labelled, Shape
from parcelscope.training.adaptation.outlining import Outliner

DIAMOND = np.array([(220, 30), (300, 100), (220, 170), (140, 100)])  # it fills half of its box


@pytest.fixture
def boxed(tmp_path):
    path = write(tmp_path / "a.png", cv2.fillPoly(np.full((200, 360, 3), 70, np.uint8), [DIAMOND], (190, 140, 90)))
    return Labelled(ImageInfo("a.png", 360, 200), path, "a", (Shape("parcel", Box.around(DIAMOND)),))


def test_sam_turns_a_box_into_a_mask_once(boxed, tmp_path):
    outlined = Outliner(None, tmp_path / "masks").outlined(boxed, 0)
    truth = cv2.fillPoly(np.zeros((200, 360), np.uint8), [DIAMOND], (1,))
    assert mask_scores(truth, outlined.shapes[0].mask.to_array()).iou > 0.9

    without_sam = Outliner(None, tmp_path / "masks", sam=tmp_path)
    assert without_sam.outlined(boxed, 0) == outlined
    with pytest.raises(ModelError, match="--sam"):
        without_sam.outlined(boxed, 1)


def test_a_models_box_is_not_worth_outlining(boxed, tmp_path):
    guessed = replace(boxed, shapes=(replace(boxed.shapes[0], confirmed=False),))
    assert Outliner(None, tmp_path / "masks", sam=tmp_path).outlined(guessed, 0) == guessed
