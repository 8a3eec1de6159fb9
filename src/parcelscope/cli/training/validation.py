"""`calibrate` and `validate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parcelscope.cli.common import labels
from parcelscope.cli.common.grouping import Grouping, with_grouping
from parcelscope.cli.common.inspector import ModelOption, PolicyOption, load_inspector
from parcelscope.cli.common.messages import fail, printable, say
from parcelscope.cli.data.datasets import LikenessOption, Source
from parcelscope.cli.inspection.reports import language_model
from parcelscope.cli.training.recipe import explained, follow
from parcelscope.disk import require_empty

if TYPE_CHECKING:
    from parcelscope.datasets import Dataset

app = typer.Typer()

SplitOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Where there are splits, calibrate takes val and validate test; or name 'all'."),
]
NamesOption = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="THEIRS=OURS", help="Rename a class or a condition. May be repeated."),
]


@app.command()
@with_grouping
def calibrate(
    source: Source,
    model: ModelOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a calibrated copy of the model here.")] = None,
    policy: PolicyOption = None,
    min_cases: Annotated[int, typer.Option(min=3, help="The fewest severe parcels, and the fewest others.")] = 30,
    split: SplitOption = None,
    names: NamesOption = None,
    likeness: LikenessOption = 0.95,
    crowds_as_objects: labels.CrowdsOption = False,
    *,
    grouping: Grouping,
) -> None:
    """Fit the probability of severe damage on confirmed outcomes. Exits with 1 if they are too few."""
    from parcelscope.decision.calibration import FILE_NAME
    from parcelscope.evaluation.validation import calibrating
    from parcelscope.evaluation.validation.lineage import Lineage
    from parcelscope.evaluation.validation.scans import Selection
    from parcelscope.evaluation.validation.truth import Truth
    from parcelscope.perception.files import SHIPPED, ModelFolder

    folder = model or SHIPPED
    target = out or folder
    if target.resolve().is_relative_to(SHIPPED.resolve()) or (not out and (folder / FILE_NAME).exists()):
        fail("the shipped model and an earlier calibration are never overwritten; name a new folder with --out")
    if out and out.resolve().is_relative_to(folder.resolve()):
        fail(f"--out must lie outside the model's folder, and {out} does not")
    with explained(), labels.refusing_bad_input():
        if out:
            require_empty(out)
        dataset = _part(grouping.read(source, crowds_as_objects), split, "val")
        seen = {"training": Lineage.load(folder)}
        selection = Selection.of(dataset, seen, Truth(labels.class_mapping(names)), likeness)
        labels.say_notes([*dataset.notes, *selection.notes])
        try:
            fitted = calibrating.calibrate(load_inspector(model, policy), selection, min_cases, follow)
        except calibrating.TooFewCasesError as refusal:
            say(str(refusal))
            raise typer.Exit(1) from refusal
        if out:
            ModelFolder.read(folder).copy(out)
        fitted.save(target)
    typer.echo(printable(f"Calibration {fitted.version}, fitted on {fitted.measured_on}."))
    say(f"Their weighted share of severe damage is {fitted.base_rate:.1%}; compare it with the policy's base_rate.")
    say(f"Model: {target}. Run `parcelscope validate` next, on other photos.")


@app.command()
@with_grouping
def validate(
    source: Source,
    model: ModelOption = None,
    policy: PolicyOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report and the record.")] = Path(
        "parcelscope-validation"
    ),
    json: labels.JsonOption = False,
    arrivals: Annotated[float, typer.Option(min=0.01, max=10**7, help="Parcels an hour.")] = 120,
    reviewers: Annotated[int, typer.Option(min=1, max=10_000, help="Reviewers at work at one time.")] = 1,
    review_seconds: Annotated[float, typer.Option(min=0.1, max=86400, help="The mean time of a review.")] = 45,
    stress: Annotated[int, typer.Option(min=1, help="The most scans for each stress case.")] = 30,
    llm: Annotated[str | None, typer.Option(metavar="NAME", help="Also check this language model's reports.")] = None,
    llm_url: Annotated[str | None, typer.Option(metavar="URL", help="Run --llm on this server.")] = None,
    split: SplitOption = None,
    names: NamesOption = None,
    likeness: LikenessOption = 0.95,
    crowds_as_objects: labels.CrowdsOption = False,
    *,
    grouping: Grouping,
) -> None:
    """Prove a model, its calibration and a policy on labelled photos. Exits with 1 if they do not pass."""
    from parcelscope.evaluation.validation.lineage import Lineage
    from parcelscope.evaluation.validation.page import validation_page
    from parcelscope.evaluation.validation.queueing import Staffing
    from parcelscope.evaluation.validation.scans import Seen, Selection
    from parcelscope.evaluation.validation.tables import tables, verdict
    from parcelscope.evaluation.validation.truth import Truth
    from parcelscope.evaluation.validation.validating import Validator
    from parcelscope.perception.files import SHIPPED
    from parcelscope.report.llm import Writer

    report, kept = out / "validation.html", out / "validation.json"
    if kept.exists() or out.is_file():
        fail(f"{out} is taken, and a validation is never overwritten; name a new folder with --out")
    with explained(), labels.refusing_bad_input():
        dataset = _part(grouping.read(source, crowds_as_objects), split, "test")
        inspector, lineage = load_inspector(model, policy), Lineage.load(model or SHIPPED)
        seen: dict[str, Seen] = {"training": lineage}
        seen |= {"calibration": inspector.calibration} if inspector.calibration else {}
        selection = Selection.of(dataset, seen, Truth(labels.class_mapping(names)), likeness)
        labels.say_notes([*dataset.notes, *selection.notes])
        staffing = Staffing(arrivals_per_hour=arrivals, reviewers=reviewers, review_seconds=review_seconds)
        reword = Writer(language_model(llm, llm_url)).rewrite if llm or llm_url else None
        out.mkdir(parents=True, exist_ok=True)  # before the slow part
        record = Validator(inspector, lineage, staffing, stress, reword).validate(selection, follow)
    labels.write_result(report, validation_page(record).encode())
    labels.write_result(kept, record.model_dump_json(indent=1).encode())
    if json:
        typer.echo(record.model_dump_json().encode())
    for table in () if json else tables(record):
        labels.echo_table(table.title, table.headings, table.rows, table.caption, table.words)
    labels.say_notes([note for note in record.notes if note not in selection.notes])
    say(f"{verdict(record)}\nReport: {report}. Record: {kept}")
    raise typer.Exit(0 if record.passed else 1)


def _part(dataset: Dataset, split: str | None, usual: str) -> Dataset:
    if split is None and any(image.split == usual for image in dataset.images):
        say(f"Using the {usual} split.")
        split = usual
    return dataset if split in (None, "all") else dataset.split(str(split))
