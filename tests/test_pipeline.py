import json
import subprocess
import sys

import numpy as np
import pytest
from fakes import IDENTITY, ByColour, encoded, picture
from pycocotools import mask as oracle

import parcelscope
from parcelscope import Inspection, Inspector, Policy, pipeline

INSPECTOR = Inspector(ByColour(), IDENTITY)


def test_the_record_has_the_published_shape_and_reads_back():
    inspection = INSPECTOR.inspect(encoded(picture(damaged=True)))
    record = json.loads(inspection.model_dump_json())
    (photo,) = record["photos"]
    (parcel,) = photo["parcels"]
    assert (record["schema_version"], photo["width"], photo["height"]) == (1, 200, 100)
    assert (parcel["class"], parcel["box"], parcel["damage"][0]["kind"]) == ("parcel", [20, 10, 120, 90], "crush")
    assert oracle.toBbox(parcel["mask"]).tolist() == [20, 10, 100, 80]
    assert [step["step"] for step in photo["transforms"][0]["steps"]] == ["crop", "resize"]
    assert record["assessment"] == {
        "p_severe": pytest.approx(0.95),
        "source": "calibration",
        "measured_on": "Made up.",
        "base_rate": 0.1,
        "validated_for_site": False,
    }
    assert [record["provenance"][key] for key in ("model", "calibration", "policy")] == ["fake", "c1", Policy().version]
    assert Inspection.model_validate_json(json.dumps(record)) == inspection == Inspection.model_validate(record)


@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_the_record_has_a_json_schema(mode):
    parcel = Inspection.model_json_schema(mode=mode)["$defs"]["ParcelRecord"]["properties"]
    assert (parcel["box"]["maxItems"], parcel["mask"]) == (4, {"$ref": "#/$defs/Rle"})


def test_a_refused_view_is_recorded_and_rules_out_release():
    assert INSPECTOR.inspect(picture()).recommendation.action == "release"
    inspection = INSPECTOR.inspect(picture(), b"")
    assert (inspection.photos[1].refused, inspection.photos[1].parcels) == ("the file is empty", ())
    assert (inspection.assessment.p_severe, inspection.recommendation.action) == (None, "review")


def test_the_one_line_api(monkeypatch):
    monkeypatch.setattr(pipeline, "_shipped", lambda: INSPECTOR)
    sources = (picture(), np.asarray(picture()), encoded(picture()))
    assert len({parcelscope.inspect(source).photos[0].parcels for source in sources}) == 1
    for bad in ([b"not a photo"], [None], []):
        with pytest.raises(ValueError, match="photo"):
            parcelscope.inspect(*bad)


def test_every_public_name_resolves():
    assert [getattr(parcelscope, name).__name__ for name in parcelscope.__all__] == parcelscope.__all__


def test_the_command_line_starts_without_heavy_imports():
    heavy = {"numpy", "cv2", "PIL", "pydantic", "onnxruntime", "torch", "jinja2", "rich"}
    code = f"import sys, parcelscope.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
