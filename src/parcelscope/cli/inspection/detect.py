"""`detect`, and the options that put another detector into `inspect`."""

from __future__ import annotations

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from parcelscope.cli.common import labels
from parcelscope.cli.common.messages import fail, needs_extra, printable, say

if TYPE_CHECKING:
    from parcelscope.perception.detectors import Detector, Options
    from parcelscope.pipeline import Inspector

app = typer.Typer()

DetectorOption = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="Another detector: YOLO .onnx, torchvision .pt, or a DETR folder or hub name."),
]
ClassOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A class of --detector that is a parcel. May be repeated.")
]
LOCATING_SCORE = 0.5  # higher than `detect`'s default, because inspection acts on every box


@app.command()
def detect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Photos, and folders of photos.", readable=False)],
    detector: DetectorOption = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    renamed: labels.MapOption = None,
    names: Annotated[str, typer.Option(metavar="A,B", help="Class names in order, for a model without any.")] = "",
    min_score: Annotated[float, typer.Option(help="Leave out lower scores.")] = 0.05,
    nms_iou: Annotated[float, typer.Option(help="The overlap above which NMS drops a box.")] = 0.5,
    input_size: Annotated[int | None, typer.Option(metavar="PIXELS", help="In place of the family's own.")] = None,
    ids_from: Annotated[Path | None, typer.Option(metavar="DATASET", help="Use this COCO data set's ids.")] = None,
) -> None:
    """Run any detector, and write COCO results."""
    from parcelscope.cli.inspection.runs import list_photos
    from parcelscope.datasets import read_dataset
    from parcelscope.datasets.formats.result_writer import ResultWriter
    from parcelscope.datasets.objects import Instance
    from parcelscope.perception.detectors import Options
    from parcelscope.photo import PhotoError, read_photo

    photos, mapping = list_photos(paths), labels.class_mapping(renamed)
    rows: list[dict[str, Any]] = []
    refused = 0
    with labels.refusing_bad_input():
        given = tuple(name.strip() for name in names.split(",")) if names else ()
        writer = ResultWriter(read_dataset(ids_from) if ids_from else None)
        model = _load(detector, Options(min_score, given, input_size, nms_iou))
        if unknown := sorted(set(mapping) - set(model.classes)):
            raise ValueError(f"--map: the detector has no class '{unknown[0]}'")
        classes = [mapping.get(name, name) for name in model.classes]
        say(f"Detector: {printable(model.version)}")
        for number, listed in enumerate(photos, start=1):
            start = time.perf_counter()
            try:
                found = model.detect(read_photo(listed.path, listed.name))
            except PhotoError as refusal:
                refused += 1
                say(printable(f"Refused {refusal}."))
                continue
            say(f"{printable(listed.name)}: {len(found)} found in {(time.perf_counter() - start) * 1000:.0f} ms")
            for one in found:
                instance = Instance(classes[one.label], one.box, one.mask, one.score)
                rows.append(writer.row(instance, listed.name, number, classes.index(instance.label)))
    if out:
        labels.write_result(out, json.dumps(rows).encode(), [ids_from, *(Path(listed.path) for listed in photos)])
    else:
        typer.echo(json.dumps(rows))
    raise typer.Exit(1 if refused else 0)


def with_detector(inspector: Inspector, detector: str | None, classes: list[str] | None) -> Inspector:
    """`inspector`, with its parcels located by `detector` if one is named."""
    if detector is None and not classes:
        return inspector
    from parcelscope.perception.detectors import LocatedBy, Options
    from parcelscope.perception.detectors.locating import Examiner

    with labels.refusing_bad_input():
        if detector is None:
            raise ValueError("--detector-class needs --detector")
        model = LocatedBy(cast(Examiner, inspector.model), _load(detector, Options(LOCATING_SCORE)), classes or ())
    if not (inspector.calibration and inspector.calibration.for_model(model.version)):
        say("No calibration was made with this detector, so damage scores give no probability.")
    return replace(inspector, model=model)


def _load(name: str | None, options: Options) -> Detector:
    from parcelscope.perception import ModelError
    from parcelscope.perception.detectors import load_detector

    try:
        with needs_extra("detectors"):
            return load_detector(name, options)
    except ModelError as error:
        fail(str(error))
