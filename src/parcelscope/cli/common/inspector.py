"""The options that choose a model and a policy, and the loading of both."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from parcelscope.cli.common.messages import fail

if TYPE_CHECKING:
    from parcelscope.pipeline import Inspector

Device = Literal["cpu", "cuda"]
ModelOption = Annotated[Path | None, typer.Option(metavar="DIR", help="A model folder, in place of the shipped model.")]
PolicyOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A policy, in place of the example.")]


def load_inspector(model: Path | None, policy: Path | None, device: Device = "cpu") -> Inspector:
    """Load, or stop with the cause."""
    from parcelscope.decision import SettingsError
    from parcelscope.perception import ModelError
    from parcelscope.pipeline import Inspector

    try:
        return Inspector.load(model, policy, device)
    except (ModelError, SettingsError) as error:
        fail(str(error))
