"""The `evaluate` command: measure predictions against labelled photos."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from parcelscope.cli.common import labels
from parcelscope.cli.common.grouping import Grouping, with_grouping
from parcelscope.cli.common.messages import printable, say

if TYPE_CHECKING:
    from parcelscope.evaluation import Evaluation

app = typer.Typer()


@app.command()
@with_grouping
def evaluate(
    reference: Annotated[Path, typer.Argument(help="The labels: a file or a folder, in any supported format.")],
    predictions: Annotated[Path, typer.Argument(help="COCO results, YOLO with scores, records, or other labels.")],
    json: labels.JsonOption = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report with the worst cases.")] = None,
    against: Annotated[Path | None, typer.Option(metavar="PATH", help="Another model's predictions.")] = None,
    second_labels: Annotated[Path | None, typer.Option(metavar="PATH", help="Another person's labels.")] = None,
    labelling_policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A text that says how the reference was labelled.")
    ] = None,
    renamed: labels.MapOption = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="train, val, test or all. By default, the splits that have predictions."),
    ] = None,
    first_class_id: Annotated[
        int | None,
        typer.Option(min=0, max=1, help="Whether COCO results count classes from 0 or 1, if both would fit."),
    ] = None,
    min_score: Annotated[float, typer.Option(help="Counts leave out lower scores; AP does not.")] = 0.5,
    iou: Annotated[float, typer.Option(help="The overlap that a match needs, in the counts.")] = 0.5,
    matching: Annotated[Literal["score", "optimal"], typer.Option(help="As COCO does, or Hungarian.")] = "score",
    max_detections: Annotated[int, typer.Option(help="AP's cap, for each photo and class.")] = 100,
    semantic: Annotated[bool, typer.Option("--semantic", help="Also measure pixels by class.")] = False,
    error_costs: Annotated[bool, typer.Option("--error-costs", help="Add each error's cost; --html does.")] = False,
    intervals: Annotated[bool, typer.Option("--intervals", help="Add 95% intervals; --against does.")] = False,
    resamples: Annotated[int, typer.Option(min=100, help="For the intervals.")] = 1000,
    seed: Annotated[int, typer.Option(help="For the intervals.")] = 0,
    crowds_as_objects: labels.CrowdsOption = False,
    *,
    grouping: Grouping,
) -> None:
    """Measure predictions against labelled photos."""
    from parcelscope.datasets import read_dataset
    from parcelscope.datasets.files import read_text
    from parcelscope.evaluation import Settings, Study

    labels.require_suffix(html, ".html", ".htm")
    with labels.refusing_bad_input():
        settings = Settings(
            min_score=min_score,
            iou=iou,
            matching=matching,
            max_detections=max_detections,
            semantic=semantic,
            error_costs=error_costs or html is not None,
            resamples=resamples if intervals or against else 0,
            seed=seed,
        )
        truth = grouping.read(reference, crowds_as_objects)
        if split and split != "all":
            truth = truth.split(split)
        if labelling_policy:
            truth = replace(truth, policy=read_text(labelling_policy).strip())
        read = partial(read_dataset, like=truth, crowds_as_objects=crowds_as_objects, first_class_id=first_class_id)
        study = Study.of(
            truth,
            read(predictions),
            settings,
            against=read(against) if against else None,
            second=read(second_labels) if second_labels else None,
            renamed=labels.class_mapping(renamed),
            every_split=split == "all",
        )
        result = study.evaluation()
        labels.say_notes(result.notes)
        if html:
            from parcelscope.evaluation.page import evaluation_page

            inputs = (reference, predictions, against, second_labels, labelling_policy, grouping.groups)
            labels.write_result(html, evaluation_page(study, result).encode(errors="replace"), inputs)
            say(f"Report: {html}")
    if json:
        labels.echo_json(result)
    else:
        _echo_tables(result)


def _echo_tables(result: Evaluation) -> None:
    from parcelscope.evaluation.tables import facts, tables

    for name, text in facts(result).items():
        typer.echo(f"{name}: {printable(' '.join(text.splitlines()))}")
    for table in tables(result):
        labels.echo_table(table.title, table.headings, table.rows, table.caption, table.words)
