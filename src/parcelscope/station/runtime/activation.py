"""Changing the model. The old one goes on inspecting until the new one has loaded, so no scan waits or fails."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from parcelscope.decision import SettingsError
from parcelscope.perception import ModelError
from parcelscope.pipeline import Inspector
from parcelscope.station.errors import ConflictError, StationError
from parcelscope.station.runtime.instance import SHIPPED, Change, Station, model_history
from parcelscope.station.runtime.models import DATA_FILES, active_id, get_model
from parcelscope.station.store import trail

Load = Callable[[Path | None], Inspector]


def activate(station: Station, actor: str, id: str, load: Load | None = None, along_with: Change | None = None) -> None:
    """Load a stored model and inspect with it. Raises `StationError` if it cannot be loaded."""
    with station.switching:
        station.use(_loaded(station, id, load), actor, id, along_with=along_with)


def roll_back(station: Station, actor: str) -> str:
    """Activate the model that the active one replaced, and return its id."""
    with station.switching:
        with station.database.read() as db:
            id = previous_id(db)
        if id is None:
            raise ConflictError("There is no earlier model to go back to.")
        station.use(_loaded(station, id), actor, id, rolled_back=True)
        return id


def previous_id(db: sa.Connection) -> str | None:
    """The model that a rollback returns to. A second rollback goes further back, and does not undo the first."""
    stack: list[str] = []
    for entry in reversed(model_history(db)):
        if entry.values["rolled_back"]:
            del stack[-1:]
        if stack[-1:] != [entry.values["id"]]:
            stack.append(entry.values["id"])
    return stack[-2] if len(stack) > 1 else None


def follow_active(station: Station) -> None:
    """Load the active model, if another process has changed it."""
    with station.switching:
        with station.database.read() as db:
            id = active_id(db)
        if id != station.model_id:
            station.take_up(_loaded(station, id), id)


def _loaded(station: Station, id: str, load: Load | None = None) -> Inspector:
    try:
        with unpacked(station, id) as folder:
            return (load or Inspector.load)(folder)
    except (ModelError, SettingsError) as error:
        raise StationError(f"Model {id} cannot be loaded, so nothing was changed: {error}") from error


@contextmanager
def unpacked(station: Station, id: str) -> Iterator[Path | None]:
    """A temporary folder with a stored model's files, or None for the shipped model."""
    if id == SHIPPED:
        yield None
        return
    with station.database.read() as db:
        model = get_model(db, id)
    if model.worse_than_parent:
        raise ConflictError(f"Training found {model.name} worse than its parent, so it is not activated.")
    with tempfile.TemporaryDirectory() as folder:
        for name in model.files.keys() & DATA_FILES:
            if trail.sha256(data := station.photos.get(model.files[name])) != model.files[name]:
                raise ModelError(f"its stored {name} is damaged; add the model again")
            Path(folder, name).write_bytes(data)
        yield Path(folder)
