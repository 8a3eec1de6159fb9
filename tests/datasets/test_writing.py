from dataclasses import replace

import numpy as np
import pytest
from fakes import filled
from hypothesis import assume, given
from hypothesis.extra.numpy import array_shapes, arrays
from labelled import coco, scene, write

from parcelscope.datasets import DatasetError, read_dataset
from parcelscope.datasets.formats.polygons import one_polygon
from parcelscope.datasets.writing import write_dataset
from parcelscope.geometry import Box, Mask

HOLED = (filled(Box(20, 10, 120, 90)) - filled(Box(40, 30, 60, 50))) | filled(Box(150, 5, 151, 6))


@given(arrays(np.bool_, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_one_polygon_fills_to_exactly_its_mask(pixels):
    assume(pixels.any())
    mask = Mask.from_array(pixels)
    assert Mask.from_polygons([one_polygon(mask, mask.box)], mask.width, mask.height) == mask


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_holes_classes_and_groups_survive_a_round_trip(tmp_path, format):
    labels = coco({"segmentation": HOLED.rle, "bbox": None}, {"category_id": 2}, classes=["no", "kärt: on"])
    labels["images"][0]["group"] = "=1+1"
    write(tmp_path / "a.jpg", scene())
    assert write_dataset(read_dataset(write(tmp_path / "labels.json", labels)), tmp_path / "out", format) == []
    ((image, (holed, plain)),) = read_dataset(tmp_path / "out")
    assert (image.group, holed.label, holed.mask, plain.label, plain.mask) == ("=1+1", "no", HOLED, "kärt: on", None)
    assert list(plain.box) == pytest.approx([20, 10, 120, 90])
    assert format == "coco" or ",'=1+1" in (tmp_path / "out/groups.csv").read_text()


def test_nothing_is_overwritten_or_written_outside_the_folder(tmp_path):
    dataset = read_dataset(write(tmp_path / "labels.json", coco({}, names=["../../a.jpg", "x/a.png"])))
    photo = write(tmp_path / "photo.jpg", scene())
    dataset = replace(dataset, images=tuple(replace(image, path=photo) for image in dataset.images))
    write_dataset(dataset, tmp_path / "out", "yolo")
    assert sorted(path.name for path in (tmp_path / "out/labels").iterdir()) == ["a-1.txt", "a.txt"]
    with pytest.raises(DatasetError, match="not empty"):
        write_dataset(dataset, tmp_path / "out", "coco")


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_odd_names_stay_text_and_never_reach_the_file_system(tmp_path, format):
    odd = ["<b>{{7*7}}", "=cmd|' /C calc'!A0", "\x1b[2J\nnames: x", "!!python/name:os.system"]
    labels = coco(*({"category_id": n} for n in (1, 2, 3, 4)), names=[".\x1b[2J\nC:a?.jpg"], classes=odd)
    labels["images"][0]["group"] = "\t=1+1"
    dataset = read_dataset(write(tmp_path / "labels.json", labels))
    dataset = replace(dataset, images=(replace(dataset.images[0], path=write(tmp_path / "photo.jpg", scene())),))
    write_dataset(dataset, tmp_path / "out", format)
    ((image, instances),) = read_dataset(tmp_path / "out")
    assert (image.name, [one.label for one in instances]) == ("images/__[2J_C_a_.jpg", odd)
    assert format == "coco" or ",'\t" in (tmp_path / "out/groups.csv").read_text()


def test_an_attribute_named_like_a_coco_key_stays_an_attribute(tmp_path):
    labels = write(tmp_path / "labels.json", coco({"attributes": {"score": "high", "area": "lid"}}))
    write_dataset(read_dataset(labels), tmp_path / "out", "coco")
    kept = read_dataset(tmp_path / "out").instance(0)
    assert (kept.attributes, kept.score) == ({"score": "high", "area": "lid"}, None)
