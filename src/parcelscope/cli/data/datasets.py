"""`dataset convert`, `dataset split` and `dataset leaks`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from parcelscope.cli.common import labels
from parcelscope.cli.common.grouping import Grouping, with_grouping
from parcelscope.cli.common.messages import fail, say
from parcelscope.disk import require_empty

app = typer.Typer(name="dataset", help="Convert and split labelled photos, and find leaks.", no_args_is_help=True)

Source = Annotated[Path, typer.Argument(metavar="DATASET", help="A file or a folder, in any supported format.")]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
FormatOption = Annotated[Literal["coco", "yolo"], typer.Option(help="The format to write.")]
LikenessOption = Annotated[float, typer.Option(min=0.5, max=1, help="The correlation that makes a near-duplicate.")]


@app.command()
def convert(
    source: Source, out: OutOption, to: FormatOption = "coco", crowds_as_objects: labels.CrowdsOption = False
) -> None:
    """Write a data set as COCO or YOLO."""
    from parcelscope.datasets import read_dataset
    from parcelscope.datasets.writing import write_dataset

    with labels.refusing_bad_input():
        _check_out(out, source)
        dataset = read_dataset(source, crowds_as_objects=crowds_as_objects)
        labels.say_notes([*dataset.notes, *write_dataset(dataset, out, to)])
    say(f"Wrote {out} from {dataset.format}. Photos: {len(dataset)}, objects: {len(dataset.objects)}.")


@app.command()
@with_grouping
def split(
    source: Source,
    out: OutOption,
    to: FormatOption = "coco",
    val: Annotated[float, typer.Option(min=0, max=1, help="The share of photos for validation.")] = 0.15,
    test: Annotated[float, typer.Option(min=0, max=1, help="The share of photos for testing.")] = 0.15,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    likeness: LikenessOption = 0.95,
    crowds_as_objects: labels.CrowdsOption = False,
    *,
    grouping: Grouping,
) -> None:
    """Split into train, val and test, keeping groups and near-duplicates together."""
    from parcelscope.datasets.splitting.splits import split_dataset
    from parcelscope.datasets.writing import write_parts

    if not (train := round(1 - val - test, 9)) >= 0:
        fail(f"--val and --test add up to {val + test:g}, and may be 1 at most")
    with labels.refusing_bad_input():
        _check_out(out, source)
        dataset = grouping.read(source, crowds_as_objects)
        parts = split_dataset(dataset, {"train": train, "val": val, "test": test}, seed, likeness)
        labels.say_notes([*dataset.notes, *write_parts(parts, out, to)])
    rows = [
        [name, *map(str, (len(part), len({image.group for image in part.images}), len(part.objects)))]
        for name, part in parts.items()
    ]
    labels.echo_table(str(out), ["Split", "Photos", "Groups", "Objects"], rows)


@app.command()
@with_grouping
def leaks(
    source: Source,
    json: labels.JsonOption = False,
    likeness: LikenessOption = 0.95,
    *,
    grouping: Grouping,
) -> None:
    """List groups and near-duplicates that lie in more than one split. Exits with 1 if there are any."""
    from parcelscope.datasets.splitting.splits import find_leaks

    with labels.refusing_bad_input():
        dataset = grouping.read(source, True)
        found = find_leaks(dataset, likeness)
    unseen = sum(image.path is None for image in dataset.images)
    labels.say_notes(dataset.notes)
    if unseen:
        labels.say_notes([f"photos that were not found, so not compared: {unseen}"])
    if json:
        labels.echo_json(found)
    elif found:
        rows = [
            [str(number), leak.cause, name, photos[0], str(len(photos))]
            for number, leak in enumerate(found, start=1)
            for name, photos in leak.photos.items()
        ]
        labels.echo_table("Leaks", ["Leak", "Cause", "Split", "Such as", "Photos"], rows, words=4)
    else:
        typer.echo("No group or near-duplicate lies in more than one split.")
    raise typer.Exit(1 if found else 0)


def _check_out(out: Path, source: Path) -> None:
    require_empty(out)  # before the slow part
    if out.resolve().is_relative_to(source.resolve()):
        fail(f"{out} lies inside {source}, whose labels would then be there twice; choose a folder beside it")
