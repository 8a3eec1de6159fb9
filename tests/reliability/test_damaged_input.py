"""Damaged copies of every kind of input give a result or a clear refusal: no traceback, hang or unread release."""

import base64
import json
import signal
import warnings
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest
import typer
from damage import blindly, damaged
from fakes import IDENTITY, encoded, filled, picture, scan, sighting
from labelled import coco, result, scene, write
from PIL import Image
from sites import INSPECTOR, cases, labelled, load_stand_in, model_folder, validate

from parcelscope.cli import app
from parcelscope.decision import Calibration, SettingsError
from parcelscope.decision.policy import EXAMPLE_POLICY
from parcelscope.decision.settings import read_settings
from parcelscope.evaluation.validation.page import validation_page
from parcelscope.evaluation.validation.record import Validation
from parcelscope.geometry import Box
from parcelscope.photo import read_photo
from parcelscope.pipeline import Inspector

CPU_SECONDS = 20  # for one copy, of which the slowest takes about one
BOX = Box(20, 10, 120, 90)
RING, MASK = BOX.corners.tolist(), filled(BOX)
MAP = MASK.to_array().astype(np.uint8)
RECORD = scan([sighting(0.6, kinds=["crush", "wet"]), sighting(0.01, (130, 10, 190, 90))])


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Inspector, "load", load_stand_in)


@contextmanager
def attempt(what):
    """Names the copy in a failure. A hang is measured in CPU time, which other work on the machine does not add to."""
    previous = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail(f"{what} hangs"))
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    except BaseException as error:
        error.add_note(f"on {what}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def copies(paths, count):
    """Damages one of `paths` at a time, in place."""
    originals = {Path(path): Path(path).read_bytes() for path in paths}
    for seed in range(count):
        path, data = (random := Random(seed)).choice(list(originals.items()))
        path.write_bytes(damaged(path.name, data, random))
        yield seed, f"{path}, seed {seed}"
        path.write_bytes(data)


@pytest.fixture
def run(capsys):
    """Runs a command, checks that a refusal is one readable line, and gives the exit status and the output."""
    command = cache(lambda: typer.main.get_command(app))

    def run(line):
        status = command().main(line.split(), standalone_mode=False) or 0
        out, err = capsys.readouterr()
        assert "\x1b" not in out + err
        if status == 2:
            assert err.splitlines()[-1].startswith("Error: ")
            assert len(err.splitlines()[-1]) < 2000
        elif "--json" in line and out:
            json.loads(out, parse_constant=pytest.fail)
        return status, out

    return run


PHOTOS = {
    "JPEG": {"exif": b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x01\0\0\0\0\0\0"},
    "JPEG progressive": {"progressive": True},
    "JPEG restarts": {"restart_marker_rows": 1},
    "MPO": {"save_all": True, "append_images": [Image.new("RGB", (8, 8))]},
    "PNG": {},
    "WEBP": {},
    "WEBP lossless": {"lossless": True},
    "AVIF": {"speed": 10},
    "HEIC": None,
    "TIFF": {},
    "TIFF compressed": {"compression": "tiff_lzw"},
    "BMP": {},
    "GIF": {},
    "PPM": {},
}


@pytest.mark.parametrize("kind", PHOTOS)
def test_photos(kind, sized):
    heic = Path(__file__).parents[1] / "photo/gradient.heic"
    data = heic.read_bytes() if kind == "HEIC" else encoded(picture(), kind.split()[0], **PHOTOS[kind])
    whole, refused = read_photo(data), 0
    for seed in range(sized(20, 250)):
        with attempt(f"seed {seed}"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # as outside tests, where a warning refuses nothing
            inspection = INSPECTOR.inspect(copy := blindly(data, Random(seed)))
            if inspection.photos[0].refused:
                refused += 1
                assert (inspection.assessment.p_severe, inspection.recommendation.action) == (None, "review")
            elif kind == "PNG":  # the one format with checksums
                views = (photo.view(whole.box, 200, 100).pixels for photo in (whole, read_photo(copy)))
                assert np.array_equal(*views)
    assert refused


def _shape(kind, points, **more):
    return {"label": "parcel", "shape_type": kind, "points": points, "group_id": None, "flags": {"wet": True}, **more}


POLYGON, RUNS = [BOX.corners.ravel().tolist()], {"size": [100, 200], "counts": [2010, 80, 17910]}
PATCH = base64.b64encode(encoded(Image.new("L", (100, 80), 1))).decode()
VOC = """<?xml version="1.0"?>
<annotation><filename>a.png</filename><size><width>200</width><height>100</height></size>
<object><name>parcel</name><difficult>1</difficult>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>120</xmax><ymax>90</ymax></bndbox></object>
<object><name>crush</name><polygon><x1>20</x1><y1>10</y1><x2>90</x2><y2>10</y2><x3>90</x3><y3>60</y3></polygon>
<attributes><attribute><name>severity</name><value>minor</value></attribute></attributes></object>
</annotation>"""
ANNOTATIONS = [{"segmentation": POLYGON, "area": 8000}, {"segmentation": MASK.rle, "bbox": None}]
ANNOTATIONS += [{"segmentation": RUNS, "iscrowd": 1}, {"attributes": {"severity": "minor"}, "category_id": 2}]
COCO = coco(*ANNOTATIONS, names=["a.png", "b.png"], classes=["parcel", "crush"])
SHAPES = [_shape("polygon", RING, group_id=1), _shape("rectangle", RING[::2], group_id=1), _shape("circle", RING[:2])]
SHAPES += [_shape("mask", RING[::2], mask=PATCH)]
LABELS = {
    "COCO": {"labels.json": COCO},
    "YOLO": {"data.yaml": "nc: 2\nnames:\n  0: parcel\n  1: crush\n", "a.txt": "0 .3 .5 .5 .8\n1 .1 .1 .6 .1 .6 .9\n"},
    "YOLO without names": {"a.txt": "0 0.3 0.5 0.5 0.8\n", "groups.csv": "file,group\na.png,P1\n"},
    "VOC": {"a.xml": VOC},
    "LabelMe": {"a.json": {"shapes": SHAPES, "imagePath": "a.png", "imageWidth": 200, "imageHeight": 100}},
    "maps": {"masks/a.png": MAP, "masks/_classes.csv": "Pixel Value, Class\n0, background\n1, parcel\n"},
    "colour maps": {
        "labelmap.txt": "background:0,0,0::\nparcel:250,50,83::\n",
        "SegmentationClass/a.png": MAP[..., None] * np.array([250, 50, 83], np.uint8),
    },
}
NAMED = RECORD.model_dump_json().replace('"name":"photo"', '"name":"a.png"')
PREDICTIONS = {
    "boxes.json": [result(), result(category_id=2, score=0.3)],
    "masks.json": [result(segmentation=MASK.rle), result(segmentation=POLYGON, file_name="a.png"), result()],
    "yolo/a.txt": "0 0.35 0.5 0.5 0.8 0.9\n1 0.1 0.1 0.6 0.1 0.6 0.9 0.7\n",
    "record.json": NAMED,
    "records.jsonl": f"{NAMED}\n{NAMED.replace('a.png', 'b.png')}\n",
}
EVALUATIONS = ["--json", "--json --semantic", "--json --matching optimal --intervals --resamples 100", "--html r.html"]


@pytest.mark.parametrize("format", LABELS)
def test_labels(format, sized, run):
    paths = [write(Path("set", name), content) for name, content in LABELS[format].items()]
    write("set/a.png", scene()), write("found.json", [result(image_id="a", category_id=0, segmentation=POLYGON)])
    assert run("evaluate set set")[0] == 0
    statuses = set()
    for seed, what in copies(paths, sized(18, 300)):
        with attempt(what):
            if seed % 3:
                statuses.add(run(f"evaluate set {('set', 'found.json')[seed % 3 - 1]} {EVALUATIONS[seed % 4]}")[0])
            elif run(f"dataset convert set --out out{seed} --to {('coco', 'yolo')[seed % 2]}")[0] == 0:
                written = Path(f"out{seed}")
                lacks_photos = seed % 2 and not any((written / "images").glob("*.png"))
                assert lacks_photos or run(f"dataset convert {written} --out again{seed}")[0] == 0
    assert statuses == {0, 2}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predictions(name, sized, run):
    write("labels.json", COCO)
    statuses = set()
    for seed, what in copies([write(name, PREDICTIONS[name])], sized(16, 250)):
        with attempt(what):
            statuses.add(run(f"evaluate labels.json {Path(name).parts[0]} {EVALUATIONS[seed % 4]}")[0])
    assert statuses == {0, 2}


def test_policies(sized, run):
    text = EXAMPLE_POLICY.read_text(encoding="utf-8")
    for key in ("approved_by", "review_capacity", "attributes", "zone"):
        text = text.replace(f"# {key} =", f"{key} =")
    policy = write("policy.toml", "".join(line for line in text.splitlines(True) if line[0] not in "#\n"))
    statuses = []
    for _, what in copies([policy], sized(60, 1000)):
        with attempt(what):
            statuses.append(run("policy policy.toml --p 0.3")[0])
            if statuses[-1] == 0:
                inspector = load_stand_in(policy=policy)
                inspector.inspect(picture()).model_dump_json()
                assert inspector.inspect(picture(), b"unread").recommendation.action != "release"
    assert set(statuses) == {0, 2}


def test_calibrations(sized):
    IDENTITY.save(Path())
    outcomes = set()
    for _, what in copies(["calibration.json"], sized(40, 400)):
        with attempt(what):
            try:
                inspection = Inspector(INSPECTOR.model, Calibration.load(Path())).inspect(picture(damaged=True))
                outcomes.add(json.loads(inspection.model_dump_json())["assessment"]["source"])
            except SettingsError as error:
                outcomes.add(str(error).partition(":")[0])
    assert outcomes == {"calibration", None, "calibration.json"}


@pytest.mark.parametrize("name", ["record.json", "draft.txt"])
def test_records_and_drafts(name, sized, run):
    Path("photo").write_bytes(photo := encoded(picture(damaged=True)))
    inspection = INSPECTOR.inspect(photo)
    write("record.json", inspection.model_dump_json()), write("draft.txt", inspection.report.text)
    statuses = set()
    for seed, what in copies([name], sized(50, 700)):
        with attempt(what):
            statuses.add(run(f"check-report record.json draft.txt {'--json' * (seed % 2)}")[0])
            if name == "record.json" and seed % 5 == 0:
                run("report record.json --out out --photos .")
    assert statuses >= {0, 2}


def test_validation_inputs(sized, run):
    rows = cases(caught=3, intact=3, review_chance=0.5, sample_rate=0.5, scan="", source="person")
    site = labelled(Path("site"), rows, annotations=[{"image_id": 0, "bbox": [20, 10, 100, 80], "severity": "severe"}])
    model = model_folder(Path("model"), photos=["0" * 64], groups=["P1"])
    statuses = set()
    for seed, what in copies([site / "labels.json"] * 4 + [model / "training.json"], sized(12, 200)):
        with attempt(what):
            options = "validate --stress 1 --json" if seed % 2 else "calibrate --min-cases 3"
            statuses.add(run(f"{options} site --model model --out out{seed}")[0])
    assert 2 in statuses
    assert statuses - {2}


def test_validation_records(sized):
    path = write("validation.json", validate(labelled(Path("site"), cases(caught=2, intact=1))).model_dump_json())
    outcomes = set()
    for _, what in copies([path], sized(40, 400)):
        with attempt(what):
            try:
                record = read_settings(path, Validation, json.loads)
            except SettingsError as error:
                outcomes.add(str(error).partition(":")[0])
            else:
                outcomes.add(record.passed)
                assert record.id in validation_page(record)
    assert outcomes == {False, "validation.json"}
