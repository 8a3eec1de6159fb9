"""The `train` command: adapt the model to a site's labelled photos."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common import labels
from parcelscope.cli.common.grouping import Grouping, with_grouping
from parcelscope.cli.common.messages import fail, needs_extra, say
from parcelscope.cli.data.datasets import LikenessOption, OutOption, Source
from parcelscope.cli.training.recipe import Seed, explained, follow

if TYPE_CHECKING:
    from parcelscope.training.adaptation.record import Training

app = typer.Typer()

PLACES = {"site": "held-out photos", "renders": "unseen renders"}


@app.command()
@with_grouping
def train(
    source: Source,
    out: OutOption,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="The parent, if not the shipped model.")] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="THEIRS=OURS", help="Rename a class or a condition. May be repeated."),
    ] = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="The labels leave nothing out: what is unmarked is sound, or empty.")
    ] = False,
    scale: Annotated[float, typer.Option(min=0.01, max=20, help="Times the usual looks and steps.")] = 1,
    sam: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A local copy of SAM 2.", exists=True, file_okay=False)
    ] = None,
    seed: Seed = 0,
    likeness: LikenessOption = 0.95,
    crowds_as_objects: labels.CrowdsOption = False,
    *,
    grouping: Grouping,
) -> None:
    """Adapt the model to your labelled photos. Run it again to resume. Exits with 1 if the result is worse."""
    from parcelscope.evaluation.validation.lineage import Lineage
    from parcelscope.perception import Model
    from parcelscope.training.adaptation.reading import Reading
    from parcelscope.training.adaptation.site import Site

    with needs_extra("train"):
        from parcelscope.training.adaptation.plan import Plan

    work = Path(f"{out.resolve()}.work")
    if work.is_relative_to(source.resolve()):  # its renders would be read as labels on resuming
        fail(f"{out} lies inside the data set; choose a folder outside it")
    with explained():
        dataset = grouping.read(source, crowds_as_objects)
        photos, parent = Reading(labels.class_mapping(names), complete).photos(dataset), Model.load(model)
        earlier = Lineage.load(parent.folder)
        site = Site.of(dataset, photos, learned=set(earlier.photos), seed=seed, likeness=likeness)
        labels.say_notes([*dataset.notes, *site.notes])
        say(f"Photos to train on: {len(site.training)}, held out: {len(site.held_out)}. Work in progress: {work}")
        record = Plan(scale, seed, sam).adapt(parent, site, work, out, follow)
    shutil.rmtree(work, ignore_errors=True)
    labels.say_notes([note for note in record.notes if note not in site.notes])
    _report(record, out)


def _report(record: Training, out: Path) -> None:
    rows = [
        [one.name, PLACES[one.on], str(one.cases), f"{one.before:.3f}", f"{one.after:.3f}", "worse" * one.worse]
        for one in record.figures
    ]
    labels.echo_table("Before and after", ["Figure", "On", "Cases", "Parent", "Adapted", ""], rows, words=2)
    if record.worse_than_parent:
        say(f"The model in {out} is worse than its parent, and a station will not activate it. Keep the parent.")
        raise typer.Exit(1)
    say(f"Model: {out}. It has no calibration, so it releases nothing yet: run `parcelscope calibrate` next.")
