"""What labelling tools and detectors really write, each with its right reading."""

import math
from pathlib import Path

import numpy as np
import pytest
from fakes import filled
from labelled import coco, result, scene, write

from parcelscope.datasets import DatasetError, read_dataset
from parcelscope.datasets.formats.yolo_rows import look_like_keypoints
from parcelscope.datasets.vocabulary import condition_in
from parcelscope.datasets.writing import write_dataset
from parcelscope.evaluation import Study
from parcelscope.geometry import Box

BOX = Box(20, 10, 120, 90)
ROW = "0 0.35 0.5 0.5 0.8\n"
MAP = filled(BOX).to_array().astype(np.uint8)
PHOTO = scene()
TEAR = [10, 10, 20, 20]
TWO_CLASSES = {"data.yaml": "names: [parcel, tear]", "images/a.jpg": PHOTO, "labels/a.txt": ROW + "1 .1 .2 .1 .2"}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(layout, source="", like=None, folder="set"):
    for name, content in layout.items():
        write(Path(folder, name), content)
    return read_dataset(Path(folder, source), like)


def results(reference, *rows, **options):
    return read_dataset(write("results.json", list(rows)), reference, **options)


def labels(dataset):
    return [one.label for _, instances in dataset for one in instances]


def boxes(dataset):
    return [pytest.approx(list(one.box), abs=1e-6) for _, instances in dataset for one in instances]


def map_50(reference, found, **options):
    return Study.of(reference, found, **options).evaluation().box.map_50


def voc(shape, width=200):
    size = f"<size><width>{width}</width><height>100</height></size>"
    return f"<annotation>{size}<object><name>parcel</name>{shape}</object></annotation>"


def tags(parent, **values):
    return f"<{parent}>{''.join(f'<{tag}>{value}</{tag}>' for tag, value in values.items())}</{parent}>"


def labelme(*shapes, **fields):
    plain = {"label": "parcel", "points": BOX.corners.tolist(), "shape_type": "polygon"}
    return {"shapes": [plain | shape for shape in shapes], "imageWidth": 200, "imageHeight": 100, **fields}


BNDBOX = tags("bndbox", xmin=20, ymin=10, xmax=120, ymax=90)


# The ids in COCO results


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("reference_format", ["YOLO", "COCO from 0", "COCO from 1", "Roboflow", "LabelMe"])
def test_classes_may_count_from_0_or_1_whatever_the_reference_does(reference_format, first):
    start = 0 if reference_format == "COCO from 0" else 1
    file = coco({"category_id": start}, {"category_id": start + 1, "bbox": TEAR})
    names = enumerate(["parcel", "tear"], start)
    file["categories"] = [{"id": number, "name": name, "supercategory": "dock"} for number, name in names]
    if reference_format == "Roboflow":
        file["categories"].insert(0, {"id": 0, "name": "dock", "supercategory": "none"})
    if reference_format == "LabelMe":
        file["categories"].insert(0, {"id": 0, "name": "_background_"})
    reference = read(TWO_CLASSES if reference_format == "YOLO" else {"labels.json": file})
    rows = [result(image_id="a", category_id=first), result(image_id="a", category_id=first + 1, bbox=TEAR)]
    assert reference.classes == ("parcel", "tear")
    assert map_50(reference, results(reference, *rows)) == pytest.approx(1)


def test_ids_that_could_count_either_way_are_refused_until_the_user_says():
    reference, row = read(TWO_CLASSES), result(image_id="a", category_id=1)
    with pytest.raises(DatasetError, match=r"1 is 'tear' or 'parcel'. Say which with --first-class-id"):
        results(reference, row)
    assert [labels(results(reference, row, first_class_id=first)) for first in (0, 1)] == [["tear"], ["parcel"]]
    assert labels(results(reference, row | {"category_name": "tear"})) == ["tear"]


def test_a_class_0_overrules_a_stated_first_class_of_1():
    rows = [result(image_id="a", category_id=number) for number in (0, 1)]
    assert labels(results(read(TWO_CLASSES), *rows, first_class_id=1)) == ["parcel", "tear"]


def test_the_ids_of_a_coco_reference_are_trusted_unless_they_look_shifted():
    reference = read({"labels.json": coco({}, classes=["parcel", "tear"])})
    assert labels(results(reference, result(category_id=1), result(category_id=7))) == ["parcel", "7"]
    with pytest.raises(DatasetError, match="--first-class-id"):
        results(reference, result(category_id=0), result(category_id=1))


def test_a_stem_of_digits_is_found_as_a_number():
    reference = read({"labels.json": coco({}, names=["0002.jpg", "0012.jpg"])})
    assert results(reference, result(image_id=2), result(image_id=12)).objects.image.tolist() == [0, 1]
    assert results(reference, result(image_id=2)).objects.image.tolist() == [1]  # COCO's own meaning comes first


def test_oriented_boxes_and_empty_boxes_are_read_from_their_outlines():
    reference, corners = read({"labels.json": coco({})}), BOX.corners.ravel().tolist()
    oriented = {"image_id": "a", "category_id": 1, "score": 0.9, "rbox": [70, 50, 100, 80, 0], "poly": corners}
    found = results(reference, oriented, result(bbox=[], segmentation=[corners]))
    assert boxes(found) == [list(BOX)] * 2


def test_splits_that_a_model_was_not_run_on_are_not_counted_as_missed():
    photos = {f"images/{split}/{split}1.jpg": PHOTO for split in ("train", "val")}
    rows = {f"labels/{split}/{split}1.txt": ROW for split in ("train", "val")}
    reference = read({"data.yaml": "names: [parcel]"} | photos | rows)
    for found in (
        read({"predictions.json": [result(image_id="val1")], "curve.png": PHOTO}, like=reference, folder="runs/val"),
        read({"val1.txt": ROW.strip() + " 0.9"}, like=reference, folder="rows"),
        read({"found.json": coco({"score": 0.9}, names=["val1.jpg"])}, like=reference, folder="coco"),
    ):
        evaluation = Study.of(reference, found).evaluation()
        assert (evaluation.box.map_50, evaluation.reference.images) == (pytest.approx(1), 1)
        assert "--split all" in evaluation.notes[0]
        assert map_50(reference, found, every_split=True) == pytest.approx(51 / 101)
    both = results(reference.split("val"), result(image_id="train1"), result(image_id="val1"))
    assert len(both.objects) == 1


# Rotated boxes


def test_a_box_that_cvat_rotated_is_turned_about_its_centre_once():
    turned = {"bbox": [70, 40, 60, 20], "segmentation": [], "attributes": {"occluded": False, "rotation": 90.0}}
    dataset = read({"labels.json": coco(turned, turned | {"attributes": {"rotation": 0.0}}), "a.jpg": PHOTO})
    write_dataset(dataset, Path("copy"), "coco")
    assert boxes(dataset) + boxes(read_dataset("copy")) == [[90, 20, 110, 80], [70, 40, 130, 60]] * 2


@pytest.mark.parametrize("degrees", [30, 90, 135, 350])
def test_every_tool_s_rotated_box_gives_the_same_box(degrees):
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = 30 * cos + 10 * sin, 30 * sin + 10 * cos
    attribute = f"<attributes>{tags('attribute', name='rotation', value=degrees)}</attributes>"
    layouts = [
        {"a.json": coco({"bbox": [70, 40, 60, 20], "attributes": {"rotation": degrees}})},
        {"a.xml": voc(tags("bndbox", xmin=70, ymin=40, xmax=130, ymax=60) + attribute)},
        {"a.xml": voc(tags("robndbox", cx=100, cy=50, w=60, h=20, angle=math.radians(degrees)))},
    ]
    for number, layout in enumerate(layouts):
        assert boxes(read(layout, folder=str(number))) == [[100 - across, 50 - down, 100 + across, 50 + down]]


# YOLO


@pytest.mark.parametrize(
    ("shape", "keypoints"), [("[4, 2]", ".4 .4 .6 .4 .6 .6 .4 .6"), ("[3, 3]", ".1 .2 2 .3 .4 1 0 0 0")]
)
def test_keypoints_are_dropped_from_labels_and_predictions(shape, keypoints):
    row = f"{ROW.strip()} {keypoints}"
    reference = read({"data.yaml": f"kpt_shape: {shape}\nnames: [parcel]", "images/a.jpg": PHOTO, "labels/a.txt": row})
    found = read({"a.txt": f"{row} 0.9\n{ROW.strip()} 0.8"}, like=reference, folder="found")
    assert boxes(reference) + boxes(found) == [list(BOX)] * 3
    assert (reference.instance(0).mask, found.objects.score.tolist()) == (None, [0.9, 0.8])
    with pytest.raises(DatasetError, match="kpt_shape asks for"):
        read({"labels/a.txt": row + " .5 .5"})


@pytest.mark.parametrize("keypoints", [".1 .1 .6 .1 .6 .9 .1 .9", ".2 .2 .99 .5 .8 .97 0 0 .01 0.9"])
def test_keypoints_that_no_yaml_file_declares_are_not_read_as_a_polygon(keypoints):
    with pytest.raises(DatasetError, match="look like boxes with keypoints"):
        read({"classes.txt": "parcel", "a.jpg": PHOTO, "a.txt": f"{ROW.strip()} {keypoints}"})


def test_convex_polygons_are_not_taken_for_keypoints():
    random = np.random.default_rng(0)
    for _ in range(500):
        angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(3, 12)))
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.02, 0.3, 2)
        values = (ring + random.uniform(0.3, 0.7, 2)).ravel()
        assert not look_like_keypoints([" ".join(map(str, [0, *values]))])


def test_a_track_id_is_neither_a_score_nor_a_corner():
    row = ROW.strip()
    reference = read({"classes.txt": "parcel", "a.jpg": PHOTO, "a.txt": f"{row} 1\n{row} 2"})
    found = read({"a.txt": f"{row} 0.9 1\n{row} 0.8 2\n{row} 0.7"}, like=reference, folder="found")
    assert boxes(reference) + boxes(found) == [list(BOX)] * 5
    assert (reference.instance(0).score, reference.instance(0).attributes) == (None, {"track_id": 1})
    assert found.objects.score.tolist() == [0.9, 0.8, 0.7]


PROJECT = {
    "data/images/val/a.jpg": PHOTO,
    "data/labels/val/a.txt": ROW,
    "runs/detect/train/results.png": PHOTO,
    "runs/detect/predict/labels/a.txt": ROW,
    "docs/chart.png": PHOTO,
    "requirements.txt": "ultralytics",
    "openvino/best.xml": "<net/>",
    "model.yaml": "nc: 80\nbackbone: []",
}


@pytest.mark.parametrize("source", ["", "data.yaml"])
@pytest.mark.parametrize(
    "paths",
    [
        "path: data\nval: images/val",
        "val: [./data/images/val]\ntest:",
        "train: ../data/images/train\nval: ../data/images/val",
        "path: /content/project/data\nval: images/val",
        "val: D:\\My project\\data\\images\\val",
        "val: val.txt",
        "val: gone",
        "",
    ],
)
def test_only_the_data_set_of_a_project_folder_is_read(paths, source):
    dataset = read(PROJECT | {"data.yaml": f"{paths}\nnames: [parcel]", "val.txt": "./data/images/val/a.jpg"}, source)
    assert [(image.name, image.split) for image in dataset.images] == [("data/images/val/a.jpg", "val")]
    assert labels(dataset) == ["parcel"]


def test_a_yaml_file_leads_to_photos_elsewhere_and_names_their_splits():
    layout = {f"data/{kind}/{name}.{suffix}": content for name in "abc" for kind, suffix, content in PAIR}
    layout |= {"data/one.txt": "./images/a.jpg", "data/two.txt": "./images/b.jpg"}
    layout["configs/dock.yaml"] = "path: ../data\ntrain: one.txt\nval: two.txt\nnc: 1"
    dataset = read(layout, "configs/dock.yaml")
    assert [(image.path.name, image.split) for image in dataset.images] == [("a.jpg", "train"), ("b.jpg", "val")]
    assert (labels(dataset), dataset.notes) == (["0", "0"], ())


PAIR = [("images", "jpg", PHOTO), ("labels", "txt", ROW)]


def test_a_split_that_the_yaml_file_forgets_is_still_read():
    layout = {f"{split}/{kind}/a.{suffix}": content for split in ("valid", "test") for kind, suffix, content in PAIR}
    dataset = read(layout | {"data.yaml": "val: ../valid/images\nnames: [parcel]"})
    assert ([image.split for image in dataset.images], len(dataset.objects)) == (["test", "val"], 2)


def test_two_yaml_files_are_not_chosen_between():
    with pytest.raises(DatasetError, match="give one of these files"):
        read({"a.yaml": "names: [parcel]", "b.yaml": "names: [tear]", "a.jpg": PHOTO, "a.txt": ROW})


# LabelMe and its relatives


@pytest.mark.parametrize("shape_type", ["rotation", "quadrilateral"])
def test_x_anylabeling_s_shapes_are_polygons_with_their_attributes(shape_type):
    diamond = [[100, 10], [140, 50], [100, 90], [60, 50]]
    shape = {"shape_type": shape_type, "points": diamond, "score": 0.7, "attributes": {"severity": "minor"}}
    reference = read({"a.json": labelme(shape)})
    parcel = reference.instance(0)
    assert (parcel.box, parcel.score, parcel.attributes) == (Box(60, 10, 140, 90), None, {"severity": "minor"})
    assert parcel.mask.area == pytest.approx(3200, rel=0.02)
    assert read_dataset("set", reference).instance(0).score == 0.7


def test_labelme_s_special_labels_flags_and_photo_path_are_understood():
    file = labelme({}, {"label": "__ignore__"}, {"label": "_background_"}, imagePath="..\\photos\\a.jpg")
    file["flags"] = {"intact": False, "severe": True}
    ((image, instances),) = read({"labels/a.json": file, "photos/a.jpg": PHOTO}, "labels")
    assert [(one.label, one.crowd) for one in instances] == [("parcel", False), ("ignored", True)]
    assert (image.path.is_file(), condition_in(image.attributes)) == (True, "severe")


NAMES = "_background_\nparcel"
TRANSPARENT = np.dstack([0 * MAP] * 3 + [255 * MAP])


@pytest.mark.parametrize(
    "layout",
    [
        {"class_names.txt": NAMES, "SegmentationClass/a.png": MAP, "SegmentationClassVisualization/a.jpg": PHOTO},
        {"labels.txt": "__ignore__\n" + NAMES, "SegmentationClassPNG/a.png": MAP, "notes.txt": "Taken in May."},
        {"class_names.txt": NAMES, "Annotations/a.xml": voc(BNDBOX), "AnnotationsVisualization/a.jpg": PHOTO},
        {"a/label_names.txt": NAMES, "a/label.png": MAP, "a/img.png": PHOTO, "a/label_viz.png": PHOTO},
        {"classes.txt": NAMES, "masks/a.png": TRANSPARENT},
        {"_classes.csv": "Pixel Value,Class\n0.0,background\n1.0,parcel", "masks/a.png": MAP},
    ],
)
def test_the_other_files_of_an_export_are_not_taken_for_labels_or_photos(layout):
    ((image, (parcel,)),) = read(layout | {"JPEGImages/a.jpg": PHOTO})
    assert (image.name in ("JPEGImages/a.jpg", "a/img.png"), parcel.label, parcel.box) == (True, "parcel", BOX)


def test_each_folder_of_maps_uses_its_own_legend():
    layout = {f"{name}/label_names.txt": f"_background_\n{name}" for name in ("hole", "wet")}
    layout |= {f"{name}/{file}": MAP for name in ("hole", "wet") for file in ("label.png", "img.png")}
    assert labels(read(layout)) == ["hole", "wet"]


def test_the_other_tasks_of_a_coco_folder_are_passed_over():
    captions = coco() | {"annotations": [{"id": 1, "image_id": 1, "caption": "A parcel."}]}
    assert labels(read({"annotations/instances_val.json": coco({}), "annotations/captions_val.json": captions})) == [
        "parcel"
    ]


@pytest.mark.parametrize(
    ("layout", "source", "cause"),
    [
        ({"class_names.txt": NAMES, "SegmentationObject/a.png": MAP}, "SegmentationObject", "object numbers"),
        ({"photos/a.jpg": PHOTO, "photos/export.csv": "image,xmin"}, "", "If export.csv has the labels"),
        ({"train/a.jpg": PHOTO, "train/_annotations.csv": "filename,xmin"}, "", "If _annotations.csv has"),
        ({"img1/1.jpg": PHOTO, "gt/gt.txt": "1,1,20,10,100,80"}, "", "If gt.txt has"),
        ({"data.yaml": "val: gone/val\nnames: [parcel]", "chart.png": PHOTO}, "", "no photos were found at its paths"),
        ({"labelmap.txt": "Classes\nbackground:0,0,0::\nparcel:9,0,0::", "masks/a.png": MAP}, "", "line 1: a row is"),
        ({"a.json": coco({"segments_info": []})}, "", "panoptic"),
    ],
)
def test_an_export_that_cannot_be_read_is_refused_with_its_cause(layout, source, cause):
    with pytest.raises(DatasetError, match=cause):
        read(layout, source)


# One photo of another size


@pytest.mark.parametrize(
    "layout",
    [
        {"_classes.csv": "Pixel Value, Class\n0, background\n1, parcel", "a_mask.png": MAP, "b_mask.png": MAP},
        {"a.xml": voc(BNDBOX), "b.xml": voc(BNDBOX)},
        {"a.json": labelme({}), "b.json": labelme({})},
        {"labels.json": coco({}, {"image_id": 2}, names=["a.jpg", "b.jpg"])},
    ],
)
def test_one_photo_of_another_size_is_named_and_the_rest_are_read(layout):
    dataset = read(layout | {"a.jpg": PHOTO, "b.jpg": PHOTO[:64, :64]})
    assert ([image.name for image in dataset.images], labels(dataset)) == (["a.jpg"], ["parcel"])
    assert "size mismatch for b.jpg: 200x100 against 64x64" in dataset.notes[0]
    assert len(results(dataset, result(image_id="a"), result(image_id="b")).objects) == 1
    with pytest.raises(DatasetError, match=r"size mismatch for a.jpg"):
        read({"a.jpg": PHOTO[:64, :64]})


# Roboflow's table of classes


def test_a_table_of_classes_gives_each_photo_its_condition():
    ticks = {"a": "1,0,0,0", "b": "0, 1, 0, 0", "c": "1,1,1,0", "d": "1,0,1,0", "e": "0,0,0,1"}
    table = "filename, intact, severe, hole, Unlabeled\n" + "".join(f"{n}.jpg, {row}\n" for n, row in ticks.items())
    dataset = read({"valid/_classes.csv": table} | {f"valid/{name}.jpg": PHOTO for name in ticks})
    assert {image.split for image in dataset.images} == {"val"}
    assert [image.attributes for image in dataset.images] == [
        {"condition": "intact"},
        {"condition": "severe"},
        {"condition": "severe", "kinds": "hole"},
        {"condition": "intact + hole"},
        {},
    ]
    with pytest.raises(DatasetError, match=r"a.jpg: the column 'severe' must hold 0 or 1, not 'x'"):
        read({"valid/_classes.csv": "filename,severe\na.jpg,x"})
