import base64
from pathlib import Path

import numpy as np
import pytest
from fakes import encoded, filled, scan, sighting
from labelled import coco, result, scene, write
from PIL import Image

from parcelscope.datasets import DatasetError, align, read_dataset
from parcelscope.geometry import Box

BOX = Box(20, 10, 120, 90)
MASK = filled(BOX)
RING = BOX.corners.tolist()
MAP = MASK.to_array().astype(np.uint8)
ROW = "0 0.35 0.5 0.5 0.8\n"
VOC = """<annotation><filename>a.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>parcel</name><bndbox><xmin>20.0</xmin><ymin>10</ymin><xmax>120</xmax><ymax>90</ymax></bndbox></object>
</annotation>"""
PATCH = base64.b64encode(encoded(Image.new("L", (100, 80), 1))).decode()


def labelme(*shapes):
    shapes = [{"label": "parcel", "points": RING, "shape_type": "polygon", **shape} for shape in shapes]
    return {"shapes": shapes, "imagePath": "..\\a.jpg", "imageWidth": 200, "imageHeight": 100}


BOXES = {
    "COCO from Roboflow": {"train/_annotations.coco.json": coco({"segmentation": []}), "train/a.jpg": scene()},
    "COCO from Label Studio": {"result.json": coco({}, names=["/data/upload/1\\a.jpg"]), "images/a.jpg": scene()},
    "YOLO from Ultralytics": {"data.yaml": "names:\n  0: parcel", "labels/val/a.txt": ROW, "images/val/a.jpg": scene()},
    "YOLO from Roboflow": {
        "data.yaml": "train: ../train/images\nnames: ['parcel']",
        "README.roboflow.txt": "Exported.",
        "train/labels/a_jpg.rf.0a.txt": ROW,
        "train/images/a_jpg.rf.0a.jpg": scene(),
    },
    "YOLO from CVAT": {
        "obj.names": "parcel\n",
        "train.txt": "data/obj_train_data/a.jpg",
        "obj_train_data/a.txt": "\ufeff" + ROW.replace("\n", "\r\n"),
        "obj_train_data/a.jpg": scene(),
    },
    "YOLO from Label Studio": {
        "classes.txt": "parcel",
        "notes.json": {"categories": [{"id": 0, "name": "parcel"}]},
        "labels/a.txt": ROW,
        "images/a.png": scene(),
    },
    "VOC": {"Annotations/a.xml": VOC, "JPEGImages/a.jpg": scene(), "ImageSets/Main/train.txt": "a"},
    "VOC with no size": {"a.xml": VOC.replace(">200<", ">0<"), "a.jpg": scene()},
    "LabelMe rectangle": {"a.json": labelme({"shape_type": "rectangle", "points": RING[2::-2]}), "a.jpg": scene()},
}
MASKS = {
    "COCO from CVAT": {
        "annotations/instances_default.json": coco({"segmentation": [BOX.corners.ravel().tolist()]}),
        "images/default/a.jpg": scene(),
    },
    "COCO RLE": {"labels.json": coco({"segmentation": MASK.rle, "bbox": None}), "a.jpg": scene()},
    "YOLO polygon": {"classes.txt": "parcel", "a.txt": "0 .1 .1 .6 .1 .6 .9 .1 .9", "a.jpg": scene()},
    "LabelMe polygon": {"a.json": labelme({}), "a.jpg": scene()},
    "LabelMe mask": {"a.json": labelme({"shape_type": "mask", "points": RING[::2], "mask": PATCH}), "a.jpg": scene()},
    "LabelMe pieces": {
        "a.json": labelme(*({"points": Box(x, 10, x + 50, 90).corners.tolist(), "group_id": 0} for x in (20, 70))),
        "a.jpg": scene(),
    },
    "maps from CVAT": {
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nparcel:250,50,83::",
        "SegmentationClass/a.png": MAP[..., None] * np.array([250, 50, 83], np.uint8),
        "SegmentationObject/a.png": MAP,
        "ImageSets/Segmentation/default.txt": "a",
        "JPEGImages/a.jpg": scene(),
    },
    "maps from Roboflow": {
        "train/_classes.csv": "Pixel Value, Class,\n0, background,\n1, parcel,",
        "train/a_mask.png": MAP,
        "train/a.jpg": scene(),
    },
    "maps from Label Studio": {"task-1-annotation-2-by-1-tag-parcel-0.png": MAP * 255, "task-1.jpg": scene()},
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(layout, like=None):
    for name, content in layout.items():
        write(Path("set", name), content)
    return read_dataset("set", like)


@pytest.mark.parametrize("export", [*BOXES, *MASKS])
def test_every_export_gives_the_same_parcel(export):
    ((image, (parcel,)),) = read((BOXES | MASKS)[export])
    assert (image.width, image.height, image.path.is_file()) == (200, 100, True)
    assert (parcel.label, parcel.score, parcel.mask) == ("parcel", None, MASK if export in MASKS else None)
    assert list(parcel.box) == pytest.approx(list(BOX))


def yolo(rows):
    return {"data.yaml": "names: [parcel]", "labels/a.txt": rows, "images/a.jpg": scene()}


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"a.json": '{"categories": [],\n"images": [}'}, r"a.json: is not valid JSON at line 2"),
        ({"a.json": coco({}, {"bbox": [1, 2, 3]})}, r"a.json, .*annotations\[1\].bbox: .*length 4"),
        ({"a.json": coco({"bbox": [9, 9, -1, 3]})}, r"annotations\[0\].bbox: .*negative"),
        ({"a.json": coco({"image_id": 7})}, r"annotations\[0\]: its image_id is missing or not listed"),
        ({"a.json": coco({"iscrowd": 1}, {"iscrowd": True})}, "every annotation has iscrowd set.*brush"),
        ({"a.json": coco({"segmentation": {"size": [100, 200], "counts": "!"}})}, "segmentation: invalid RLE"),
        ({"a.json": coco({"segmentation": {"size": [100, 200], "counts": [5]}})}, "runs cover 5 pixels"),
        ({"a.json": coco({"segmentation": {"size": [200, 100], "counts": [20000]}})}, "100x200 against 200x100"),
        ({"a.json": coco({"segmentation": [[0, 0, 1e9, 0, 5, 5]]})}, "far outside"),
        ({"a.json": coco({}), "b.json": coco({})}, "several COCO files"),
        (yolo(ROW + "0 70 50 100 80"), "a.txt, line 2: .*not pixels"),
        (yolo("0 0,35 0,5 0,5 0,8"), "line 1: .*decimal points"),
        (yolo("0 nan .5 .5 .5"), "line 1: .*found nan"),
        (yolo("3 .5 .5 .5 .5"), "no class 3"),
        (yolo("0 .5 .5"), "at least four"),
        ({"labels/a.txt": ROW}, "no photos"),
        (yolo(ROW) | {"data.yaml": "names: [parcel"}, "data.yaml: is not valid YAML.*line 1"),
        (yolo(ROW) | {"images/b.jpg": "text"}, "b.jpg: it is not an image"),
        ({"a.xml": VOC[:-5]}, "a.xml: is not valid XML.*line 3"),
        ({"a.xml": VOC.replace("xmax", "x")}, "a.xml, object 1: <bndbox/xmax> is missing"),
        ({"a.json": labelme({}), "b.json": "{", "b.jpg": scene()}, "b.json: is not valid JSON"),
        ({"a.json": labelme({"shape_type": "Polygon"})}, r"shapes\[0\]: a shape of type 'Polygon'"),
        ({"a.json": "", "photos/a.jpg": scene()}, "a.json: is empty"),
        ({"masks/a.png": scene()}, "a.png: has .* colours"),
        ({"masks/a.png": MAP * 3, "classes.txt": "background\nparcel"}, "value 3, which classes.txt does not name"),
        ({"images/a.jpg": scene()}, "holds no labels"),
        ({"a.json": '{"images": [{"id"', "photos/a.jpg": scene()}, "a.json: is not valid JSON"),
    ],
)
def test_a_malformed_file_is_refused_with_its_name_place_and_cause(layout, message):
    with pytest.raises(DatasetError, match=message):
        list(read(layout))


def test_yolo_rows_are_clipped_and_each_read_as_what_it_is():
    rows = "0 0.5 0.5 1.0004 1.0004\n\n0 .1 .1 .6 .1 .6 .9 .1 .9\n0 .5 .5 0 .2"
    dataset = read(yolo(rows) | {"images/b.jpg": scene(), "labels/b.txt": "", "images/c.jpg": scene()})
    (_, (box, polygon)), (_, empty), (_, missing) = dataset
    assert (box.box, box.mask, polygon.mask, empty, missing) == (Box(0, 0, 200, 100), None, MASK, (), ())
    assert "a.txt, line 4: skipped" in dataset.notes[-1]


def test_a_polygon_of_two_points_is_skipped_with_its_place():
    drawn = read({"a.json": labelme({}, {"points": RING[:2]})})
    assert (len(drawn.objects), drawn.notes) == (
        1,
        (f"{Path('set/a.json')}, $.shapes[1]: skipped a polygon of fewer than three points",),
    )
    exported = read_dataset(write("coco.json", coco({"segmentation": [[1, 2, 3, 4]]})))
    assert (exported.instance(0).mask, exported.instance(0).box) == (None, BOX)
    assert "coco.json, $.annotations[0]: skipped a polygon" in exported.notes[0]


def test_labels_drawn_on_the_unrotated_photo_are_named():
    (exif := Image.Exif())[274] = 6
    Image.fromarray(scene()).save("a.jpg", exif=exif)
    with pytest.raises(DatasetError, match=r"a.jpg: 200x100 against 100x200.*unrotated"):
        read_dataset(write("labels.json", coco({})))


def test_a_one_pixel_mask_has_a_box_of_area_one():
    pixels = np.zeros((6, 8), np.uint8)
    pixels[2, 3] = 255
    ((_, (dot,)),) = read({"a.png": pixels})
    assert (dot.label, dot.box, dot.box.area) == ("foreground", Box(3, 2, 4, 3), 1)


def test_attributes_splits_and_conditions_are_kept():
    labels = coco({"severity": "minor", "attributes": {"parcel_id": 4}})
    dataset = read({"train/labels.json": labels, "valid/labels.json": coco({}, {})})
    assert dataset.split("train").instance(0).attributes == {"severity": "minor", "parcel_id": 4}
    assert len(dataset.split("validation").objects) == 2
    for name in ("test/severe/a.png", "intact/b.jpg"):
        write(Path("plain", name), scene())
    found = [(image.attributes["condition"], image.split) for image in read_dataset("plain").images]
    assert found == [("intact", None), ("severe", "test")]


def test_predictions_are_matched_by_name_whatever_their_ids():
    names = ["images/b_jpg.rf.9f.jpg", "1f3a9c0e-photo.png"]
    reference = read_dataset(write("labels.json", coco({}, names=names, classes=["crush", "Parcel"])))
    record = scan([sighting(0.5)]).model_dump_json(indent=1)
    sources = [
        write("named.json", [result(image_id=9, file_name="x/photo.jpg", category_name="parcel")]),
        write("stems.json", [result(image_id="photo", category_id=2)]),
        write("other.json", coco({"score": 0.9}, names=["photo.jpg"])),
        write("yolo/photo.txt", "1 0.35 0.5 0.5 0.8 0.9").parent,
        write("records.jsonl", record.replace("\n", "")),
        write("results/photo/record.json", record).parents[1],
    ]
    for source in sources:
        (_, none), (_, (found,)) = align(read_dataset(source, reference), reference)
        assert (none, found.label, found.score, list(found.box)) == ((), "Parcel", 0.9, pytest.approx(list(BOX)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([result(), result(image_id=5)], r"\$\[1\]: the image_id 5 names 0 photos"),
        ([result(file_name="a.jpg")], "could be x/a.jpg or y/a.jpg"),
        ([result(file_name="z.jpg")], "none of its photos"),
        ([result(file_name="x/a.jpg"), result(file_name="x/a.png")], "both match x/a.jpg"),
        ([result(bbox=[1, 1, -5, 5])], r"\$\[0\].bbox: .*negative"),
        ([result(score="high")], r"\$\[0\].score"),
    ],
)
def test_predictions_that_cannot_be_placed_are_refused(rows, message):
    reference = read_dataset(write("labels.json", coco({}, names=["x/a.jpg", "y/a.jpg"])))
    with pytest.raises(DatasetError, match=message):
        read_dataset(write("results.json", rows), reference)


def test_a_photo_of_another_split_is_not_taken_for_its_namesake():
    reference = read_dataset(write("labels.json", coco({}, names=["val/1.jpg"])))
    rows = [result(file_name="train/1.jpg"), result(file_name="images/valid/1.jpg", score=0.7)]
    found = read_dataset(write("results.json", rows), reference)
    assert (found.objects.score.tolist(), "train/1.jpg" in found.notes[0]) == ([0.7], True)


def test_runs_that_stop_short_are_not_read_as_a_smaller_mask():
    cut = MASK.rle | {"counts": MASK.counts[:60]}
    with pytest.raises(DatasetError, match=r"segmentation: .*stop short"):
        list(read({"a.json": coco({"segmentation": cut})}))


def test_spellings_of_a_typed_class_are_one_class():
    spellings = ["Boîte", "boi\u0302te", " BOÎTE "]
    found = read({"a.json": labelme(*({"label": label} for label in spellings))})
    assert (found.classes, found.objects.label.tolist()) == (("BOÎTE",), [0, 0, 0])


def test_files_and_groups_are_found_in_any_letter_case():
    table = "\ufeffGroups\r\n\r\nFile;Group\r\na.jpg;Käse 1\r\n;\r\nb.jpg;KA\u0308SE\xa01\r\n"
    found = read({"Classes.TXT": "parcel\r\n", "a.TXT": ROW, "a.jpg": scene(), "b.jpg": scene(), "Groups.CSV": table})
    assert (found.classes, [image.group for image in found.images]) == (("parcel",), ["Käse 1"] * 2)


@pytest.mark.parametrize("listing", ["\nparcel", "hole\n\nparcel"])
def test_a_blank_line_among_class_names_does_not_shift_them(listing):
    with pytest.raises(DatasetError, match=r"classes.txt, line \d: is blank"):
        read({"classes.txt": listing, "a.txt": ROW, "a.jpg": scene()})


def test_a_label_map_with_a_changed_byte_is_refused():
    png = bytearray(encoded(Image.fromarray(MAP), compress_level=0))
    png[5000] ^= 1
    write("set/masks/a.png", "").write_bytes(png)
    with pytest.raises(DatasetError, match=r"a.png: .*damaged"):
        read_dataset("set")
