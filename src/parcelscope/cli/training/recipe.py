"""The commands `synth`, `recipe` and `bundle`, which render training pictures and build model folders."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from parcelscope.cli.common.inspector import ModelOption
from parcelscope.cli.common.messages import fail, needs_extra, say

app = typer.Typer()

Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]


@app.command()
def synth(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="Where the pictures and annotations.json go.")],
    count: Annotated[int, typer.Option(min=1, max=10**6, help="How many pictures DIR should hold.")] = 100,
    seed: Seed = 0,
    side: Annotated[int, typer.Option(help="Their width and height, in pixels.")] = 384,
    assets: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Folders named light, textures, cardboard and scenes.", exists=True),
    ] = None,
) -> None:
    """Render parcels with exact masks, as COCO. Run it again to resume."""
    with needs_extra("train"):
        from parcelscope.training.synthesis.assets import Assets
        from parcelscope.training.synthesis.dataset import synthesise

    with explained():
        follow("Rendering", count, synthesise(out, count, seed=seed, side=side, assets=Assets.find(assets)))
    say(f"Labels: {out / 'annotations.json'}")


@app.command()
def recipe(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to make.")],
    data: Annotated[
        Path | None,
        typer.Argument(metavar="DATA", help="What `gather` made. Without it, only renders are used.", exists=True),
    ] = None,
    work: Annotated[Path, typer.Option(metavar="DIR", help="Renders, features and checkpoints: 13 GB.")] = Path(
        "parcelscope-work"
    ),
    scale: Annotated[float, typer.Option(min=0.001, max=20, help="Times the shipped model's data and steps.")] = 1,
    focal: Annotated[float | None, typer.Option(min=0, max=5, help="The exponent of focal loss; 0 is off.")] = None,
    hard_negatives: Annotated[
        float | None, typer.Option(min=0, max=1, help="The share of negatives to mine; 0 is off.")
    ] = None,
    without: Annotated[str | None, typer.Option(metavar="KIND", help="Leave one kind of damage out.")] = None,
    seed: Seed = 0,
) -> None:
    """Rebuild the shipped model from nothing. Run it again to resume."""
    from dataclasses import replace

    with needs_extra("train"):
        from parcelscope.training.recipe import Recipe

    plan = Recipe(without=without, seed=seed).scaled(scale)
    asked = {"focal": focal, "hard_negatives": hard_negatives}
    emphasis = replace(plan.emphasis, **{name: value for name, value in asked.items() if value is not None})
    with explained():
        replace(plan, emphasis=emphasis).cook(data, work, out, follow)
    say(f"Model: {out}")


@app.command()
def bundle(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")], model: ModelOption = None
) -> None:
    """Write a model folder that needs no network."""
    from parcelscope.perception.files import SHIPPED, ModelFolder

    with explained():
        ModelFolder.read(model or SHIPPED).copy(out, with_backbone=True)
    say(f"Use it with: --model {out}")


@contextmanager
def explained() -> Iterator[None]:
    from parcelscope.perception import ModelError

    try:
        yield
    except (ValueError, OSError, ModelError) as error:
        fail(str(error))


def follow(stage: str, total: int, counts: Iterable[int]) -> None:
    """Run a stage with a progress bar. The finished bar stays on screen, and shows how long it took."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as progress:
        task = progress.add_task(stage, total=total)
        for done in counts:
            progress.update(task, completed=done)
