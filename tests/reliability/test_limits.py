"""Input over a limit is refused by that limit's name, in a process with too little memory to try it."""

import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from fakes import encoded, picture, scan, sighting
from labelled import coco, result, scene, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")

CHILD = """
import json, resource, sys
from typer.testing import CliRunner
resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from parcelscope.cli import app
from parcelscope.photo import PhotoError, read_photo
for line in sys.argv[1:]:
    if line.startswith("photo "):
        try:
            answer = [0, read_photo(line.split()[1]).name]
        except PhotoError as refusal:
            answer = [2, refusal.cause]
    else:
        ran = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        answer = [ran.exit_code, ran.stderr]
    print(json.dumps(answer), flush=True)
"""
LIMITS = {
    "photo vast.png": "250 megapixels",
    "photo vast.jpg": "250 megapixels",
    "photo hollow.jpg": "cut short",
    "photo scans.jpg": "100 progressive scans",
    "photo huge": "200 MB",
    "evaluate huge found.json": "2,000 MB",
    "evaluate vast.json found.json --semantic": "250 megapixels",
    "evaluate labels.json vast-mask.json": "size mismatch",
    "evaluate labels.json vast-record.json": "250 megapixels",
    "evaluate outline.json outline.json": "2,000,000 pixels",
    "evaluate labels.json far.json": "far too large",
    "evaluate crowded.json crowded.json": "10,000,000 pairs",
    "evaluate classes.json found.json": "limit of 2,000",
    "evaluate class-number found.json": "no class 99999",
    "evaluate aliases found.json": "'names' must list",
    "evaluate long-yaml found.json": "1 MB",
    "evaluate entities.xml found.json": "not valid XML",
    "evaluate vast-labelme.json found.json": "250 megapixels",
    "compare vast.png none": "250 megapixels",
    "policy huge": "0.1 MB",
    "policy /dev/zero": "0.1 MB",
    "policy dotted.toml": "1000 dots",
    "policy deep.toml": "nested too deeply",
    "check-report huge draft.txt": "200 MB",
    "check-report vast-record.json draft.txt": "250 megapixels",
    "check-report record.json huge": "0.8 MB",
    "check-report record.json draft.txt": "200,000 characters",
}
WIDE = "evaluate labels.json wide.json --semantic"
CASES = [*LIMITS, WIDE]


def claiming(jpeg, width, height):
    at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:at] + struct.pack(">HH", height, width) + jpeg[at + 4 :]


def write_cases():
    header = b"IHDR" + struct.pack(">II5B", 20_000, 20_000, 8, 0, 0, 0, 0)
    png, progressive = encoded(picture()), encoded(picture(), "JPEG", progressive=True)
    Path("vast.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    Path("vast.jpg").write_bytes(claiming(encoded(picture(), "JPEG"), 60_000, 60_000))
    Path("hollow.jpg").write_bytes(claiming(encoded(picture(), "JPEG"), 15_000, 15_000))
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    Path("scans.jpg").write_bytes(progressive.replace(last_scan, last_scan * 99))
    os.truncate(write("huge", ""), 3 * 10**9)  # sparse, so it takes no space

    square = [[20, 10, 120, 10, 120, 90]]
    write("labels.json", coco({"segmentation": square})), write("found.json", [result()])
    write("vast.json", coco({}) | {"images": [{"id": 1, "width": 65_000, "height": 65_000}]})
    write("vast-mask.json", [result(segmentation={"size": [60_000, 60_000], "counts": [36 * 10**8]})])
    write("outline.json", coco({"segmentation": [[0, 0, 100_000, 100_000] * 5000]}))
    write("far.json", [result(bbox=[0, 0, 1e200, 1e200])])
    write("wide.json", [result(segmentation=square), result(bbox=[0, 0, 9e8, 9e8])])
    write("crowded.json", coco(*[{}] * 20_000))
    write("classes.json", coco({}, classes=map(str, range(50_000))))
    write("vast-labelme.json", {"shapes": [], "imagePath": "x.jpg", "imageWidth": 60_000, "imageHeight": 60_000})

    aliases = "".join(f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]\n" for n in range(12))
    for folder, listing in {"aliases": f"k0: &k0 a\n{aliases}names: *k12", "long-yaml": "- a\n" * 300_000}.items():
        write(f"{folder}/data.yaml", listing)
    write("class-number/a.txt", "99999 .5 .5 .5 .5"), write("class-number/a.png", scene())
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    write("entities.xml", f'<!DOCTYPE a [<!ENTITY e0 "text">{entities}]><annotation>&e12;</annotation>')

    write("dotted.toml", "a." * 40_000 + "a = 1"), write("deep.toml", "a = " + "[" * 40_000)
    record = write("record.json", scan([sighting(0.5)]).model_dump_json()).read_text()
    vast = record.replace('"width":200,"height":100', '"width":60000,"height":60000')
    write("vast-record.json", vast.replace("[100,200]", "[60000,60000]")), write("draft.txt", "Parcel. " * 25_001)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("limits"))
        for pool in ("OMP", "OPENBLAS", "RAYON"):  # each thread reserves address space
            patch.setenv(f"{pool}_NUM_THREADS", "1")
        write_cases()
        child = subprocess.run([sys.executable, "-c", CHILD, *CASES], capture_output=True, text=True, timeout=600)
    answered = dict(zip(CASES, map(json.loads, child.stdout.splitlines()), strict=False))
    assert child.returncode == 0, f"on {CASES[len(answered) :][:1]}: {child.stderr}"
    return answered


@pytest.mark.parametrize(("line", "limit"), LIMITS.items())
def test_the_limit_is_named(answers, line, limit):
    status, message = answers[line]
    assert status == 2
    assert limit in message


def test_a_box_far_larger_than_its_photo_is_measured(answers):
    assert answers[WIDE][0] == 0
