"""What the manual takes its reader to have already, by the name that it uses, at toy size."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
from belts import Rider, carton, film, steady, write_video
from labelled import coco, result, write
from sites import INSPECTOR, POLICY, model_folder, photo, run

from parcelscope.photo import read_photo
from parcelscope.station.server.certificate import own_certificate

PHOTOS = 8
PHOTO = read_photo(photo(0, stained=True), "a.jpg")
INSPECTION = INSPECTOR.inspect(PHOTO)
OUTLINE = {"segmentation": [[20, 10, 120, 10, 120, 90, 20, 90]]}


def yolo(path, output, names, **metadata):
    """An export that gives `output`, whatever it is shown."""
    value = onnx.numpy_helper.from_array(np.asarray([output], np.float32))
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Constant", [], ["output0"], value=value)],
        "yolo",
        [onnx.helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, 100, 100])],
        [onnx.helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, value.dims)],
    )
    model = onnx.helper.make_model(graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.helper.set_model_props(model, {"names": repr(dict(enumerate(names))), **metadata})
    onnx.save(model, path)
    return path


def photos(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "a.jpg").write_bytes(photo(0, stained=True))


def _labelled(folder, count=PHOTOS, label="parcel"):
    (folder / "images").mkdir(parents=True)
    names = ["a.jpg", *(f"{number}.png" for number in range(1, count))]
    labels = coco(*({"image_id": number + 1, **OUTLINE} for number in range(count)), names=names, classes=[label])
    for number, image in enumerate(labels["images"]):
        (folder / "images" / image["file_name"]).write_bytes(photo(number, stained=number % 2 == 0))
        image |= {"parcel_id": number, "condition": "intact" if number % 2 else "severe"}
    write(folder / "labels.json", labels)


def _parts(folder, count=40, held_out=0.4):
    _labelled(whole := Path(f"whole-{folder}"), count)
    assert run("dataset", "split", whole, "--out", folder, "--val", held_out, "--test", held_out).exit_code == 0


def _predictions(path):
    write(path, [result()])


def _records(folder):
    from parcelscope.archive.formats import FORMATS

    folder.mkdir()
    (folder / "part-000001.parquet").write_bytes(FORMATS["parquet"].write([INSPECTION]))


def _draft(path):
    write(path, json.loads(Path("results/a/record.json").read_text(encoding="utf-8"))["report"]["text"])


def _certificate(path):
    shutil.copyfile(own_certificate(Path(), []), path)  # it holds its key too


PROPS = {
    **dict.fromkeys(["photo.jpg", "front.jpg", "back.jpg"], lambda path: path.write_bytes(photo(len(path.name)))),
    **dict.fromkeys(["dock", "photos", "camera", "mnt/photos"], photos),
    **dict.fromkeys(["dock.toml", "FILE"], lambda path: write(path, POLICY)),
    **dict.fromkeys(["dock-model", "model"], lambda path: model_folder(path, calibrated=False)),
    **dict.fromkeys(["found.json", "detr.json"], _predictions),
    **dict.fromkeys(["site.pem", "site.key"], _certificate),
    **dict.fromkeys(["labels", "labels/images"], lambda _: _labelled(Path("labels"), label="box")),
    "export": lambda path: _parts(path, PHOTOS, held_out=0.2),
    "belt.mp4": lambda path: write_video(path, film([Rider(carton(), -0.2)], steady(1.5, 0.05))),
    "parts": _parts,
    "records": _records,
    "draft.txt": _draft,
    "best.onnx": lambda path: yolo(path, np.pad([[35], [50], [50], [40], [0.9]], ((0, 0), (0, 9))), ["box"]),
}


def provide(names):
    """Make each of these that is a prop, unless the page has made it."""
    for path in map(Path, names):
        if str(path) in PROPS and not path.exists():
            PROPS[str(path)](path)
