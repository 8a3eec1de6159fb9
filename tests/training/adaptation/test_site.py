from dataclasses import replace
from pathlib import Path

import pytest
from fakes import HEIGHT, WIDTH
from labelled import scene, thing, write

from parcelscope.datasets import Dataset, ImageInfo, Sample
from parcelscope.training.adaptation.reading import Reading
from parcelscope.training.adaptation.site import Site

PARCEL = (thing((10, 10, 90, 90), masked=True),)


@pytest.fixture
def site(tmp_path):
    """Each photo is a dict of what sets it apart. `like` makes it a copy of the photo with that number."""

    def sample(number, like=None, instances=PARCEL, **fields):
        path = write(tmp_path / f"{number}.png", scene(number if like is None else like))
        return Sample(ImageInfo(path.name, WIDTH, HEIGHT, path, **fields), instances)

    def site(photos, **options):
        dataset = Dataset.of(Path("made"), "COCO", [sample(number, **own) for number, own in enumerate(photos)])
        return Site.of(dataset, Reading().photos(dataset), **options)

    return site


def numbers(photos):
    return sorted(int(photo.path.stem) for photo in photos)


def conditions(*names):
    return [{"instances": (), "attributes": {"condition": name}} for name in names]


@pytest.mark.parametrize("seed", range(3))
def test_groups_stay_whole_and_the_largest_is_trained_on(site, seed):
    parted = site([{"group": group} for group in "aaaabbccdd"], seed=seed)
    assert numbers(parted.held_out) in ([4, 5], [6, 7], [8, 9])
    assert numbers([*parted.training, *parted.held_out]) == list(range(10))


def test_a_given_split_is_honoured_and_its_test_photos_are_left_alone(site):
    parted = site([{"split": split} for split in ("val", "train", "test", None, "val")])
    assert (numbers(parted.training), numbers(parted.held_out)) == ([1, 3], [0, 4])


@pytest.mark.parametrize(("link", "cause"), [({"group": "a"}, "one group"), ({"like": 0}, "near-duplicates")])
def test_a_given_split_that_leaks_is_refused(site, link, cause):
    with pytest.raises(ValueError, match=f"0.png and 1.png are {cause}"):
        site([{"split": "train", "group": "a"}, {"split": "val", **link}])


def test_a_group_that_the_parent_learned_from_is_not_held_out(site):
    photos = [{"split": "train"}, {"split": "val", "group": "a"}, {"split": "val", "group": "a"}, {"split": "val"}]
    hashes = [photo.sha256 for photo in site(photos).held_out]
    assert numbers(site(photos, learned=hashes[:1]).held_out) == [3]
    with pytest.raises(ValueError, match="add new photos"):
        site(photos, learned=hashes)


def test_unlabelled_photos_are_left_out_and_counted(site):
    parted = site([{"instances": ()}, {}, {}])
    assert numbers([*parted.training, *parted.held_out]) == [1, 2]
    assert "photos left out, having no label by a person: 1" in parted.notes


def test_intact_parcels_alone_do_not_teach_the_examiner(site):
    assert not site([{"attributes": {"condition": "intact"}}] * 5).for_examiner
    assert len(site(conditions("severe", "minor", "severe", "severe", "intact")).for_examiner) == 4


def test_conditions_teach_nothing_where_the_parent_finds_no_parcel(site):
    parted = site(conditions(*["severe"] * 5))
    with pytest.raises(ValueError, match="finds no parcel: 4"):
        parted.outlined(parted.training)


@pytest.mark.parametrize(
    ("photos", "message"),
    [
        ([{"instances": ()}] * 2, "no parcel, damage or condition"),
        ([{}, {"like": 0}], "too few independent groups.*--likeness"),
        (conditions(*["intact"] * 4), "too little to train on"),
    ],
)
def test_too_little_is_refused(site, photos, message):
    with pytest.raises(ValueError, match=message):
        site(photos)


def test_the_digest_follows_the_masks(site):
    moved = (replace(PARCEL[0], mask=thing((10, 10, 90, 80), masked=True).mask),)
    assert site([{}, {}]).digest == site([{}, {}]).digest != site([{}, {"instances": moved}]).digest
