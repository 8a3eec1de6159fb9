"""The shipped model, end to end."""

import io
import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image, ImageFilter
from typer.testing import CliRunner

import parcelscope
from parcelscope.batch import map_in_order
from parcelscope.cli import app
from parcelscope.cli.common.samples import SAMPLES
from parcelscope.geometry import box_iou
from parcelscope.perception import doubts
from parcelscope.perception.files import SHIPPED, ModelFolder
from parcelscope.perception.runtime import network
from parcelscope.perception.runtime.cache import runnable
from parcelscope.perception.runtime.network import CUDA

SOUND = Image.open(SAMPLES / "sound.jpg").convert("RGB")


def parcels(photo):
    return parcelscope.inspect(photo).photos[0].parcels


def saved(image, format="JPEG", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(("name", "count"), [("sound", 1), ("stacked", 2)])
def test_sound_parcels_are_released(name, count):
    record = parcelscope.inspect(SAMPLES / f"{name}.jpg")
    assert record.recommendation.action == "release"
    assert [parcel.damage for parcel in record.photos[0].parcels] == [()] * count
    assert {parcel.packaging for parcel in record.photos[0].parcels} == {"carton"}


@pytest.mark.parametrize(("name", "kind"), [("crushed", "crush"), ("wet", "wet"), ("open", "open"), ("torn", "tear")])
def test_damage_is_named_and_held_back(name, kind):
    record = parcelscope.inspect(SAMPLES / f"{name}.jpg")
    [parcel] = record.photos[0].parcels
    assert record.recommendation.action != "release"
    assert kind in {region.kind for region in parcel.damage}
    assert not any((region.mask - parcel.mask).area for region in parcel.damage)


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (Image.new("RGB", (640, 480)), "too dark"),
        (Image.new("RGB", (640, 480), "white"), "blown out"),
        (SOUND.point(lambda value: value // 9), "too dark"),
        (SOUND.point(lambda value: min(255, value * 5)), "blown out"),
        (
            Image.merge("RGB", [*SOUND.point(lambda value: min(255, value * 5)).split()[:2], SOUND.split()[2]]),
            "blown out",
        ),
        (SOUND.filter(ImageFilter.GaussianBlur(14)), "blurred"),
        (SOUND.resize((96, 96)), "too small"),
        (saved(SOUND, quality=5), "compressed"),
        (np.asarray(Image.open(io.BytesIO(saved(SOUND, quality=8)))), "compressed"),
    ],
    ids=["black", "white", "dark", "blown out", "yellow", "blurred", "tiny", "compressed", "decoded"],
)
def test_an_unusable_photo_has_no_probability_and_says_why(photo, cause):
    record = parcelscope.inspect(photo)
    assert (record.assessment.p_severe, record.recommendation.action) == (None, "review")
    assert any(cause in reason and doubts.RETAKE in reason for reason in record.recommendation.reasons)


def test_a_mostly_hidden_parcel_is_not_released():
    covered = SOUND.copy()
    covered.paste((40, 90, 60), (200, 200, 560, 620))
    record = parcelscope.inspect(covered)
    assert (record.assessment.p_severe, record.recommendation.action) == (None, "review")


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (5000, 2), (333, 217)])
def test_noise_of_any_shape_is_never_released(size):
    noise = np.random.default_rng(0).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    assert parcelscope.Inspector.load().inspect(noise).recommendation.action == "review"


def test_a_turned_photo_gives_the_same_parcel():
    (exif := Image.Exif())[274] = 6
    [upright], [turned] = parcels(SOUND), parcels(saved(SOUND.rotate(90), "PNG", exif=exif))
    assert box_iou(upright.box, turned.box) > 0.99


@pytest.mark.parametrize(("name", "lefts"), [("belt-1", [0, 489, 977, 1587]), ("belt-2", [87, 794, 1448])])
def test_each_real_belt_carton_is_found_and_the_crushed_ones_are_marked(shared_data, name, lefts):
    record = parcelscope.inspect(shared_data / f"photos/{name}.jpg")
    found = [min(record.photos[0].parcels, key=lambda parcel: abs(parcel.box.x_min - left)) for left in lefts]
    assert [parcel.box.x_min for parcel in found] == pytest.approx(lefts, abs=50)  # with or without its shaded side
    assert (bool(found[1].damage), bool(found[2].damage), record.recommendation.action) == (True, True, "hold")


def test_a_real_carton_with_a_stain_and_a_cut_is_held_back_and_a_sound_one_is_released(shared_data):
    [damaged], [sound] = (parcels(shared_data / f"photos/{name}.jpg") for name in ("wet-and-holed", "intact"))
    assert (damaged.action != "release", sound.action, sound.damage) == (True, "release", ())


def test_a_look_gives_the_same_alone_and_in_a_crowd(monkeypatch):
    monkeypatch.setattr(network, "cores", lambda: 2)
    run, pixels = network.CpuNetwork(ModelFolder.read(SHIPPED)), np.asarray(SOUND.resize((224, 224)))
    alone = run(pixels, -3)
    for outputs in map_in_order(lambda look: run(look, -3), [pixels] * 6, workers=3):
        assert all(map(np.array_equal, alone, outputs))


def test_no_quantised_weight_can_saturate_a_processor_without_vnni():
    """Such a processor adds two products of a byte and a weight in 16 signed bits."""
    graph = onnx.load(runnable(ModelFolder.read(SHIPPED), quantised=True)).graph
    weights = [onnx.numpy_helper.to_array(held) for held in graph.initializer if held.data_type == held.INT8]
    assert sum(weight.size for weight in weights) > 10**7
    assert 2 * 255 * max(np.abs(weight.astype(int)).max() for weight in weights) < 2**15


@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="there is a GPU runtime")
def test_cuda_fails_clearly_without_a_gpu():
    result = CliRunner().invoke(app, ["inspect", str(SAMPLES / "sound.jpg"), "--device", "cuda"])
    assert (result.exit_code, "no GPU" in result.stderr) == (2, True)


def test_inspection_imports_no_torch_and_turns_telemetry_off():
    program = (
        "import os, sys, parcelscope; parcelscope.inspect(sys.argv[1]);"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    clean = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", program, SAMPLES / "sound.jpg"], env=clean, text=True)
    assert printed.split() == ["False", "1"]
