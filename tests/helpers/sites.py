"""A site that the stand-in model can inspect: photos that all differ, their labels, and model folders."""

import json
from dataclasses import replace

import numpy as np
from fakes import CARTON, HEIGHT, IDENTITY, STAIN, WIDTH, ByColour, encoded
from PIL import Image
from typer.testing import CliRunner

from parcelscope.cli import app
from parcelscope.datasets import read_dataset
from parcelscope.decision import Calibration, Policy
from parcelscope.evaluation.validation.lineage import Lineage
from parcelscope.evaluation.validation.scans import Selection
from parcelscope.evaluation.validation.truth import Truth
from parcelscope.evaluation.validation.validating import Validator
from parcelscope.perception.files import GRAPH, HEADS, MANIFEST, ModelFolder
from parcelscope.pipeline import Inspector

INSPECTOR = Inspector(ByColour(), IDENTITY)
POLICY = """approved_by = "The dock's manager"
fallback = "hold"
automation.miss_limit = 0.4
required_inspection = { sample_rate = 0.25, attributes = { service = ["medical"] } }
"""
UNTRAINED = Lineage(parent=None, worse_than_parent=False, photos=(), groups=())


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def photo(seed, stained=False):
    """A carton on a floor of its own. The stand-in scores it 0.95 if it is stained, and 0.01 if not."""
    floor = np.random.default_rng(seed).integers(30, 220, (8, 8), np.uint8)
    image = Image.fromarray(floor).resize((WIDTH, HEIGHT), Image.Resampling.NEAREST).convert("RGB")
    image.paste(CARTON, (20, 10, 120, 90))
    if stained:
        image.paste(STAIN, (20, 10, 70, 50))
    return encoded(image)


def cases(caught=0, missed=0, intact=0, alarms=0, **attributes):
    kinds = [("severe", True)] * caught + [("severe", False)] * missed
    kinds += [("intact", False)] * intact + [("intact", True)] * alarms
    return [{"condition": condition, "stained": stained, **attributes} for condition, stained in kinds]


def labelled(folder, rows, first_seed=0, annotations=()):
    """COCO, with a photo for each row of attributes. Rows with one `seed` get the same picture."""
    folder.mkdir(parents=True)
    images = []
    for number, row in enumerate(rows):
        (folder / f"{number}.png").write_bytes(photo(row.get("seed", first_seed + number), row["stained"]))
        images.append({"id": number, "file_name": f"{number}.png", "width": WIDTH, "height": HEIGHT, **row})
    shapes = [{"id": number, "category_id": 1, **one} for number, one in enumerate(annotations, 1)]
    classes = [{"id": 1, "name": "parcel"}, {"id": 2, "name": "crush"}]
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": shapes, "categories": classes}))
    return folder


def select(folder, **seen):
    return Selection.of(read_dataset(folder), seen, Truth())


def validate(folder, inspector=INSPECTOR, lineage=UNTRAINED, **policy):
    inspector = replace(inspector, policy=Policy(**policy)) if policy else inspector
    return Validator(inspector, lineage, stress_cases=2).validate(select(folder))


def proof(dock, folder, rows=None, policy=POLICY, first_seed=0, taken=True, rate=1, **upload):
    """A validation.json, on photos that `dock` has `taken` and reviewed while it sampled at `rate`."""
    labelled(folder, rows := rows or cases(caught=6, intact=1), first_seed)
    if taken:
        before = dock.get("/api/policy").json()["text"]
        dock.set_policy(f"required_inspection.sample_rate = {rate}")
        for number, row in enumerate(rows):
            case = dock.scan((folder / f"{number}.png").read_bytes(), **upload)
            finding = {"condition": row.get("found", row["condition"])}
            dock.decide(case, "hold", reason="Seen.", finding=finding).raise_for_status()
        dock.set_policy(before)
    return validate(folder, replace(INSPECTOR, policy=Policy.from_toml(policy, "test"))).model_dump_json()


def model_folder(folder, calibrated=True, **training):
    """Its version follows from its name."""
    folder.mkdir()
    for name, text in ((GRAPH, "graph"), (HEADS, folder.name), (MANIFEST, "{}")):
        (folder / name).write_text(text)
    if calibrated:
        IDENTITY.model_copy(update={"model_version": ModelFolder.read(folder).version}).save(folder)
    if training:
        (folder / "training.json").write_text(json.dumps(UNTRAINED.model_dump() | training))
    return folder


def load_stand_in(folder=None, policy=None, device="cpu"):
    """In place of `Inspector.load`."""
    if folder is None:
        return replace(INSPECTOR, policy=Policy.load(policy))
    return Inspector(ByColour(version=ModelFolder.read(folder).version), Calibration.load(folder), Policy.load(policy))
