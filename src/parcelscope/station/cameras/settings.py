"""The station's cameras, as admins set them up and as the pages show them."""

import json
import secrets
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sa
from pydantic import AfterValidator, StringConstraints

from parcelscope.digests import short_digest
from parcelscope.record import Frozen
from parcelscope.station.errors import ConflictError, NotFoundError, StationError
from parcelscope.station.store import now, trail
from parcelscope.station.store.tables import cameras
from parcelscope.video.live import Source

MOST_CAMERAS = 32
MIN_ZONE_SIDE = 0.1
NOT_RUNNING = "no station process is running it"

State = Literal["connecting", "live", "lost", "frozen", "dark", "ended"]
STATES: tuple[State, ...] = get_args(State)
FAULTS: tuple[State, ...] = ("lost", "frozen", "dark")
Sides = tuple[float, float, float, float]
Row = sa.Row[*tuple[Any, ...]]


def _check_zone(sides: Sides) -> Sides:
    left, top, right, bottom = sides
    if not all(0 <= side <= 1 for side in sides) or round(min(right - left, bottom - top), 6) < MIN_ZONE_SIDE:
        raise ValueError("a zone lies inside the picture, and is at least a tenth of its width and of its height")
    return sides


Zone = Annotated[Sides, AfterValidator(_check_zone)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60, pattern=r"^[^\p{C}]*$")]


class Camera(Frozen):
    """A camera, without its password.

    Attributes:
        zone: Left, top, right and bottom, in shares of the picture. None is the policy's zone, or the whole picture.
        state, cause, since: What it is doing, why if that is a fault, and from when.
        gaps: How many times it has missed frames.
        from_command_line: It was named by `serve --camera`, and lasts only as long as that process.
    """

    id: str
    name: str
    address: str
    zone: Sides | None
    state: State
    cause: str | None
    since: datetime
    gaps: int
    from_command_line: bool

    @property
    def at_fault(self) -> bool:
        return self.state in FAULTS

    @property
    def actor(self) -> str:
        """Who its scans and audit entries are from."""
        return f"(camera {self.id})"


def list_cameras(db: sa.Connection) -> list[Camera]:
    in_use = cameras.c.source.is_not(None) | (cameras.c.lease_until > now())
    return [describe(row) for row in db.execute(cameras.select().where(in_use).order_by(cameras.c.name))]


def get_camera(db: sa.Connection, id: str) -> Camera:
    """Raises `NotFoundError` if there is no such camera."""
    if row := db.execute(cameras.select().where(cameras.c.id == id)).first():
        return describe(row)
    raise NotFoundError("There is no such camera.")


def add_camera(db: sa.Connection, actor: str, name: str, source_text: str) -> Camera:
    """Raises `StationError` if the source cannot be a camera, or if the name or the source is in use."""
    source, id = parse_source(source_text), secrets.token_hex(6)
    if len(list_cameras(db)) >= MOST_CAMERAS:
        raise StationError(f"A station has at most {MOST_CAMERAS} cameras.")
    _require_unused(db, id, name, source.shown)
    _insert(db, id, name, source.shown, source.location)
    trail.append(db, actor, "camera.added", id, name=name, address=source.shown)
    return get_camera(db, id)


def note_command_line_camera(db: sa.Connection, source: Source) -> str:
    """Give a camera of `serve --camera` its row, and return its id. Its password is not stored."""
    if same := db.scalar(sa.select(cameras.c.name).where(cameras.c.address == source.shown, cameras.c.source != "")):
        raise ConflictError(f"{source.shown} is already the camera {same}. Leave out --camera, or remove that camera.")
    id = short_digest(source.shown)
    if not db.scalar(sa.select(sa.exists().where(cameras.c.id == id))):
        _insert(db, id, source.name, source.shown, None)
    return id


def change_camera(db: sa.Connection, actor: str, id: str, name: str | None, source_text: str | None) -> Camera:
    camera = get_camera(db, id)
    source = parse_source(source_text) if source_text else None
    if source and camera.from_command_line:
        raise ConflictError("This camera's address was given to `serve --camera`. Change it there.")
    name, address = name or camera.name, source.shown if source else camera.address
    _require_unused(db, id, name, address)
    this = cameras.update().where(cameras.c.id == id)
    db.execute(this.values(name=name, address=address, **{"source": source.location} if source else {}))
    trail.append(db, actor, "camera.changed", id, name=name, address=address)
    return get_camera(db, id)


def set_zone(db: sa.Connection, actor: str, id: str, zone: Sides | None) -> Camera:
    get_camera(db, id)
    db.execute(cameras.update().where(cameras.c.id == id).values(zone=zone and json.dumps(zone)))
    trail.append(db, actor, "camera.changed", id, zone=zone)
    return get_camera(db, id)


def remove_camera(db: sa.Connection, actor: str, id: str) -> None:
    """Its inspections stay."""
    camera = get_camera(db, id)
    if camera.from_command_line:
        raise ConflictError("This camera was given to `serve --camera`. Start the station without it.")
    db.execute(cameras.delete().where(cameras.c.id == id))
    trail.append(db, actor, "camera.removed", id, name=camera.name)


def parse_source(text: str) -> Source:
    try:
        return Source.parse(text)
    except (ValueError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StationError(f"This is no camera: {cause}.") from None


def describe(row: Row) -> Camera:
    """A state is believed only while the process that wrote it still holds the camera."""
    abandoned = row.lease_until is not None and row.lease_until < now()
    return Camera(
        id=row.id,
        name=row.name,
        address=row.address,
        zone=row.zone and json.loads(row.zone),
        state="lost" if abandoned else row.state,
        cause=NOT_RUNNING if abandoned else row.cause,
        since=row.lease_until if abandoned else row.since,
        gaps=row.gaps,
        from_command_line=row.source is None,
    )


def _insert(db: sa.Connection, id: str, name: str, address: str, source: str | None) -> None:
    row = {"id": id, "name": name, "address": address, "source": source}
    db.execute(cameras.insert(), row | {"state": "connecting", "since": now(), "gaps": 0})


def _require_unused(db: sa.Connection, own_id: str, name: str, address: str) -> None:
    for other in list_cameras(db):
        if other.id != own_id and other.address == address:
            raise ConflictError(
                f"The camera {other.name} has this address, and a second would inspect everything twice."
            )
        if other.id != own_id and other.name.casefold() == name.casefold():
            raise ConflictError(f"There is already a camera called {other.name}.")
