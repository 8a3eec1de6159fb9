"""`inspect` and `demo`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.detection import ClassOption, DetectorOption, with_detector
from parcelscope.cli.messages import fail, say

if TYPE_CHECKING:
    from parcelscope.pipeline import Inspector

app = typer.Typer()

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLES_NOTICE = "These sample pictures are the project's own renders, not photos of real parcels."

ModelOption = Annotated[Path | None, typer.Option(metavar="DIR", help="A model folder, in place of the shipped model.")]
PolicyOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A policy, in place of the example.")]


@app.command()
def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Photos, and folders of photos.", readable=False)],
    json: Annotated[bool, typer.Option("--json", help="Print a record a line, in place of the table.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write records, pictures and reports here.")] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="With --out, write each report as a PDF too.")] = False,
    one_scan: Annotated[bool, typer.Option("--one-scan", help="The photos are views of one scan: one record.")] = False,
    model: ModelOption = None,
    policy: PolicyOption = None,
    detector: DetectorOption = None,
    detector_class: ClassOption = None,
    p_severe: Annotated[
        float | None, typer.Option(metavar="P", help="Your own probability of severe damage, for one scan.")
    ] = None,
    source: Annotated[str | None, typer.Option(metavar="TEXT", help="Where --p-severe comes from.")] = None,
) -> None:
    """Find parcels, mark damage and recommend an action."""
    from parcelscope.cli.runs import Run, list_photos
    from parcelscope.decision import SuppliedProbability

    if pdf and not out:
        fail("--pdf needs --out, the folder to write it in")
    photos = list_photos(paths)
    supplied = None
    if p_severe is not None or source is not None:
        if p_severe is None or not 0 <= p_severe <= 1 or not source or not source.strip():
            fail("--p-severe, from 0 to 1, and --source go together")
        if len(photos) > 1 and not one_scan:
            fail("--p-severe is about one scan: give one photo, or add --one-scan")
        supplied = SuppliedProbability(p_severe=p_severe, source=source)
    inspector = with_detector(load_inspector(model, policy), detector, detector_class)
    Run(inspector, json=json, out=out, supplied=supplied, pdf=pdf, one_scan=one_scan).inspect(photos)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write the reports here.")] = Path("parcelscope-demo"),
    model: ModelOption = None,
    policy: PolicyOption = None,
    serve: Annotated[bool, typer.Option("--serve", help="Start a station with the samples in it.")] = False,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port, with --serve.")] = 8000,
) -> None:
    """Inspect the bundled sample pictures and show the results."""
    from parcelscope.cli.runs import Run, list_photos
    from parcelscope.cli.station import serve_demo

    if serve:
        serve_demo(out / "station", port, model, policy)
        return
    inspector = load_inspector(model, policy)
    say(SAMPLES_NOTICE)
    Run(inspector, out=out, notice=SAMPLES_NOTICE).inspect(list_photos(sorted(SAMPLES.glob("*.jpg"))))


def load_inspector(model: Path | None, policy: Path | None) -> Inspector:
    """Load, or stop with the cause."""
    from parcelscope.decision import SettingsError
    from parcelscope.perception import ModelError
    from parcelscope.pipeline import Inspector

    try:
        return Inspector.load(model, policy)
    except (ModelError, SettingsError) as error:
        fail(str(error))
