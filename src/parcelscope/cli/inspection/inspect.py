"""The `inspect` command: its options, and which of them go together."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from parcelscope.cli.common.inspector import Device, ModelOption, PolicyOption, load_inspector
from parcelscope.cli.common.messages import fail
from parcelscope.cli.inspection.detect import ClassOption, DetectorOption, with_detector

app = typer.Typer()


@app.command()
def inspect(
    # Text, since a Path would turn s3:// into s3:/
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Photos, videos, and folders of them.")],
    json: Annotated[bool, typer.Option("--json", help="Print a record a line, in place of the table.")] = False,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Write records, pictures and reports here.")] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="With --out, write each report as a PDF too.")] = False,
    one_scan: Annotated[bool, typer.Option("--one-scan", help="The photos are views of one scan: one record.")] = False,
    model: ModelOption = None,
    policy: PolicyOption = None,
    device: Annotated[Device, typer.Option(help="Where the model runs.")] = "cpu",
    detector: DetectorOption = None,
    detector_class: ClassOption = None,
    p_severe: Annotated[
        float | None, typer.Option(metavar="P", help="Your own probability of severe damage, for one scan.")
    ] = None,
    source: Annotated[str | None, typer.Option(metavar="TEXT", help="Where --p-severe comes from.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Inspect a folder or an s3:// prefix on this Ray cluster.")
    ] = None,
    format: Annotated[
        Literal["jsonl", "parquet"] | None, typer.Option(help="What --ray writes to --out; jsonl unless told.")
    ] = None,
) -> None:
    """Find parcels, mark damage and recommend an action: for each photo, or each parcel that passes in a video."""
    from parcelscope.cli.inspection.runs import Run, list_photos, photos_and_videos
    from parcelscope.decision import SuppliedProbability
    from parcelscope.pipeline import Inspector

    if ray is not None:
        if json or pdf or one_scan or device != "cpu" or detector or detector_class or p_severe is not None or source:
            fail("--ray writes a record a photo to --out, and takes only --format, --model and --policy besides")
        if len(paths) > 1 or not out:
            fail("--ray needs one folder or s3:// prefix, and --out")
        from parcelscope.cli.inspection.archives import inspect_archive

        load = partial(Inspector.load, model and model.resolve())
        inspect_archive(ray, paths[0], out, format or "jsonl", load_inspector(model, policy), load)
        return
    if format or any(location.startswith("s3://") for location in (*paths, out or "")):
        fail("--format and s3:// need --ray")
    if pdf and not out:
        fail("--pdf needs --out, the folder to write it in")
    photos, videos = photos_and_videos(list_photos([Path(path) for path in paths]))
    if videos and (one_scan or detector or p_severe is not None):
        fail(f"{videos[0].name} is a video, and --one-scan, --detector and --p-severe are for photos only")
    supplied = None
    if p_severe is not None or source is not None:
        if p_severe is None or not 0 <= p_severe <= 1 or not source or not source.strip():
            fail("--p-severe, from 0 to 1, and --source go together")
        if len(photos) > 1 and not one_scan:
            fail("--p-severe is about one scan: give one photo, or add --one-scan")
        supplied = SuppliedProbability(p_severe=p_severe, source=source)
    inspector = with_detector(load_inspector(model, policy, device), detector, detector_class)
    folder = Path(out) if out else None
    Run(inspector, json=json, out=folder, supplied=supplied, pdf=pdf, one_scan=one_scan).inspect(photos, videos)
