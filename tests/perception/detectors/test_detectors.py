import argparse
import json
from pathlib import Path

import numpy as np
import props
import pytest
from fakes import IDENTITY, picture, sighting
from labelled import coco, scene, write
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.evidence import Perception
from parcelscope.perception.detectors import DetectorError, LocatedBy, Options, load_detector
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector

PHOTO = read_photo(scene())
# The 200x100 photo fills rows 25 to 75 of a 100x100 input. As centre, size and two class scores:
PROPOSALS = [(35, 50, 50, 40, 0.9, 0), (36, 50, 50, 40, 0.8, 0), (35, 50, 50, 40, 0, 0.7), (50, 5, 9, 9, 0.6, 0)]
ROWS = np.pad(np.array(PROPOSALS), ((0, 12), (0, 0)))
CARTON = [20, 10, 120, 90]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def yolo(output=ROWS.T, **metadata):
    return props.yolo("yolo.onnx", output, ["box", "bag"], **metadata)


@pytest.mark.parametrize(
    ("output", "metadata"),
    [
        (ROWS.T, {}),
        (np.insert(ROWS / (1, 1, 1, 1, 0.9, 0.9), 4, 0.9, axis=1), {}),
        ([(10, 30, 60, 70, 0.9, 0), (10, 30, 60, 70, 0.7, 1), (0,) * 6], {"end2end": "True"}),
    ],
    ids=["v8", "v5", "finished"],
)
def test_yolo_undoes_the_letterbox_and_suppresses_within_a_class(output, metadata):
    detector = load_detector(yolo(output, **metadata))
    found = [(detector.classes[one.label], list(one.box), round(one.score, 3)) for one in detector.detect(PHOTO)]
    assert found == [("box", CARTON, 0.9), ("bag", CARTON, 0.7)]


SHARES = (0.35, 0.5, 0.5, 0.8)  # the carton's centre and size in a stretched input


@pytest.mark.parametrize(
    ("row", "filler", "names"),
    [
        ((10, 30, 60, 70, 0.9, 0), (1, 1, 9, 9, 0.001, 0), ["box"]),
        ((10, 30, 60, 70, 0.9, 1), (0,) * 6, ["bag", "box"]),
        ((35, 50, 50, 40, 0.9, 1), (5, 5, 9, 9, 0.001, 1), ["box"]),
        ((*SHARES, 0.9), (*SHARES, 0.001), ["box"]),
        ((*SHARES, 0.01, 0.9), (*SHARES, 0.001, 0.002), ["bag", "box"]),
        ((*SHARES, 0.9, 0), (*SHARES, 0.001, 0), ["box"]),
        ((*SHARES, 0.9, 2), (*SHARES, 0.001, 1), ["bag", "tube", "box"]),
    ],
    ids=["NMS-free", "NMS-free of two", "v5", "RT-DETR", "RT-DETR of two", "later RT-DETR", "later RT-DETR of three"],
)
def test_outputs_of_one_shape_are_told_apart_with_no_metadata(row, filler, names):
    detector = load_detector(props.yolo("yolo.onnx", [row] + [filler] * 299, names))
    (found,) = detector.detect(PHOTO)
    assert (detector.classes[found.label], [*found.box, found.score]) == ("box", pytest.approx([*CARTON, 0.9]))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ([(35, 50, 50, 40, 0.9, 0.5, 0.5, 0.5)] * 20, "does not fit 2 named classes"),
        (np.transpose([(*SHARES, 0.9, 0.1)] * 20), "shares of the input"),
        (np.transpose([(35, 50, 50, 40, -4, 2)] * 20), "scores are not from 0 to 1"),
        ([(0.4, 0.6, -0.5, 2.1, 0.9, 0.5, 0.5)] * 20, "offsets in a grid"),
    ],
)
def test_an_output_that_would_be_misread_is_refused(output, message):
    with pytest.raises(DetectorError, match=message):
        load_detector(yolo(output))


@pytest.mark.parametrize("family", ["fasterrcnn_mobilenet_v3_large_fpn", "maskrcnn_resnet50_fpn"])
def test_an_rcnn_checkpoint_gives_what_torchvision_gives(family):
    torch, models = pytest.importorskip("torch"), pytest.importorskip("torchvision.models.detection")
    torch.manual_seed(0)
    settings = {"min_size": 32, "max_size": 53, "box_score_thresh": 0, "box_nms_thresh": 0.0}
    network = getattr(models, family)(weights_backbone=None, num_classes=2, **settings).eval()
    with torch.no_grad():
        for name, weight in network.named_parameters():  # untrained residual blocks would overflow
            weight *= "bn3.weight" not in name
        pixels = PHOTO.view(PHOTO.box, 53, 26).pixels
        (expected,) = network([torch.from_numpy(pixels).permute(2, 0, 1) / 255])
    torch.save({"model": network.state_dict(), "args": argparse.Namespace(lr=0.1)}, "model.pth")
    detector = load_detector("model.pth", Options(min_score=0, names=("parcel",), side=32, nms_iou=0))
    Path("model.pth").unlink()
    found = detector.detect(PHOTO)
    assert (detector.version.partition(":")[0], detector.classes[found[0].label]) == (family, "parcel")
    assert np.array([one.box for one in found]) == pytest.approx(expected["boxes"].numpy() * ((200 / 53, 100 / 26) * 2))
    assert {one.mask and (one.mask.width, one.mask.height) for one in found} == {
        (200, 100) if "mask" in family else None
    }


def test_detr_keeps_every_query_since_it_has_no_nms():
    torch, hf = pytest.importorskip("torch"), pytest.importorskip("transformers")
    backbone = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    network = hf.DetrForObjectDetection(
        hf.DetrConfig(backbone_config=backbone, num_queries=3, id2label={0: "bag", 1: "box"}, **sizes)
    )
    heads = {network.class_labels_classifier: (0.1, 0.8, 0.1), network.bbox_predictor.layers[-1]: (0.35, 0.5, 0.5, 0.8)}
    for head, values in heads.items():
        head.weight.data.zero_()
        head.bias.data = torch.tensor(values).logit() if len(values) == 4 else torch.tensor(values).log()
    network.save_pretrained("detr")
    hf.DetrImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained("detr")
    detector = load_detector("detr")
    found = detector.detect(PHOTO)
    assert [detector.classes[one.label] for one in found] == ["box"] * 3
    assert [*found[0].box, found[0].score] == pytest.approx([*CARTON, 0.8], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone.onnx", "no such file"),
        ("text.onnx", "not a YOLO export"),
        ("text.pt", "damaged"),
        ("text", "a detector is"),
    ],
)
def test_what_is_no_detector_is_refused(name, message):
    write("text.onnx", "words"), write("text.pt", "words")
    with pytest.raises(DetectorError, match=message):
        load_detector(name)


def test_detect_writes_results_that_evaluate_reads():
    write("set/a.jpg", scene()), write("set/b.jpg", "not a photo")
    labels = coco({"image_id": 2, "category_id": 2}, names=["z.jpg", "a.jpg"], classes=["wet", "parcel"])
    line = f"detect set --detector {yolo()} --map box=parcel --out found.json --ids-from {write('labels.json', labels)}"
    outcome = CliRunner().invoke(app, line.split())
    assert (outcome.exit_code, "a.jpg: 2 found in" in outcome.stderr, "Refused b.jpg" in outcome.stderr) == (
        1,
        True,
        True,
    )
    rows = json.loads(Path("found.json").read_text())
    assert [(row["image_id"], row["category_id"]) for row in rows] == [(2, 2), (2, 4)]
    box = json.loads(CliRunner().invoke(app, ["evaluate", "labels.json", "found.json", "--json"]).stdout)["box"]
    assert (box["map_50_95"], box["false_positives_without_reference"]) == (pytest.approx(1), {"bag": 1})


def test_inspect_takes_a_detector_and_says_that_it_has_no_calibration(monkeypatch):
    monkeypatch.setattr(Inspector, "load", lambda *_: Inspector(Examining(), IDENTITY))
    line = f"inspect {write('a.jpg', scene())} --json --detector {yolo()} --detector-class box"
    outcome = CliRunner().invoke(app, line.split())
    assert "yolo:yolo.onnx@" in json.loads(outcome.stdout)["provenance"]["model"]
    assert "No calibration was made with this detector" in outcome.stderr


class Examining:
    version = "fake"

    def examine(self, photo, boxes):
        return Perception(tuple(sighting(0.001, box) for box, _ in boxes))


def test_the_record_names_the_detector_and_uses_only_its_own_calibration():
    detector = load_detector(yolo())
    model = LocatedBy(Examining(), detector, ["box"])
    record = Inspector(model, IDENTITY).inspect(picture())
    assert [list(parcel.box) for parcel in record.photos[0].parcels] == [CARTON]
    assert record.provenance.model.startswith("fake+yolo:yolo.onnx@")
    assert (record.provenance.calibration, record.assessment.p_severe, record.recommendation.action) == (
        None,
        None,
        "review",
    )
    own = IDENTITY.model_copy(update={"model_version": model.version})
    assert Inspector(model, own).inspect(picture()).recommendation.action == "release"
    with pytest.raises(DetectorError, match=r"no class 'parcel'.*b[ao]"):
        LocatedBy(Examining(), detector)
