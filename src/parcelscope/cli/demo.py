"""The `demo` command: inspect the samples that come with the package."""

from pathlib import Path
from typing import Annotated

import typer

from parcelscope.cli.common.inspector import ModelOption, PolicyOption, load_inspector
from parcelscope.cli.common.messages import say
from parcelscope.cli.common.samples import SAMPLES, SAMPLES_NOTICE

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write the reports here.")] = Path("parcelscope-demo"),
    model: ModelOption = None,
    policy: PolicyOption = None,
    serve: Annotated[bool, typer.Option("--serve", help="Start a station with the samples in it.")] = False,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port, with --serve.")] = 8000,
) -> None:
    """Inspect the bundled sample pictures and belt video, and show the results."""
    from parcelscope.cli.inspection.runs import Run, list_photos, photos_and_videos
    from parcelscope.cli.station.serve import serve_demo

    if serve:
        serve_demo(out / "station", port, model, policy)
        return
    inspector = load_inspector(model, policy)
    say(SAMPLES_NOTICE)
    samples = list_photos([*sorted(SAMPLES.glob("*.jpg")), *SAMPLES.glob("*.mp4")])
    Run(inspector, out=out, notice=SAMPLES_NOTICE).inspect(*photos_and_videos(samples))
