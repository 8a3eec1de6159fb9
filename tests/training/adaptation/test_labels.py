"""What is read from labels, what is painted from them, and what a look then teaches."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fakes import HEIGHT, WIDTH
from labelled import scene, thing, write

from parcelscope.datasets import Dataset, ImageInfo, Sample
from parcelscope.datasets.dataset import LABEL_MAPS
from parcelscope.training.adaptation import targets
from parcelscope.training.adaptation.drawing import Drawing
from parcelscope.training.adaptation.reading import Reading
from parcelscope.training.labels import UNKNOWN, mark_code
from parcelscope.training.looks import CONDITIONS

LEFT, RIGHT, DENT = (10, 10, 90, 90), (110, 10, 180, 90), (20, 20, 40, 40)
ON_LEFT, ON_RIGHT, ON_DENT, ON_FLOOR = (70, 70), (50, 150), (30, 30), (5, 100)  # row, column
BY_MODEL = {"source": "model"}


def shape(box, label="parcel", **attributes):
    return thing(box, label=label, masked=True, attributes=attributes)


@pytest.fixture
def read(tmp_path):
    """Reads a photo with these instances and attributes, from a data set that has a photo of `others` too."""
    path = write(tmp_path / "a.png", scene())

    def read(*instances, others=(), reading=None, format="COCO", **attributes):
        image = ImageInfo("a.png", WIDTH, HEIGHT, path, attributes=attributes)
        samples = [Sample(image, instances), Sample(replace(image, attributes={}), others)]
        return (reading or Reading()).photos(Dataset.of(Path("made"), format, samples))[0]

    return read


@pytest.mark.parametrize("complete", [False, True])
def test_outlines_alone_say_nothing_of_damage(read, complete):
    photo = read(shape(LEFT, "Carton"), reading=Reading(complete=complete))
    example = targets.for_locator(photo).example
    assert (photo.teaches_locating, photo.teaches_examining) == (True, False)
    assert (example.parcels[ON_LEFT], example.parcels[ON_FLOOR]) == (1, 0)
    assert (example.marks == UNKNOWN).all()


def test_a_photo_without_labels_is_empty_only_if_the_labels_are_complete(read):
    assert not read(others=(shape(LEFT),)).teaches_locating
    assert read(others=(shape(LEFT),), reading=Reading(complete=True)).condition == "empty"


@pytest.mark.parametrize(("complete", "unmarked"), [(False, UNKNOWN), (True, 0)])
def test_unmarked_surface_is_sound_only_if_the_labels_are_complete(read, complete, unmarked):
    photo = read(shape(LEFT), shape(RIGHT), shape(DENT, "hole", severity="severe"), reading=Reading(complete=complete))
    painted = targets.for_examiner(photo)
    assert painted.example.marks[ON_DENT] == mark_code("hole", severe=True)
    assert painted.example.marks[ON_LEFT] == painted.example.marks[ON_RIGHT] == unmarked
    assert painted.conditions == ({1: "severe", 2: "intact"} if complete else {1: "severe"})


@pytest.mark.parametrize("complete", [False, True])
def test_the_models_own_marks_are_never_truth(read, complete):
    shapes, reading = (shape(LEFT, **BY_MODEL), shape(DENT, "crush", **BY_MODEL)), Reading(complete=complete)
    unreviewed = read(*shapes, others=(shape(DENT, "wet"),), reading=reading)
    assert not unreviewed.teaches_locating
    assert not unreviewed.teaches_examining
    assert read(*shapes, condition="severe", **BY_MODEL).damaged is None

    severe = targets.for_examiner(read(*shapes, others=(shape(DENT, "wet"),), reading=reading, condition="severe"))
    assert severe.conditions == {1: "severe"}
    assert (severe.example.marks == UNKNOWN).all()
    assert targets.for_examiner(read(*shapes, condition="intact")).example.marks[ON_DENT] == 0


@pytest.mark.parametrize(
    ("shapes", "attributes"), [([shape(LEFT, **BY_MODEL)], {}), ([shape(LEFT)], BY_MODEL), ([], BY_MODEL)]
)
def test_that_the_model_saw_nothing_is_no_label_either(read, shapes, attributes):
    photo = read(*shapes, others=(shape(LEFT), shape(DENT, "wet")), reading=Reading(complete=True), **attributes)
    assert (photo.teaches_locating, photo.teaches_examining) == (False, False)


@pytest.mark.parametrize(
    "doubtful", [shape(RIGHT, **BY_MODEL), thing(RIGHT, score=0.9, masked=True), thing(RIGHT, crowd=True)]
)
def test_an_unconfirmed_parcel_is_neither_parcel_nor_background(read, doubtful):
    parcels = targets.for_locator(read(shape(LEFT), doubtful)).example.parcels
    assert (parcels[ON_LEFT], parcels[ON_RIGHT], parcels[ON_FLOOR]) == (1, UNKNOWN, 0)


@pytest.mark.parametrize(
    ("shapes", "conditions"),
    [
        ([shape(LEFT), shape(RIGHT)], {}),
        ([shape(LEFT), shape((150, 10, 170, 30))], {1: "severe"}),
        ([shape(LEFT), shape(RIGHT), shape((120, 20, 140, 40), "damage")], {2: "severe"}),
        ([shape(LEFT, "intact"), shape(RIGHT, severity="Minor")], {1: "intact", 2: "minor"}),
    ],
)
def test_a_photos_condition_goes_to_a_parcel_only_if_no_other_can_be_meant(read, shapes, conditions):
    assert targets.for_examiner(read(*shapes, condition="severe")).conditions == conditions


def test_label_maps_teach_damage_but_not_parcels(read):
    photo = read(shape(LEFT), shape(DENT, "tear"), format=LABEL_MAPS)
    assert (photo.teaches_locating, photo.damaged) == (False, True)


def test_their_names_can_be_mapped_to_ours(read):
    reading = Reading({"Dent": "crush", "person": "background", "broken": "severe"})
    photo = read(shape(DENT, "dent"), shape(RIGHT, "person"), reading=reading, condition="Broken")
    assert ([one.kind for one in photo.shapes], photo.condition) == (["crush"], "severe")


@pytest.mark.parametrize(
    ("shapes", "condition", "message"),
    [
        ([shape(DENT, "dent")], None, "--map 'dent=NAME'"),
        ([], "damaged", "--map 'damaged=NAME'"),
        ([shape(DENT, "hole")], "intact", "intact, yet also as damaged"),
        ([shape(LEFT)], "empty", "empty, yet has a parcel"),
    ],
)
def test_labels_that_cannot_be_understood_are_refused(read, shapes, condition, message):
    with pytest.raises(ValueError, match=message):
        read(*shapes, condition=condition)


def test_a_look_that_cuts_a_damaged_parcel_does_not_call_it_damaged(read):
    drawing = Drawing.for_examiner([read(shape((10, 10, 190, 90), "severe"))])

    def conditions(frame):
        looks = (replace(drawing, frames={frame: 1})(np.random.default_rng(seed)) for seed in range(6))
        return {CONDITIONS[look.conditions[0]] for look in looks}

    assert "severe" in conditions("second")
    assert conditions("tile") == {None}


def test_looks_keep_their_labels_on_the_parcels(read, tmp_path, monkeypatch):
    monkeypatch.setattr("parcelscope.training.adaptation.drawing.RELIT", 0)
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    pixels[20:40, 20:40] = 255
    write(tmp_path / "a.png", pixels)
    drawing = Drawing.for_locator([read(shape(DENT))])
    looks = [drawing(np.random.default_rng(seed)) for seed in range(20)]
    bright, labelled = np.array([(look.pixels[..., 0] > 40, look.parcels > 0) for look in looks]).swapaxes(0, 1)
    assert (bright & labelled).sum() > 0.8 * (bright | labelled).sum()
    assert any(look.parcels.max() > 1 for look in looks)  # a pasted one
