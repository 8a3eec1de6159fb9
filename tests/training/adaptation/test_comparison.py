import pytest
from fakes import HEIGHT, WIDTH, filled, sighting
from labelled import scene, write

from parcelscope.datasets import ImageInfo
from parcelscope.evidence import Perception
from parcelscope.geometry import Box
from parcelscope.training.adaptation.comparison import compare
from parcelscope.training.adaptation.labelled import Labelled, Shape
from parcelscope.training.adaptation.record import Figure

BOX = Box(20, 10, 120, 90)


class ByName:
    def __init__(self, **parcels):
        self.parcels = parcels

    def perceive(self, photo):
        return Perception(tuple(self.parcels[photo.name.removesuffix(".png")]))


@pytest.mark.parametrize(("mask", "shape"), [(filled(BOX), "mask"), (None, "box")])
def test_both_models_are_measured_by_what_the_labels_allow(tmp_path, mask, shape):
    def photo(name, condition, *damage):
        path, parcel = write(tmp_path / f"{name}.png", scene()), Shape("parcel", BOX, mask)
        return Labelled(ImageInfo(path.name, WIDTH, HEIGHT), path, name, (parcel, *damage), condition)

    guess = Shape("wet", Box(90, 60, 110, 80), confirmed=False)
    photos = [photo("sound", "intact"), photo("crushed", None, Shape("crush", Box(20, 10, 60, 40)), guess)]
    right = ByName(sound=[sighting(0.1)], crushed=[sighting(0.9, kinds=["crush"])])
    wrong = ByName(sound=[sighting(0.6, kinds=["wet"])], crushed=[])
    figures = compare("site", photos, right, wrong, lambda _, __, counts: list(counts))
    assert {one.name: (one.cases, one.before, round(one.after, 2)) for one in figures} == {
        f"parcel {shape} AP@.5": (2, 1, 0.5),
        f"parcel {shape} AP@[.5:.95]": (2, 1, 0.5),
        "damage AUROC": (1, 1, 0),
        "damage regions found": (1, 1, 0),
        "intact photos unmarked": (1, 1, 0),
    }


@pytest.mark.parametrize(
    ("on", "cases", "after", "worse"),
    [
        ("site", 100, 0.88, False),
        ("site", 100, 0.86, True),
        ("site", 10, 0.8, False),
        ("site", 10, 0.7, True),
        ("renders", 100, 0.86, False),
        ("renders", 100, 0.84, True),
    ],
)
def test_a_figure_is_worse_when_it_falls_past_its_allowance(on, cases, after, worse):
    assert Figure(name="any", on=on, cases=cases, before=0.9, after=after).worse is worse
