"""The options that say which photos show the same parcel, for every command that reads a labelled data set."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from parcelscope.datasets import Dataset


@dataclass(frozen=True)
class Grouping:
    group_by: Annotated[str | None, typer.Option(metavar="KEY", help="Group photos by an attribute, as parcel_id.")] = (
        None
    )
    group_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Group photos by this part of their names.")
    ] = None
    groups: Annotated[Path | None, typer.Option(metavar="CSV", help="Group photos by the columns file and group.")] = (
        None
    )

    def read(self, source: Path, crowds_as_objects: bool) -> "Dataset":
        """The grouped data set. All of it is read, because a table of groups may name photos of any split."""
        from parcelscope.datasets import read_dataset, regroup

        dataset = read_dataset(source, crowds_as_objects=crowds_as_objects)
        return regroup(dataset, attribute=self.group_by, pattern=self.group_pattern, table=self.groups)


def with_grouping(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Grouping`, which it receives as its argument `grouping`.

    Typer has no groups of options, so this rewrites the signature that Typer reads.
    """
    options = inspect.signature(Grouping).parameters
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [*(parameter for name, parameter in own.items() if name != "grouping"), *options.values()]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        grouping = Grouping(**{name: arguments.pop(name) for name in options})
        command(**arguments, grouping=grouping)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
