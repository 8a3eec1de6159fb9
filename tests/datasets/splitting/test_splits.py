import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from labelled import coco, dataset, scene, write

from parcelscope.datasets import DatasetError, group_numbers, read_dataset, regroup
from parcelscope.datasets.splitting.duplicates import near_duplicates
from parcelscope.datasets.splitting.splits import find_leaks, split_dataset

SHARES = {"train": 0.6, "val": 0.2, "test": 0.2}


@given(st.lists(st.sampled_from("abcdefgh"), min_size=3, max_size=30), st.integers(0, 9))
def test_a_split_deals_every_photo_once_and_every_group_whole(groups, seed):
    assume(len(set(groups)) >= 3)
    parts = split_dataset(dataset(*[[]] * len(groups), groups=groups), SHARES, seed).values()
    assert sorted(image.name for part in parts for image in part.images) == sorted(
        f"{n}.jpg" for n in range(len(groups))
    )
    assert sum(len({image.group for image in part.images}) for part in parts) == len(set(groups))
    assert all(map(len, parts))


def test_the_shares_are_met_and_one_group_cannot_be_split():
    assert [len(part) for part in split_dataset(dataset(*[[]] * 50), SHARES).values()] == [30, 10, 10]
    with pytest.raises(DatasetError, match="too few independent groups"):
        split_dataset(dataset([], [], [], groups="aaa"), SHARES)


def test_augmented_copies_are_found_kept_together_and_reported_as_leaks(tmp_path):
    photo = scene()
    copies = [photo[:, ::-1], np.rot90(photo), photo + 40, photo[::2, ::2], photo[5:-5, 10:-10]]
    write(tmp_path / "train/intact/0.jpg", photo)
    for number, pixels in enumerate([*copies, *map(scene, range(1, 5))], start=1):
        write(tmp_path / f"val/intact/{number}.jpg", np.ascontiguousarray(pixels))
    photos = read_dataset(tmp_path)
    assert {number for pair in near_duplicates(photos.images) for number in pair} == set(range(6))
    (leak,) = find_leaks(photos)
    assert (leak.cause, leak.photos["train"], len(leak.photos["val"])) == ("near-duplicates", ["train/intact/0.jpg"], 5)
    assert len(split_dataset(photos, SHARES)["train"]) == 6


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["a_jpg.rf.01.jpg", "a_jpg.rf.02.jpg", "b_jpg.rf.03.jpg"], {}),
        (["belt_mp4-1_jpg.rf.01.jpg", "belt_mp4-2_jpg.rf.02.jpg", "dock_frame_1.jpg"], {}),
        (["P1_front.jpg", "P1_back.jpg", "P2_front.jpg"], {"pattern": r"(P\d+)_"}),
        (["a.jpg", "b.jpg", "c.jpg"], {"attribute": "parcel_id"}),
        (["a.jpg", "b.jpg", "c.jpg"], {"table": "Parcels\n\nGroup;File\n1;a.jpg\n1;b\n;\n2;c.jpg"}),
    ],
)
def test_the_first_two_are_one_group(tmp_path, names, options):
    labels = coco(*({"image_id": n, "parcel_id": n // 3} for n in (1, 2, 3)), names=names)
    if "table" in options:
        options = {"table": write(tmp_path / "parcels.csv", options["table"])}
    assert group_numbers(regroup(read_dataset(write(tmp_path / "labels.json", labels)), **options)).tolist() == [
        0,
        0,
        1,
    ]
