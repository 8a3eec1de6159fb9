import copy

import pytest
import torch
import torch.nn.functional as F

from parcelscope.perception.outputs import GRID, SIDE
from parcelscope.training.adaptation import regularisation
from parcelscope.training.backbone import TAPS, WIDTH
from parcelscope.training.cache import Batch
from parcelscope.training.examiner import Examiner
from parcelscope.training.fitting import blend
from parcelscope.training.labels import UNKNOWN, mark_code
from parcelscope.training.looks import MOST_PARCELS


def pull(code, shift=0.0):
    """The gradient on the bias of damage, in a look all of one mark code, once that bias has moved by `shift`."""
    torch.manual_seed(0)
    parcels, unused = torch.ones(1, SIDE, SIDE, dtype=torch.uint8), torch.zeros(1, MOST_PARCELS)
    features = torch.randn(1, GRID**2, len(TAPS) * WIDTH)
    batch = Batch(features, unused, parcels, parcels * code, *[unused] * 6)
    child = copy.deepcopy(parent := Examiner().eval())
    child.mark.bias.data[0] += shift
    sum(regularisation.examining(child, batch, parent).values()).backward()
    return child.mark.bias.grad[0].item()


def test_where_labels_are_silent_the_examiner_is_held_to_its_parent():
    assert pull(UNKNOWN) == pytest.approx(0, abs=1e-5)
    assert pull(UNKNOWN, shift=-1) < 0 < pull(UNKNOWN, shift=1)


def test_damage_of_no_known_kind_is_still_damage():
    assert pull(mark_code("other", severe=False)) < 0 < pull(0)


def test_blending_goes_part_of_the_way_back():
    child, parent = torch.nn.Linear(2, 1), torch.nn.Linear(2, 1)
    expected = 0.75 * child.weight + 0.25 * parent.weight
    blend(child, parent, 0.25)
    assert torch.allclose(child.weight, expected)


def test_site_patches_replace_one_of_each_pair_of_twins(monkeypatch):
    first, second, third, *site = torch.eye(5)
    typical = F.normalize(torch.stack([first, first + 0.01, second, third, third + 0.01]))
    monkeypatch.setattr(regularisation, "typical_patches", lambda cache, count: site)
    assert (regularisation.widened(typical, None).amax(0) > 0.99).all()
