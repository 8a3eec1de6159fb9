"""The station's models. Their files lie with the photos, under their hashes, so every process and backup has them."""

from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from parcelscope.decision import Calibration, SettingsError, calibration
from parcelscope.digests import short_digest
from parcelscope.evaluation.validation import lineage
from parcelscope.perception import ModelError, files
from parcelscope.pipeline import load_calibration
from parcelscope.record import Frozen
from parcelscope.station.errors import NotFoundError, StationError
from parcelscope.station.runtime.instance import CONSOLE, SHIPPED, Station, model_history
from parcelscope.station.store import now, tables, trail

# All that is ever taken from a model folder. It is data, so nothing in the folder can run.
DATA_FILES = (
    files.GRAPH,
    files.HEADS,
    files.MANIFEST,
    files.THRESHOLDS,
    files.BACKBONE,
    calibration.FILE_NAME,
    lineage.FILE_NAME,
)


class Listed(Frozen):
    """`id` follows from the files, so a model with a new calibration is a new entry."""

    id: str
    name: str
    model: str
    calibration: str | None
    worse_than_parent: bool = False
    added_at: datetime | None = None
    active: bool = False


class Stored(Listed):
    """`files` gives each file's SHA-256, and `seen` that of each photo it was trained or calibrated on."""

    files: dict[str, str]
    seen: tuple[str, ...]


def add_model(station: Station, actor: str, folder: Path) -> Stored:
    """Keep a copy of a model folder's data. Adding it again changes nothing."""
    version, fitted, past = _describe(folder)
    contents = {name: (folder / name).read_bytes() for name in DATA_FILES if (folder / name).exists()}
    hashes = {name: trail.sha256(data) for name, data in contents.items()}
    model = Stored(
        id=short_digest(repr(hashes)),
        name=folder.resolve().name.encode(errors="replace").decode(),
        model=version,
        calibration=fitted.version if fitted else None,
        worse_than_parent=past.worse_than_parent,
        added_at=now(),
        files=hashes,
        seen=(*past.photos, *(fitted.photos if fitted else ())),
    )
    for name, data in contents.items():
        station.photos.put(hashes[name], data)
    with station.database.write() as db:
        if not stored_models(db, tables.models.c.id == model.id):
            trail.keep(db, actor, "model.added", model.id, model.model_dump_json(exclude={"active"}))
        return get_model(db, model.id)


def list_models(db: sa.Connection) -> list[Listed]:
    """Newest first, and last the one that came with the program."""
    version, fitted, _ = _describe(files.SHIPPED)
    shipped = Listed(
        id=SHIPPED, name="The shipped model", model=version, calibration=fitted.version if fitted else None
    )
    active = active_id(db)
    return [
        Listed(**one.model_dump(exclude={"files", "seen", "active"}), active=one.id == active)
        for one in (*stored_models(db), shipped)
    ]


def stored_models(db: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Stored]:
    query = sa.select(tables.models.c.document).where(*where).order_by(tables.models.c.number.desc())
    return [Stored.model_validate_json(document) for document in db.scalars(query)]


def get_model(db: sa.Connection, id: str) -> Stored:
    if found := stored_models(db, tables.models.c.id == id):
        return found[0]
    raise NotFoundError(f"There is no model {id}. `parcelscope model list` shows the ids.")


def last_used(db: sa.Connection) -> trail.Entry | None:
    return next(iter(model_history(db, limit=1)), None)


def active_id(db: sa.Connection) -> str:
    return str(used.values["id"]) if (used := last_used(db)) else SHIPPED


def was_replaced_at_the_station(db: sa.Connection, id: str) -> bool:
    """Whether an admin or a trial has since replaced this model. A restart with `--model` must not undo that."""
    history = model_history(db)
    was_active = any(entry.values["id"] == id for entry in history)
    return was_active and history[0].values["id"] != id and history[0].actor != CONSOLE


def seen_photos(db: sa.Connection, id: str) -> set[str]:
    return set() if id == SHIPPED else set(get_model(db, id).seen)


def _describe(folder: Path) -> tuple[str, Calibration | None, lineage.Lineage]:
    try:
        version, fitted = files.ModelFolder.read(folder).version, load_calibration(folder)
        return version, fitted and fitted.for_model(version), lineage.Lineage.load(folder)
    except (ModelError, SettingsError) as error:
        raise StationError(str(error)) from error
